/* gears_sleep and gears_await_descriptor. Each suspends the task on a token that nobody resumes:
 * the timer thread revokes it, as a cancellation would. run/suspend.c starts the wait when it parks
 * the task. */
#include <gears/control.h>

#include "codegear/alone.h"
#include "context/token.h"
#include "task/run/run.h"
#include "task/timer/timer.h"

#include <inttypes.h>

/* Nobody else can take the task meanwhile, since only its Context holds the token. */
static void end_wait(timer_entry *timer) {
    gears_token *token = CONTAINER_OF(timer, gears_token, timer);
    task_record *task = task_of_context(token->context);
    if (token->source == SOURCE_DESCRIPTOR && descriptor_wait_of(token)->was_closed) {
        gears_task_fail_waiting(task, REFUSE(GEARS_ERROR_INVALID, "descriptor %d was closed",
                                             descriptor_wait_of(token)->descriptor));
    }
    gears_token_expire(token);
}

/* `room` is for a descriptor_wait, in the place of a result. */
static int make_token(gears_context *context, token_source source, int64_t timeout_ms, size_t room,
                      gears_token **token) {
    timer_entry timer;
    int status =
        gears_timer_prepare(task_runtime(task_of_context(context)), timeout_ms, end_wait, &timer);
    status = status == GEARS_OK ? gears_token_create_private(context, room, token) : status;
    if (status == GEARS_OK) {
        (*token)->source = (uint8_t)source;
        (*token)->timer = timer;
    }
    return status;
}

int gears_sleep(gears_context *ctx, int64_t duration_ms, gears_code *next) {
    if (!ctx->is_task) {
        return gears_refuse_alone(ctx, "gears_sleep");
    }
    if (duration_ms < 0) {
        return REFUSE(GEARS_ERROR_INVALID, "a sleep of %" PRId64 " ms is negative", duration_ms);
    }
    gears_token *token = NULL;
    int status = make_token(ctx, SOURCE_SLEEP, duration_ms, 0, &token);
    return status == GEARS_OK ? gears_suspend(ctx, next) : status;
}

static int check_wait(int descriptor, unsigned mode, int64_t timeout_ms,
                      const gears_outcome *outcome) {
    if (descriptor < 0) {
        return REFUSE(GEARS_ERROR_INVALID, "descriptor %d is not open", descriptor);
    }
    if (mode == 0 || (mode & ~(unsigned)GEARS_UPDATE)) {
        return REFUSE(GEARS_ERROR_INVALID, "the mode %#x is not GEARS_READ, GEARS_WRITE or both",
                      mode);
    }
    return outcome || timeout_ms < 0 ? GEARS_OK : refuse_null("the place for the outcome");
}

int gears_await_descriptor(gears_context *ctx, int descriptor, unsigned mode, int64_t timeout_ms,
                           gears_outcome *outcome, gears_code *next) {
    if (!ctx->is_task) {
        return gears_refuse_alone(ctx, "gears_await_descriptor");
    }
    gears_token *token = NULL;
    int status = check_wait(descriptor, mode, timeout_ms, outcome);
    if (status == GEARS_OK) {
        status = gears_timer_thread_start(task_runtime(task_of_context(ctx)));
    }
    if (status == GEARS_OK) {
        status = make_token(ctx, SOURCE_DESCRIPTOR, timeout_ms, sizeof(descriptor_wait), &token);
    }
    if (status != GEARS_OK) {
        return status;
    }
    *descriptor_wait_of(token) = (descriptor_wait){
        .descriptor = descriptor, .mode = mode, .outcome = outcome, .timer = &token->timer};
    if (outcome) {
        *outcome =
            (gears_outcome){GEARS_ERROR_TIMEOUT, "the wait for the descriptor timed out", NULL};
    }
    return gears_suspend(ctx, next);
}
