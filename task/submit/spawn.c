/* Children that declare no gears: spawn and join. */
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "task/submit/admit.h"
#include "task/submit/submit.h"

static SLOW_PATH int spawn_any(gears_context *context, gears_code *code, const void *frame) {
    if (!context->is_task) {
        return gears_refuse_alone(context, "gears_spawn");
    }
    task_record *parent = task_of_context(context);
    task_record *child = NULL;
    task_desc desc;
    int status = task_desc_for(context->table, code, frame, 0, &desc);
    if (status == GEARS_OK) {
        status = gears_task_make(admission_of_child(parent), &desc, &child);
    }
    if (status != GEARS_OK) {
        return gears_refuse_task(&parent->scope, code, status);
    }
    task_count_child(parent, child, (uint64_t)parent->spawned);
    schedule(parent->runner, child);
    return GEARS_OK;
}

/* One test of the flags serves for both. */
static inline bool may_spawn_fast(const task_record *parent) {
    return parent->spawned < INT32_MAX && !(parent->flags & (TASK_REFUSED | TASK_IS_WATCHED));
}

/* It tests first for all that could need a call, and so makes none. */
int gears_spawn(gears_context *ctx, gears_code *code, const void *frame) {
    if (UNLIKELY(!ctx->is_task || !code || code->frame_size > SMALL_FRAME)) {
        return spawn_any(ctx, code, frame);
    }
    task_record *parent = task_of_context(ctx);
    worker *runner = parent->runner;
    task_desc desc = {
        .code = code, .first = table_known_id(ctx->table, code), .frame = whole_frame(code, frame)};
    if (UNLIKELY(desc.first == 0 || !may_spawn_fast(parent) ||
                 !pool_has(&runner->cache, SMALL_TASK) || !deque_has_room(&runner->deque))) {
        return spawn_any(ctx, code, frame);
    }
    task_record *child = pool_pop(&runner->cache, SMALL_TASK);
    task_init(child, &parent->scope, ctx->table, &desc, SMALL_TASK);
    frame_fill_small(child->frame, frame, desc.frame.frame_size);
    task_guard_frame(child, desc.frame.frame_size);
    task_count_child(parent, child, (uint64_t)parent->spawned);
    deque_push_in_room(&runner->deque, child);
    sleep_notify(&runner->runtime->sched.sleep);
    return GEARS_OK;
}

int gears_join(gears_context *ctx, gears_code *next) {
    ctx->has_children = false;
    return context_aim(ctx, next, STEP_JOIN);
}
