/* Children that declare no gears: spawn and join. */
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "task/admit.h"
#include "task/submit.h"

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
    task_start_child(parent, child, (uint64_t)parent->spawned);
    return GEARS_OK;
}

int gears_join(gears_context *ctx, gears_code *next) {
    ctx->has_children = false;
    return context_aim(ctx, next, STEP_JOIN);
}
