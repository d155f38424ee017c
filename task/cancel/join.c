/* What a task makes of its children's outcome: see join.h. */
#include "task/cancel/join.h"

#include "base/error.h"
#include "task/timer/timer.h"

#include <stdlib.h>

static void free_state(void *argument) {
    outcome_state *state = argument;
    GEARS_ASSERT(!state->is_timed);
    gears_failure_release(state->cause);
    free(state);
}

int gears_outcome_state_get(task_record *task, outcome_state **state) {
    *state = outcome_state_of(task);
    if (*state) {
        return GEARS_OK;
    }
    outcome_state *made = calloc(1, sizeof *made);
    int status = made ? gears_defer(&task->context, free_state, made) : no_memory_for("an outcome");
    if (status == GEARS_OK) {
        made->task = task;
        task->context.extras->outcome_state = made;
        task_add_flag(task, TASK_SKIPS_FAST_PATH);
        *state = made;
    }
    return status;
}

gears_outcome gears_outcome_keep(outcome_state *state, failure *cause, uint64_t rank) {
    gears_failure_release(state->cause);
    state->cause = cause;
    return gears_failure_outcome(cause, rank);
}

static void stop_timeout(outcome_state *state) {
    gears_runtime *runtime = task_runtime(state->task);
    wait_lock(runtime);
    timer_stop(runtime, &state->timer);
    runtime->wait.parked_count--;
    wait_unlock(runtime);
    state->is_timed = false;
}

/* Whether the failure is the task's own, and not only a child's. */
static bool has_own_failure(const task_record *task, uint64_t marks) {
    return (marks & (MARK_IS_CANCELLED | MARK_AWAIT_FAILED)) || (task->flags & TASK_REFUSED);
}

/* A child may also have been skipped for a cancelled sibling's poison. */
static bool is_own_cancellation(const failure *cause, uint64_t marks) {
    return (marks & MARK_CANCELS_CHILDREN) && cause == gears_failure_cancelled_child();
}

static void take_outcome(outcome_state *state, uint64_t marks) {
    gears_scope *scope = &state->task->scope;
    failure *cause = scope->cause;
    scope->cause = NULL;
    *state->place = gears_outcome_keep(state, cause, cause ? scope->rank : 0);
    if (is_own_cancellation(cause, marks)) {
        *state->place =
            state->has_timed_out
                ? (gears_outcome){GEARS_ERROR_TIMEOUT, "the join timed out", NULL}
                : (gears_outcome){GEARS_ERROR_CANCELLED, "the children were cancelled", NULL};
    }
}

void gears_join_end(task_record *task) {
    outcome_state *state = outcome_state_of(task);
    if (state && state->is_timed) {
        stop_timeout(state);
    }
    uint64_t marks = gears_scope_unmark(&task->scope);
    if (has_own_failure(task, marks)) {
        return;
    }
    if (state && state->place && task->context.phase == PHASE_JOINED) {
        take_outcome(state, marks);
        state->place = NULL;
    } else if (is_own_cancellation(task->scope.cause, marks)) {
        task->scope.cause = NULL;
    }
}

bool gears_join_fails(const task_record *task) {
    const outcome_state *state = outcome_state_of(task);
    uint64_t marks = scope_marks(&task->scope);
    bool is_handled = (state && state->place) || is_own_cancellation(task->scope.cause, marks);
    return task->scope.cause && (has_own_failure(task, marks) || !is_handled);
}
