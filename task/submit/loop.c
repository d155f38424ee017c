/* Parallel loops (GEARS_LOOP). A loop's task starts at split_loop, which halves its range between
 * two children, and so on down to the grain. Each task of that tree but the first is a *piece*. A
 * piece whose range is within the grain goes on to the user's segment, the loop's *body*. */
#include "task/submit/submit.h"

enum {
    PIECES_PER_WORKER = 16
};

/* `place` becomes the piece's sequence number. It is the piece's place in the tree of halves,
 * counted as in a binary heap. The piece borrows the slots of the loop's first task, which outlives
 * it. */
static int spawn_piece(task_record *parent, gears_range range, uint64_t place) {
    gears_context *context = &parent->context;
    task_desc desc = {.code = parent->code,
                      .first = code_id(gears_loop_code()),
                      .frame = {context->frame, context->frame_size, context->frame_size},
                      .route = parent->context.route,
                      .flags = TASK_IS_PIECE,
                      .device = context->device};
    task_record *child = NULL;
    int status = gears_task_make(admission_of_child(parent), &desc, &child);
    if (status != GEARS_OK) {
        return status;
    }
    memcpy(child->frame, &range, sizeof range);
    child->context.slots = context->slots;
    child->context.slot_count = context->slot_count;
    task_count_child(parent, child, place);
    schedule(parent->runner, child);
    return GEARS_OK;
}

/* A worker's deque runs the tree depth first. The other routes are FIFO queues, in which the whole
 * tree would be pending at once. So on those, once there are enough pieces, the halves run one
 * after the other: the task spawns the lower half, joins it, and goes on with the upper half
 * itself. */
static int halve(task_record *task, gears_range *range, size_t enough) {
    uint64_t place = task->flags & TASK_IS_PIECE ? task->sequence : 1;
    gears_range lower = {range->begin, range->begin + (range->end - range->begin) / 2,
                         range->grain};
    range->begin = lower.end;
    if (task->context.route != ROUTE_NORMAL && place >= greater(enough, MAX_BLOCKING_THREADS)) {
        int status = spawn_piece(task, lower, place);
        return status == GEARS_OK ? gears_join(&task->context, gears_loop_code()) : status;
    }
    int status = spawn_piece(task, *range, 2 * place + 1);
    if (status == GEARS_OK) {
        status = spawn_piece(task, lower, 2 * place); /* last, so that it runs first */
    }
    return status == GEARS_OK ? gears_exit(&task->context) : status;
}

/* The body always runs in a piece, even for a range within the grain, so that what it may do does
 * not depend on how short the range is. */
static int split_loop(gears_context *context, void *frame) {
    task_record *task = task_of_context(context);
    gears_range *range = frame;
    if (range->begin >= range->end) {
        return gears_exit(context);
    }
    size_t enough = PIECES_PER_WORKER * task_runtime(task)->worker_count;
    if (range->grain == 0) {
        range->grain = (range->end - range->begin - 1) / enough + 1;
    }
    if (range->end - range->begin > range->grain) {
        return halve(task, range, enough);
    }
    if (task->flags & TASK_IS_PIECE) {
        return gears_goto(context, task->code);
    }
    int status = spawn_piece(task, *range, 1);
    return status == GEARS_OK ? gears_exit(context) : status;
}

gears_code *gears_loop_code(void) {
    static gears_code code = {LIBRARY_SEGMENT(code), .name = "loop", .run = split_loop,
                              .frame_size = sizeof(gears_range)};
    return &code;
}
