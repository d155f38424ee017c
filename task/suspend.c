/* Parking a task on its token, and waking it. */
#include "task/task.h"

#include "context/token.h"
#include "task/runtime.h"
#include "task/worker.h"

static void wake_from_inside(gears_token *token) {
    gears_schedule_shared(task_of_context(token->context));
}

/* The task keeps its runtime alive until it is queued. After that the lobby does, since
 * destroying the runtime passes through it. */
static void wake_from_outside(gears_token *token) {
    task_record *task = task_of_context(token->context);
    gears_runtime *runtime = task_runtime(task);
    lobby_enter(runtime);
    list_remove(&token->link);
    gears_schedule_shared(task);
    lobby_leave(runtime);
}

/* A cancellation sets its flag and sweeps the list in the lobby, so it either comes first and is
 * seen here, or comes later and finds the token. */
static bool park_for_outside(task_record *task, gears_token *token) {
    gears_runtime *runtime = task_runtime(task);
    token->wake = wake_from_outside;
    lobby_enter(runtime);
    bool parked =
        !scope_is_cancelled(&task->scope) && token_change(token, TOKEN_OPEN, TOKEN_PARKED);
    if (parked) {
        list_append(&runtime->parked_tokens, &token->link);
    }
    lobby_leave(runtime);
    return parked;
}

bool gears_task_suspend(task_record *task) {
    gears_token *token = context_token(&task->context);
    if (!token) {
        gears_schedule_shared(task);
        return false;
    }
    task->phase = PHASE_RESUMED;
    if (token->is_internal) {
        token->wake = wake_from_inside;
        return !token_change(token, TOKEN_OPEN, TOKEN_PARKED);
    }
    return !park_for_outside(task, token);
}

void gears_tokens_revoke(outer_scope *outer) {
    LIST_EACH (link, &outer->runtime->parked_tokens) {
        gears_token *token = CONTAINER_OF(link, gears_token, link);
        task_record *task = task_of_context(token->context);
        /* If the change fails, a resumer is on its way to the lobby. */
        if (task->scope.outer == outer && token_change(token, TOKEN_PARKED, TOKEN_REVOKED)) {
            list_remove(link);
            gears_schedule_shared(task);
        }
    }
}
