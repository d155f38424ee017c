/* gears_replay: submitting the task that replays a graph. That task claims every leaf of the graph.
 * Once they are granted, run/replay.c runs the nodes; or cuda/ does, for a kernel group. */
#include "task/graph/graph.h"

#include "codegear/dispatch.h"
#include "task/proxy.h"
#include "task/submit/submit.h"
#include "task/wait/throttle.h"

static int hand_to_nodes(gears_context *context, void *frame) {
    (void)context;
    ((replay_frame *)frame)->hand_off = gears_replay_start;
    return STEP_HAND_OFF;
}

static gears_code replay_code = {LIBRARY_SEGMENT(replay_code), .name = "gears_replay",
                                 .run = hand_to_nodes};

/* A replay starts even if it is cancelled, and leaves poison to its nodes. So each node is run,
 * skipped or cancelled just as it would be as a task of its own. */
int gears_replay_describe(gears_runtime *runtime, const replay_frame *frame, task_desc *desc) {
    bool is_kernel_group = frame->dag->is_kernel_group;
    gears_code *first = is_kernel_group ? gears_device_group_code() : &replay_code;
    unsigned flags =
        TASK_ALWAYS | TASK_SKIPS_FETCH | TASK_LEAVES_POISON | (frame->graph ? TASK_HOLDS_GRAPH : 0);
    int status = task_desc_for(runtime->table, first, NULL, flags, desc);
    if (status != GEARS_OK) {
        return status;
    }
    desc->code = &replay_code;
    size_t tables = frame->dag->run_count * sizeof *frame->folds +
                    frame->dag->contribution_count * sizeof *frame->places;
    desc->frame = (frame_source){frame, sizeof *frame, sizeof *frame + tables};
    desc->route = frame->dag->needs_no_worker || is_kernel_group ? ROUTE_DEVICE : ROUTE_NORMAL;
    desc->device = is_kernel_group ? frame->dag->nodes->prototype->context.device : 0;
    return GEARS_OK;
}

/* A replay's weight, for backpressure (wait/throttle.h). The replays of a graph seldom overlap, so
 * few need be pending, and they stay in the cache if each counts as a task for every four claims.
 * The cap always leaves room for a few. */
static size_t weight_of(const gears_graph *graph) {
    return lesser(graph->whole.leaf_count / 4, graph->recorder.runtime->max_pending / 4);
}

/* A task with no views uses all of each leaf that it claims. */
static int check_claim(gears_scope *scope, const task_record *prototype, const claim *use) {
    const gears_gear *leaf = use->queue->gear;
    gears_region region = gear_region(leaf);
    if (!(prototype->flags & TASK_HAS_VIEWS)) {
        return gears_check_within_parent(scope, leaf, &region, use->mode);
    }
    int status = GEARS_OK;
    for (size_t slot = 0; status == GEARS_OK && slot < prototype->context.slot_count; slot++) {
        const gears_gear *named = gears_task_gear(prototype, slot);
        if (named && named->root == leaf->root) {
            region = gear_region(named);
            status = gears_check_within_parent(scope, leaf, &region, task_modes(prototype)[slot]);
        }
    }
    return status;
}

/* The nodes must keep within their parent's views. Those with no slots are implied by the rest. */
static int check_views_of_parent(gears_scope *scope, const gears_graph *graph) {
    if (scope_is_outer(scope) || !(task_of_scope(scope)->flags & TASK_HAS_VIEWS)) {
        return GEARS_OK;
    }
    int status = GEARS_OK;
    for (const task_record *task = graph->prototypes; task; task = task->link) {
        size_t count = task->context.slot_count > 0 ? task->claim_count : 0;
        for (size_t index = 0; status == GEARS_OK && index < count; index++) {
            status = check_claim(scope, task, &task_claims(task)[index]);
        }
    }
    return status;
}

/* A view has no claim of its own, so the check of the leaves does not find that it is gone. As in a
 * submission, a task may still pass it on. */
static int refuse_destroyed_views(gears_scope *scope, const gears_graph *graph) {
    if (!graph->names_views || !scope_is_outer(scope)) {
        return GEARS_OK;
    }
    for (const task_record *task = graph->prototypes; task; task = task->link) {
        for (size_t slot = 0; slot < task->context.slot_count; slot++) {
            gears_gear *named = gears_task_gear(task, slot);
            if (named && gear_is_view(named) && gear_is_dead(named)) {
                return REFUSE(GEARS_ERROR_INVALID, "%s has been destroyed",
                              gears_gear_label(named).text);
            }
        }
    }
    return GEARS_OK;
}

int gears_replay_check(gears_scope *scope, const gears_graph *graph) {
    if (!graph || graph->recorder.runtime != scope_runtime(scope)) {
        return REFUSE(GEARS_ERROR_INVALID, "the graph is NULL, or of another runtime");
    }
    if (graph->distributed) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the graph has the gears of a distributed scope, and is only for that");
    }
    int status = refuse_destroyed_views(scope, graph);
    status = status == GEARS_OK ? scope_check_room(scope) : status;
    return status == GEARS_OK ? check_views_of_parent(scope, graph) : status;
}

int gears_submit_for_graph(gears_scope *scope, gears_graph *graph, task_desc *desc,
                           const task_dag *claimed) {
    /* Relaxed: the caller has a reference. */
    atomic_fetch_add_explicit(&graph->references, 1, memory_order_relaxed);
    desc->least_weight = weight_of(graph);
    int status = gears_submit_replay(scope, desc, claimed);
    if (status != GEARS_OK) {
        gears_graph_release(graph);
    }
    return status;
}

void gears_replay_release_graph(task_record *replay) {
    gears_graph_release(frame_of_replay(replay)->graph);
}

/* The runs of a kernel group are its own, so its submission knows only its leaves. */
int gears_replay_submit(gears_scope *scope, const replay_frame *frame, uint64_t rank) {
    const task_dag *whole = frame->dag;
    task_desc desc;
    int status = gears_replay_describe(scope_runtime(scope), frame, &desc);
    if (status != GEARS_OK) {
        return status;
    }
    desc.rank = rank;
    if (!whole->is_kernel_group) {
        return gears_submit_for_graph(scope, frame->graph, &desc, whole);
    }
    task_dag claimed = {.leaves = whole->leaves, .leaf_count = whole->leaf_count};
    return gears_submit_for_graph(scope, frame->graph, &desc, &claimed);
}

int gears_replay(gears_scope *scope, gears_graph *graph) {
    if (PROXY_HAS(scope, replay)) {
        return proxy_ops_of(scope)->replay(scope, graph);
    }
    int status = gears_scope_check(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    status = gears_replay_check(scope, graph);
    if (status == GEARS_OK) {
        replay_frame frame = replay_frame_for(graph, NULL);
        status = gears_replay_submit(scope, &frame, 0);
    }
    return gears_submit_end(scope, &replay_code, status);
}
