/* Parking a suspended task on its token, and queuing it again when the token is resumed.
 * context/token.h has the token's states.
 *
 * The runtime is sure to resume an internal token. Any other token is listed in its outer scope
 * while it is parked, so that a cancellation can revoke it and stall detection can count it. Its
 * timer and its descriptor, if any, are watched for just that long. */
#include "task/run/run.h"

#include "context/token.h"
#include "task/data/store.h"
#include "task/timer/timer.h"

static int wake_from_inside(gears_token *token) {
    gears_schedule_shared(task_of_context(token->context));
    return GEARS_OK;
}

/* With the wait lock held. */
static void unpark(gears_token *token) {
    task_record *task = task_of_context(token->context);
    if (token->source != SOURCE_NONE) {
        timer_stop(task_runtime(task), &token->timer);
    }
    if (token->source == SOURCE_DESCRIPTOR) {
        gears_descriptor_wait_stop(task_runtime(task), descriptor_wait_of(token));
    }
    wait_list_remove(&task->scope.outer->parked_tokens, &token->wait);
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

/* With the wait lock held. Returns as gears_descriptor_wait_start does. */
static int start_source(gears_runtime *runtime, gears_token *token) {
    int status = token->source == SOURCE_DESCRIPTOR
                     ? gears_descriptor_wait_start(runtime, descriptor_wait_of(token))
                     : GEARS_OK;
    if (status == GEARS_OK) {
        gears_timer_start(runtime, &token->timer);
    }
    return status;
}

void gears_task_fail_waiting(task_record *task, int status) {
    gears_error_format(status, "task '%s' failed: %s", code_name(task->code), gears_last_error());
    gears_task_note_error(task, status);
    task->context.phase = PHASE_ENDING;
}

static SLOW_PATH void go_on_unparked(task_record *task, const descriptor_wait *wait, int status) {
    if (status != ALWAYS_READY) {
        gears_task_fail_waiting(task, status);
    } else if (wait->outcome) {
        *wait->outcome = gears_failure_outcome(NULL, 0);
    }
}

/* A cancellation sets its flag or mark, and then revokes the listed tokens with the wait lock held.
 * So it either comes first and is seen here, or comes later and finds the token. A token that still
 * has a source has not been resumed, so once that is started the token is sure to park. */
static bool park_for_outside(task_record *task, gears_token *token) {
    gears_runtime *runtime = task_runtime(task);
    token->wake = wake_from_outside;
    wait_lock(runtime);
    int status = GEARS_OK;
    bool may_park = !task_is_cancelled(task);
    if (may_park && token->source != SOURCE_NONE) {
        status = start_source(runtime, token);
    }
    bool parked = may_park && status == GEARS_OK && token_change(token, TOKEN_OPEN, TOKEN_PARKED);
    if (parked) {
        wait_list_add(&runtime->wait.token_lists, &task->scope.outer->parked_tokens, &token->wait);
        runtime->wait.parked_count++;
    }
    wait_unlock(runtime);
    if (UNLIKELY(status != GEARS_OK)) {
        go_on_unparked(task, descriptor_wait_of(token), status);
    }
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

/* If the change fails, a resumer has won, and will unpark the task once it has the wait lock. */
static void revoke_token(gears_token *token) {
    if (token_change(token, TOKEN_PARKED, TOKEN_REVOKED)) {
        unpark(token);
    }
}

/* Relaxed: it is a hint for backpressure. */
void gears_token_expire(gears_token *token) {
    outer_scope *outer = task_of_context(token->context)->scope.outer;
    atomic_store_explicit(&outer->is_helped_by_timers, true, memory_order_relaxed);
    revoke_token(token);
}

static task_record *task_of_wait(wait_entry *entry) {
    return task_of_context(CONTAINER_OF(entry, gears_token, wait)->context);
}

static void revoke_wait(wait_entry *entry, void *user) {
    (void)user;
    revoke_token(CONTAINER_OF(entry, gears_token, wait));
}

void gears_scope_end_waits(gears_scope *scope) {
    gears_waits_cancel(&scope->outer->parked_tokens, scope,
                       &(wait_kind){.task_of = task_of_wait, .end = revoke_wait});
    gears_loops_cancel(scope->outer);
    gears_promises_withdraw_all(scope);
}
