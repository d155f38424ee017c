/* gears_await: a task waits for a gear or a promise, and holds no thread meanwhile. The task
 * submits a system task as its child, with the access, and suspends on a token. The child runs when
 * the access is granted, and resumes the token. */
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "context/token.h"
#include "task/data/domain.h"
#include "task/data/store.h"
#include "task/submit/submit.h"

/* The child's segment. The token's result is written to the parent's phase. So if the child has
 * failed the parent ends, and learns why when it joins. */
static int resume_parent(gears_context *context, void *frame) {
    task_record *child = task_of_context(context);
    gears_gear *gear = gears_slot_gear(context, 0);
    if (gear_is_promise(gear)) {
        root_retain(gear->root);
        task_of_scope(child->parent)->domain->awaited_promise = gear->root;
    }
    if (child->scope.cause) {
        gears_promises_give_up(task_of_scope(child->parent), child->scope.cause);
    }
    uint8_t phase = child->scope.cause ? PHASE_ENDING : PHASE_RUNNING;
    gears_resume(*(gears_token **)frame, &phase);
    return gears_exit(context);
}

static gears_code await_code = {LIBRARY_SEGMENT(await_code), .name = "gears_await",
                                .run = resume_parent, .frame_size = sizeof(gears_token *)};

int gears_await(gears_context *ctx, gears_access access, gears_gear **gear, gears_code *next) {
    if (!ctx->is_task) {
        return gears_refuse_alone(ctx, "gears_await");
    }
    task_record *parent = task_of_context(ctx);
    if (gears_access_for_waiting(&access, "gears_await") != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    if (!gears_domain_of(&parent->scope)) {
        return no_memory_for("an await");
    }
    gears_child_domain_drop_promise(parent->domain);
    gears_token *token = NULL;
    int status =
        gears_token_create(ctx, &parent->context.phase, sizeof parent->context.phase, &token);
    if (status != GEARS_OK) {
        return status;
    }
    token->is_internal = true;
    gears_task child = {
        .code = &await_code, .arguments = &token, .accesses = &access, .access_count = 1};
    system_task submitted = {.shown_as = (gears_code *)gears_current_code(ctx)};
    status = submit_system(&parent->scope, &child, 0, &submitted);
    if (status != GEARS_OK) {
        gears_resume(token, NULL);
        return status;
    }
    if (gear) {
        *gear = submitted.gear;
    }
    return gears_suspend(ctx, next);
}
