/* Parking a suspended task on its token, and queuing it again when the token is resumed.
 * context/token.h has the token's states.
 *
 * The runtime is sure to resume an internal token. Any other token is listed in its outer scope
 * while it is parked, so that a cancellation can revoke it and stall detection can count it. */
#include "task/run/run.h"

#include "context/token.h"

static int wake_from_inside(gears_token *token) {
    gears_schedule_shared(task_of_context(token->context));
    return GEARS_OK;
}

/* With the wait lock held. */
static void unpark(gears_token *token) {
    task_record *task = task_of_context(token->context);
    wait_list_remove(&task->scope.outer->parked_tokens, &token->link);
    task_runtime(task)->wait.parked_count--;
    gears_schedule_shared(task);
}

/* The task keeps its runtime alive until it is queued. After that the wait lock does, since
 * destroying the runtime takes that lock. */
static int wake_from_outside(gears_token *token) {
    gears_runtime *runtime = task_runtime(task_of_context(token->context));
    int status = gears_runtime_check(runtime);
    if (status == GEARS_OK) {
        gears_scope_note_help(task_of_context(token->context)->scope.outer);
        wait_lock(runtime);
        unpark(token);
        wait_unlock(runtime);
    }
    return status;
}

/* A cancellation sets its flag and revokes the listed tokens with the wait lock held. So it either
 * comes first and is seen here, or comes later and finds the token. */
static bool park_for_outside(task_record *task, gears_token *token) {
    gears_runtime *runtime = task_runtime(task);
    token->wake = wake_from_outside;
    wait_lock(runtime);
    bool parked =
        !scope_is_cancelled(&task->scope) && token_change(token, TOKEN_OPEN, TOKEN_PARKED);
    if (parked) {
        wait_list_add(&runtime->wait.token_lists, &task->scope.outer->parked_tokens, &token->link);
        runtime->wait.parked_count++;
    }
    wait_unlock(runtime);
    return parked;
}

bool gears_task_suspend(task_record *task) {
    if (task->flags & TASK_REFUSED) {
        /* Fail now: the child that was refused may have been the one to resume the task. */
        task->context.phase = PHASE_ENDING;
        return true;
    }
    gears_token *token = context_token(&task->context);
    if (!token) {
        gears_schedule_shared(task);
        return false;
    }
    task->context.phase = PHASE_RESUMED;
    if (token->is_internal) {
        token->wake = wake_from_inside;
        return !token_change(token, TOKEN_OPEN, TOKEN_PARKED);
    }
    return !park_for_outside(task, token);
}

void gears_tokens_revoke(outer_scope *outer) {
    LIST_EACH (link, &outer->parked_tokens.members) {
        gears_token *token = CONTAINER_OF(link, gears_token, link);
        /* If the change fails, a resumer has won, and will unpark the task once it has the wait
         * lock. */
        if (token_change(token, TOKEN_PARKED, TOKEN_REVOKED)) {
            unpark(token);
        }
    }
}
