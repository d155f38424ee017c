/* gears_replay_while. A loop is a task that holds a graph's gears, replays the graph as its child,
 * joins that, and reads its flag. It only passes the other gears on, so they stay where they are.
 *
 * A replay that the engine sends as a WHILE node runs many rounds, and is joined just the same. */
#include "task/graph/graph.h"

#include "allocator/memory.h"
#include "codegear/dispatch.h"
#include "task/proxy.h"
#include "task/run/hand_off.h"
#include "task/submit/submit.h"

#include <stdlib.h>

typedef struct {
    replay_frame replay; /* only for its reference to the graph */
    replay_loop loop;
} loop_frame;

/* ---- Running. */

static gears_code after_round_code;

static int replay_round(gears_context *context, loop_frame *frame) {
    task_record *task = task_of_context(context);
    if (task->scope.cause) {
        return gears_exit(context);
    }
    task_skip_next_fetch(task);
    replay_frame round = replay_frame_for(frame->replay.graph, &frame->loop);
    gears_submit_end(&task->scope, task->code, gears_replay_submit(&task->scope, &round, 0));
    return gears_join(context, &after_round_code);
}

bool gears_loop_flag_is_set(const gears_gear *goes_on) {
    const gears_data *flag = &goes_on->data;
    uint32_t value = 0;
    memcpy(&value, flag->kind == GEARS_STRUCT ? flag->user.pointer : flag->array.pointer,
           sizeof value);
    return value != 0;
}

static int read_flag(gears_context *context, void *argument) {
    loop_frame *frame = argument;
    bool goes_on =
        !task_of_context(context)->scope.cause && gears_loop_flag_is_set(frame->loop.goes_on);
    return goes_on ? replay_round(context, frame) : gears_exit(context);
}

static gears_code read_flag_code = {LIBRARY_SEGMENT(read_flag_code), .name = "gears_replay_while",
                                    .run = read_flag, .frame_size = sizeof(loop_frame)};

/* It runs after a failure too, to take the loop out of its scope's list. A GPU that has run the
 * rounds has read the flag itself. Otherwise a join with no children brings the flag here. */
static int after_round(gears_context *context, void *argument) {
    loop_frame *frame = argument;
    const gears_scope *scope = &task_of_context(context)->scope;
    bool has_ended_on_device = frame->loop.words != NULL;
    gears_loop_count_rounds(&frame->loop, scope->outer);
    bool is_over = has_ended_on_device || scope->cause || frame->loop.left == 0;
    return is_over ? gears_exit(context) : gears_join(context, &read_flag_code);
}

/* The loop has left it to its rounds to heed and clear the poison that was there before it. */
static int begin_loop(gears_context *context, void *frame) {
    replay_allow_poison(task_of_context(context));
    return replay_round(context, frame);
}

static gears_code after_round_code = {LIBRARY_SEGMENT(after_round_code),
                                      .name = "gears_replay_while", .run = after_round,
                                      .frame_size = sizeof(loop_frame)};

static gears_code loop_code = {LIBRARY_SEGMENT(loop_code), .name = "gears_replay_while",
                               .run = begin_loop, .frame_size = sizeof(loop_frame)};

/* ---- Submitting. */

static void add_leaves(task_dag *claimed, const leaf_access *leaves, size_t count) {
    for (size_t index = 0; index < count; index++) {
        claimed->leaves[claimed->leaf_count++] =
            (leaf_access){leaves[index].queue, leaves[index].mode | GEARS_ORDER_ONLY};
    }
}

/* A run that stays open has no fold among the nodes, so the DAG may lack its leaves. */
int gears_loop_gather_leaves(const task_dag *whole, task_dag *claimed) {
    const contribution_run *runs = whole->runs;
    size_t most = whole->leaf_count;
    for (size_t index = 0; index < whole->run_count; index++) {
        most += runs[index].stays_open ? runs[index].leaf_count : 0;
    }
    claimed->leaves = gears_memory_allocate(most + 1, sizeof(leaf_access));
    if (!claimed->leaves) {
        return no_memory_for("a loop's gears");
    }
    add_leaves(claimed, whole->leaves, whole->leaf_count);
    for (size_t index = 0; index < whole->run_count; index++) {
        add_leaves(claimed, runs[index].leaves,
                   runs[index].stays_open ? runs[index].leaf_count : 0);
    }
    access_set set = {.leaves = claimed->leaves, .leaf_count = claimed->leaf_count};
    int status = set.leaf_count > 0 ? gears_accesses_merge(&set) : GEARS_OK;
    claimed->leaf_count = (uint32_t)set.leaf_count;
    return status;
}

leaf_access *gears_loop_access_to(const task_dag *claimed, const gears_gear *leaf) {
    for (size_t index = 0; index < claimed->leaf_count; index++) {
        if (claimed->leaves[index].queue == &leaf->queue) {
            return &claimed->leaves[index];
        }
    }
    return NULL;
}

int gears_loop_check_flag(const gears_gear *goes_on, bool is_written) {
    if (!goes_on) {
        return REFUSE(GEARS_ERROR_INVALID, "the gear that says whether to go on is NULL");
    }
    if (!is_written) {
        return REFUSE(
            GEARS_ERROR_INVALID,
            "%s cannot end the loop: the graph does not write it, or it is a view or split",
            gears_gear_label(goes_on).text);
    }
    if (gear_bytes(goes_on) != sizeof(uint32_t) ||
        gears_data_shape(&goes_on->data).element_size != sizeof(uint32_t)) {
        return REFUSE(GEARS_ERROR_INVALID, "%s cannot end the loop: it is not one 32-bit integer",
                      gears_gear_label(goes_on).text);
    }
    return GEARS_OK;
}

/* The flag is the one leaf that comes to the host after a round. */
static int claim_flag(task_dag *claimed, gears_gear *goes_on) {
    leaf_access *use = goes_on ? gears_loop_access_to(claimed, goes_on) : NULL;
    int status = gears_loop_check_flag(goes_on, use && mode_writes(use->mode));
    if (status == GEARS_OK && use) {
        use->mode = mode_for_order(use->mode);
    }
    return status;
}

static int submit_loop(gears_scope *scope, gears_graph *graph, const task_dag *claimed,
                       replay_loop loop) {
    const unsigned flags = TASK_ALWAYS | TASK_SKIPS_FETCH | TASK_LEAVES_POISON | TASK_HOLDS_GRAPH;
    loop_frame frame = {{.graph = graph, .release_graph = gears_replay_release_graph}, loop};
    gears_table *table = scope_runtime(scope)->table;
    task_desc desc;
    int status = table_enter(table, &after_round_code); /* so that no join can be refused */
    status = status == GEARS_OK ? table_enter(table, &read_flag_code) : status;
    status = status == GEARS_OK ? task_desc_for(table, &loop_code, &frame, flags, &desc) : status;
    return status == GEARS_OK ? gears_submit_for_graph(scope, graph, &desc, claimed) : status;
}

int gears_replay_while(gears_scope *scope, gears_graph *graph, gears_gear *goes_on, uint64_t most) {
    if (PROXY_HAS(scope, replay_while)) {
        return proxy_ops_of(scope)->replay_while(scope, graph, goes_on, most);
    }
    int status = gears_scope_check(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    task_dag claimed = {0};
    status = gears_replay_check(scope, graph);
    status = status == GEARS_OK ? gears_loop_gather_leaves(&graph->whole, &claimed) : status;
    status = status == GEARS_OK ? claim_flag(&claimed, goes_on) : status;
    if (status == GEARS_OK && most > 0) {
        status = submit_loop(scope, graph, &claimed, (replay_loop){goes_on, .left = most});
    }
    free(claimed.leaves);
    return gears_submit_end(scope, &loop_code, status);
}
