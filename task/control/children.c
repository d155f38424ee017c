/* The public calls by which a task handles its children, and a piece its loop. cancel/ has the
 * marks that they make, and what follows when the join ends. */
#include <gears/control.h>

#include "codegear/alone.h"
#include "task/cancel/join.h"
#include "task/run/run.h"
#include "task/timer/timer.h"

int gears_cancel_children(gears_scope *scope) {
    int status = gears_scope_check(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    if (scope_is_outer(scope)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "gears_cancel_children needs a task's scope: gears_cancel is for this one");
    }
    if (gears_scope_mark(scope, MARK_CANCELS_CHILDREN)) {
        wait_lock(scope_runtime(scope));
        gears_scope_end_waits(scope);
        wait_unlock(scope_runtime(scope));
    }
    return GEARS_OK;
}

int gears_stop_loop(gears_context *ctx) {
    if (!ctx->is_task || !(task_of_context(ctx)->flags & TASK_IS_PIECE)) {
        return REFUSE(GEARS_ERROR_INVALID, "gears_stop_loop is for a piece of a loop");
    }
    gears_scope_mark(&gears_loop_of_piece(task_of_context(ctx))->scope, MARK_STOPS_LOOP);
    return GEARS_OK;
}

bool gears_is_cancelled(gears_context *ctx) {
    if (!ctx->is_task || LIKELY(!outer_has_cancellations(task_of_context(ctx)->scope.outer))) {
        return false;
    }
    task_record *task = task_of_context(ctx);
    if (gears_task_is_cancelled(task)) {
        task_note_cancellation(task);
        return true;
    }
    return task_is_stopped_piece(task);
}

/* The task lives, since its join ends only once it has stopped this timer. */
static void time_out_join(timer_entry *timer) {
    outcome_state *state = CONTAINER_OF(timer, outcome_state, timer);
    state->has_timed_out = gears_scope_mark(&state->task->scope, MARK_CANCELS_CHILDREN);
    if (state->has_timed_out) {
        gears_scope_end_waits(&state->task->scope);
    }
}

static int start_timeout(outcome_state *state, int64_t timeout_ms) {
    gears_runtime *runtime = task_runtime(state->task);
    int status = gears_timer_prepare(runtime, timeout_ms, time_out_join, &state->timer);
    if (status == GEARS_OK) {
        state->is_timed = true;
        wait_lock(runtime);
        gears_timer_start(runtime, &state->timer);
        runtime->wait.parked_count++;
        wait_unlock(runtime);
    }
    return status;
}

int gears_try_join(gears_context *ctx, int64_t timeout_ms, gears_outcome *outcome,
                   gears_code *next) {
    if (!ctx->is_task) {
        return gears_refuse_alone(ctx, "gears_try_join");
    }
    outcome_state *state = NULL;
    int status = outcome ? gears_outcome_state_get(task_of_context(ctx), &state)
                         : refuse_null("the place for the outcome");
    if (status != GEARS_OK) {
        return status;
    }
    state->has_timed_out = false;
    state->place = outcome;
    status = timeout_ms >= 0 ? start_timeout(state, timeout_ms) : GEARS_OK;
    return status == GEARS_OK ? gears_join(ctx, next) : status;
}
