/* Children that declare no gears: spawn, join, and the loop that splits itself. */
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "task/admit.h"
#include "task/submit.h"

enum {
    PIECES_PER_WORKER = 16
};

static inline void start_child(task_record *parent, task_record *child, uint64_t sequence) {
    child->sequence = sequence;
    parent->spawned++;
    parent->context.has_children = true;
    schedule(parent->runner, child);
}

int gears_spawn(gears_context *ctx, gears_code *code, const void *frame) {
    if (UNLIKELY(!ctx->is_task)) {
        return gears_refuse_alone(ctx, "gears_spawn");
    }
    task_record *parent = task_of_context(ctx);
    task_record *child = NULL;
    int status = table_enter(ctx->table, code);
    if (status == GEARS_OK) {
        task_recipe recipe = {.code = code, .first = code, .frame = whole_frame(code, frame)};
        status = task_make(admission_of_child(parent), &recipe, &child);
    }
    if (UNLIKELY(status != GEARS_OK)) {
        return gears_refuse_task(&parent->scope, code, status);
    }
    start_child(parent, child, (uint64_t)parent->spawned);
    return GEARS_OK;
}

int gears_join(gears_context *ctx, gears_code *next) {
    ctx->has_children = false;
    return context_aim(ctx, next, STEP_JOIN);
}

/* The piece borrows the slots of the loop's first task, which outlives it. */
static int spawn_piece(task_record *parent, gears_range range, uint64_t sequence) {
    gears_context *context = &parent->context;
    task_recipe recipe = {.code = parent->code,
                          .first = gears_loop_code(),
                          .frame = {context->frame, context->frame_size, context->frame_size},
                          .route = parent->route};
    task_record *child = NULL;
    int status = task_make(admission_of_child(parent), &recipe, &child);
    if (status != GEARS_OK) {
        return status;
    }
    memcpy(child->frame, &range, sizeof range);
    child->context.slots = context->slots;
    child->context.slot_count = context->slot_count;
    start_child(parent, child, sequence);
    return GEARS_OK;
}

/* The body never runs in the task that holds the claims, so what it may do does not depend on how
 * short the range is. The lower half is spawned last, to run first, and ranks first. */
static int split_loop(gears_context *context, void *frame) {
    task_record *task = task_of_context(context);
    gears_range *range = frame;
    if (range->begin >= range->end) {
        return gears_exit(context);
    }
    size_t length = range->end - range->begin;
    if (range->grain == 0) {
        range->grain = (length - 1) / (PIECES_PER_WORKER * task_runtime(task)->worker_count) + 1;
    }
    if (length <= range->grain && task->claim_count == 0) {
        return gears_goto(context, task->code);
    }
    size_t middle = length <= range->grain ? range->begin : range->begin + length / 2;
    int status = spawn_piece(task, (gears_range){middle, range->end, range->grain}, 1);
    if (status == GEARS_OK && middle > range->begin) {
        status = spawn_piece(task, (gears_range){range->begin, middle, range->grain}, 0);
    }
    return status == GEARS_OK ? gears_exit(context) : status;
}

gears_code *gears_loop_code(void) {
    static gears_code code = {.name = "loop", .run = split_loop, .frame_size = sizeof(gears_range)};
    return &code;
}
