/* gears_await and gears_try_await: a task waits for a gear or a promise, and holds no thread
 * meanwhile. The task submits a system task as its child, with the access, and suspends on a token.
 * The child runs when the access is granted, and resumes the token. */
#include <gears/control.h>

#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "context/token.h"
#include "task/cancel/join.h"
#include "task/data/domain.h"
#include "task/data/store.h"
#include "task/submit/submit.h"
#include "task/timer/timer.h"

/* ---- What both calls share. */

/* Checks the call, and makes a token whose result is so many bytes of the task's phase. */
static inline int begin_await(gears_context *context, const char *call, gears_access *access,
                              size_t result_size, gears_token **token) {
    task_record *parent = task_of_context(context);
    if (gears_access_for_waiting(access, call) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    if (!gears_domain_of(&parent->scope)) {
        return no_memory_for("an await");
    }
    gears_child_domain_drop_promise(parent->domain);
    return gears_token_create(context, &context->phase, result_size, token);
}

static inline int submit_child(gears_context *context, gears_code *code, const void *frame,
                               gears_access access, unsigned flags, system_task *submitted) {
    gears_task child = {.code = code, .arguments = frame, .accesses = &access, .access_count = 1};
    *submitted = (system_task){.shown_as = (gears_code *)gears_current_code(context)};
    return submit_system(gears_scope_of(context), &child, flags, submitted);
}

/* For the child: returns the gear. A promise is kept alive for the parent. */
static gears_gear *pass_gear(task_record *child) {
    gears_gear *gear = gears_slot_gear(&child->context, 0);
    if (gear_is_promise(gear)) {
        root_retain(gear->root);
        task_of_scope(child->parent)->domain->awaited_promise = gear->root;
    }
    return gear;
}

/* ---- gears_await. */

/* The child's segment. The token's result is written to the parent's phase. So if the child has
 * failed the parent ends, and learns why when it joins. */
static int resume_parent(gears_context *context, void *frame) {
    task_record *child = task_of_context(context);
    pass_gear(child);
    if (child->scope.cause) {
        gears_scope_note_failure(child->parent, gears_failure_cancelled(),
                                 RANK_MARKER | MARK_AWAIT_FAILED);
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
    gears_token *token = NULL;
    int status = begin_await(ctx, "gears_await", &access, sizeof ctx->phase, &token);
    if (status != GEARS_OK) {
        return status;
    }
    token->is_internal = true;
    system_task submitted;
    status = submit_child(ctx, &await_code, &token, access, 0, &submitted);
    if (status != GEARS_OK) {
        gears_resume(token, NULL);
        return status;
    }
    if (gear) {
        *gear = submitted.gear;
    }
    return gears_suspend(ctx, next);
}

/* ---- gears_try_await.
 *
 * The child and the token's timer race, under the wait lock. The timer revokes the token. A claim
 * cannot leave its dependency queue, so the child of an await that has timed out still runs, but
 * changes nothing. */

typedef struct {
    gears_token *token;
    outcome_state *state;
    gears_outcome *outcome;
    gears_gear **gear;
    bool reads;
} trying_frame;

/* As run.c does before any other task. A claim that is not granted was withdrawn, and then the
 * parent is cancelled, or has timed out. */
static void check_poison(task_record *child) {
    for (size_t index = 0; index < child->claim_count; index++) {
        const claim *held = &task_claims(child)[index];
        failure *poison = atomic_load(&held->granted) ? held->queue->gear->poison : NULL;
        if (poison) {
            gears_scope_note_failure(&child->scope, gears_failure_retain(poison), RANK_SKIPPED);
        }
    }
}

/* The parent is suspended, or if it was cancelled joins the child. Either way its frame is there.
 */
static void deliver(task_record *child, const trying_frame *frame) {
    if (frame->reads) {
        check_poison(child);
    } else if (!child->scope.cause) {
        gears_task_clear_poison(child);
    }
    failure *cause = gears_failure_retain(child->scope.cause);
    *frame->outcome = gears_outcome_keep(frame->state, cause, cause ? child->scope.rank : 0);
    gears_gear *gear = cause ? NULL : pass_gear(child);
    if (frame->gear) {
        *frame->gear = gear;
    }
}

/* The child's segment. Its failure is the outcome, and is not passed on to the join. */
static int tell_parent(gears_context *context, void *argument) {
    const trying_frame *frame = argument;
    task_record *child = task_of_context(context);
    gears_token *token = frame->token;
    wait_lock(task_runtime(child));
    if (atomic_load(&token->state) != TOKEN_REVOKED) {
        timer_stop(task_runtime(child), &token->timer);
        token->source = SOURCE_NONE;
        deliver(child, frame);
    }
    wait_unlock(task_runtime(child));
    gears_failure_release(child->scope.cause);
    child->scope.cause = NULL;
    gears_resume(token, NULL);
    return gears_exit(context);
}

static gears_code trying_code = {LIBRARY_SEGMENT(trying_code), .name = "gears_await",
                                 .run = tell_parent, .frame_size = sizeof(trying_frame)};

/* The child lives, since it has not stopped this timer. */
static void time_out_await(timer_entry *timer) {
    gears_token *token = CONTAINER_OF(timer, gears_token, timer);
    task_record *child = token->destination;
    if (mode_needs_promise(task_claims(child)->mode)) {
        gears_promise_withdraw(task_promise_waits(child));
    }
    gears_token_expire(token);
}

/* Makes the token, with its timer. */
static int begin_trying(gears_context *context, gears_access *access, int64_t timeout_ms,
                        trying_frame *frame) {
    task_record *parent = task_of_context(context);
    timer_entry timer;
    int status = gears_timer_prepare(task_runtime(parent), timeout_ms, time_out_await, &timer);
    status = status == GEARS_OK ? gears_outcome_state_get(parent, &frame->state) : status;
    if (status == GEARS_OK) {
        status = begin_await(context, "gears_try_await", access, 0, &frame->token);
    }
    if (status == GEARS_OK) {
        frame->token->timer = timer;
        frame->token->source = timeout_ms < 0 ? SOURCE_NONE : SOURCE_AWAIT;
        frame->token->is_internal = timeout_ms < 0;
    }
    return status;
}

int gears_try_await(gears_context *ctx, gears_access access, int64_t timeout_ms, gears_gear **gear,
                    gears_outcome *outcome, gears_code *next) {
    if (!ctx->is_task) {
        return gears_refuse_alone(ctx, "gears_try_await");
    }
    trying_frame frame = {.outcome = outcome, .gear = gear, .reads = mode_reads(access.mode)};
    int status = outcome ? begin_trying(ctx, &access, timeout_ms, &frame)
                         : refuse_null("the place for the outcome");
    if (status != GEARS_OK) {
        return status;
    }
    *outcome = (gears_outcome){GEARS_ERROR_TIMEOUT, "the await timed out", NULL};
    if (gear) {
        *gear = NULL;
    }
    system_task submitted;
    /* A write would drop the gear's copies on a GPU, which one that has timed out must not. */
    access.mode = access.mode == GEARS_WRITE ? GEARS_UPDATE : access.mode;
    status = submit_child(ctx, &trying_code, &frame, access, TASK_LEAVES_POISON, &submitted);
    if (status != GEARS_OK) {
        gears_resume(frame.token, NULL);
        return status;
    }
    frame.token->destination = submitted.task; /* the token has no result */
    return gears_suspend(ctx, next);
}
