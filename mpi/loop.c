/* gears_replay_while on a distributed scope. Each rank has a loop task, which holds its part's
 * gears and replays that part as its child, as in task/graph/loop.c.
 *
 * After each round the ranks agree whether to stop: they do if the flag's owner finds it 0, or if
 * anything has gone wrong on any rank. That takes log2(ranks) steps of the dissemination algorithm
 * (Hensgen, Finkel and Manber, 1988): a rank tells what it knows to the rank 1 after it, then to
 * the rank 2 after it, then 4, and hears likewise from those before it.
 *
 * The loop is a transfer task, so it takes part to the end, even if its scope is cancelled. */
#include "mpi/walk.h"

#include "codegear/dispatch.h"
#include "task/run/hand_off.h"

typedef struct {
    replay_frame replay; /* only for its reference to the graph, and its tag */
    gears_gear *flag;    /* local, on its owner; NULL elsewhere */
    uint64_t left;       /* the most rounds that are still to come, with this one */
    int distance;        /* of the step */
    bool stops;
    bool peer_stops;
    transport_request request;
    char body[SHORT_BODY_SIZE];
} loop_frame;

static gears_code loop_code;
static gears_code tell_code;
static gears_code hear_code;
static gears_code end_step_code;
static gears_code after_round_code;

static dist_scope *scope_of(const loop_frame *frame) {
    return dist_of(frame->replay.graph->distributed);
}

static uint64_t tag_of_round(const loop_frame *frame) {
    return hash_pair(frame->replay.tag, frame->left);
}

/* ---- A round. */

/* The other ranks wait for this one's part. So with no memory for it, the task tries again
 * later. */
static int begin_round(gears_context *context, void *argument) {
    loop_frame *frame = argument;
    gears_scope *own = &task_of_context(context)->scope;
    int status = gears_replay_own_part(own, frame->replay.graph, tag_of_round(frame), 0);
    if (status != GEARS_OK) {
        GEARS_ASSERT(status == GEARS_ERROR_MEMORY);
        return gears_suspend(context, &loop_code);
    }
    gears_submit_end(own, &loop_code, GEARS_OK);
    return gears_join(context, &after_round_code);
}

static int next_step(gears_context *context, loop_frame *frame) {
    task_record *task = task_of_context(context);
    if (frame->distance < scope_of(frame)->ranks) {
        return gears_goto(context, &tell_code);
    }
    if (!task->scope.cause && !frame->stops && --frame->left > 0) {
        return gears_goto(context, &loop_code);
    }
    replay_allow_poison(task);
    return gears_exit(context);
}

static int after_round(gears_context *context, void *argument) {
    loop_frame *frame = argument;
    task_record *task = task_of_context(context);
    dist_scope *self = scope_of(frame);
    spin_take(&self->looped.lock);
    counts_add(&self->looped.counts, &frame->replay.graph->recording->counts);
    spin_give(&self->looped.lock);
    if (outer_is_cancelled(task->scope.outer)) {
        task_note_cancellation(task);
    }
    frame->stops = frame->flag && !task->scope.cause && !gears_loop_flag_is_set(frame->flag);
    frame->distance = 1;
    return next_step(context, frame);
}

/* ---- A step. A failure travels in place of the word. */

static int exchange(gears_context *context, loop_frame *frame, request_kind kind,
                    gears_code *next) {
    dist_scope *self = scope_of(frame);
    bool *word = kind == REQUEST_SEND ? &frame->stops : &frame->peer_stops;
    frame->request =
        (transport_request){.kind = kind,
                            .peer = (int)(((int64_t)self->rank + frame->distance) % self->ranks),
                            .array = {word, sizeof *word, 1, 1, 1, GEARS_HOST},
                            .header.id = hash_pair(tag_of_round(frame), (uint64_t)frame->distance)};
    return gears_transfer_begin(context, &self->transport, &frame->request, next);
}

static int tell(gears_context *context, void *frame) {
    return exchange(context, frame, REQUEST_SEND, &hear_code);
}

static int hear(gears_context *context, void *frame) {
    return exchange(context, frame, REQUEST_RECEIVE, &end_step_code);
}

/* A skip must not hide this rank's own cancellation, which ranks after it. */
static int end_step(gears_context *context, void *argument) {
    loop_frame *frame = argument;
    failure *cause = gears_transfer_end(&frame->request);
    task_record *task = task_of_context(context);
    if (cause && !task->scope.cause) {
        task_skip(task, cause);
    }
    gears_failure_release(cause);
    frame->stops |= frame->peer_stops;
    frame->distance *= 2;
    return next_step(context, frame);
}

#define LOOP_SEGMENT(code, function)                                                               \
    static gears_code code = {LIBRARY_SEGMENT(code), .name = "gears_replay_while",                 \
                              .run = (function), .frame_size = sizeof(loop_frame)}

LOOP_SEGMENT(loop_code, begin_round);
LOOP_SEGMENT(after_round_code, after_round);
LOOP_SEGMENT(tell_code, tell);
LOOP_SEGMENT(hear_code, hear);
LOOP_SEGMENT(end_step_code, end_step);

/* ---- Submitting. */

static int check_flag(dist_scope *self, const dist_recording *recording, gears_gear *goes_on) {
    int status = goes_on ? gears_dist_check_handle(self, goes_on) : GEARS_OK;
    void *state = NULL;
    if (status == GEARS_OK && goes_on) {
        gears_tree_get(recording->gears, (uintptr_t)dist_gear_of(goes_on), &state);
    }
    return status == GEARS_OK
               ? gears_loop_check_flag(goes_on, state && ((tile_state *)state)->is_written)
               : status;
}

/* The segments are entered first, so that no step can be refused. */
static int describe_loop(gears_table *table, const loop_frame *frame, task_desc *desc) {
    gears_code *const codes[] = {&after_round_code, &tell_code, &hear_code, &end_step_code};
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK && index < sizeof codes / sizeof(gears_code *);
         index++) {
        status = table_enter(table, codes[index]);
    }
    const unsigned flags =
        TRANSFER_FLAGS | TASK_SKIPS_FETCH | TASK_LEAVES_POISON | TASK_HOLDS_GRAPH;
    return status == GEARS_OK ? task_desc_for(table, &loop_code, frame, flags, desc) : status;
}

/* The flag is the one leaf that comes to the host after a round. */
static int submit_loop(gears_graph *graph, const dist_gear *flag, uint64_t most) {
    dist_scope *self = flag->scope;
    loop_frame frame = {.replay = replay_frame_for(graph, NULL),
                        .flag = flag->owner == self->rank ? flag->local : NULL,
                        .left = most};
    frame.replay.tag = self->fingerprint;
    task_dag claimed = {0};
    task_desc desc;
    int status = gears_loop_gather_leaves(&graph->whole, &claimed);
    status = status == GEARS_OK ? describe_loop(self->outer.runtime->table, &frame, &desc) : status;
    if (status == GEARS_OK && frame.flag) {
        leaf_access *use = gears_loop_access_to(&claimed, frame.flag);
        use->mode = mode_for_order(use->mode);
    }
    if (status == GEARS_OK) {
        desc.rank = self->calls + 1;
        status = gears_submit_for_graph(self->tasks, graph, &desc, &claimed);
    }
    free(claimed.leaves);
    return status;
}

int gears_dist_replay_while(gears_scope *scope, gears_graph *graph, gears_gear *goes_on,
                            uint64_t most) {
    dist_scope *self = dist_of(scope);
    int status = gears_replay_check_graph(scope, graph, "gears_replay_while");
    status = status == GEARS_OK ? check_flag(self, graph->recording, goes_on) : status;
    if (status != GEARS_OK || most == 0) {
        return status;
    }
    const dist_gear *flag = dist_gear_of(goes_on);
    status = gears_replay_prepare(graph->recording, hash_pair(flag->number, most));
    return gears_dist_end_call(self, status == GEARS_OK ? submit_loop(graph, flag, most) : status);
}
