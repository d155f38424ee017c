/* Cancelling a scope: what ends, what never runs, and what is left alone. */
#include "support/tasks.h"

#include <pthread.h>

static atomic_int cleanups;
static gears_token *token;

GEARS_CODE(loop_for_ever, gears_no_frame, frame) {
    return gears_goto(ctx, &loop_for_ever);
}

GEARS_CODE(wait_for_token, gears_no_frame, frame) {
    REQUIRE_OK(gears_token_create(ctx, NULL, 0, &token));
    at_gate++;
    return gears_suspend(ctx, &count_run);
}

GEARS_CODE(wait_for_promise, gears_no_frame, frame) {
    return gears_await(ctx, gears_needs(1), NULL, &count_run);
}

GEARS_CODE(start_everything_endless, gears_no_frame, frame) {
    gears_defer(ctx, count_cleanup, &cleanups);
    gears_spawn(ctx, &loop_for_ever, NULL);
    gears_spawn(ctx, &wait_for_promise, NULL);
    gears_spawn(ctx, &wait_for_token, NULL);
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_needs(2)));
    return gears_join(ctx, &count_run);
}

TEST_EACH(cancelling_or_destroying_ends_every_kind_of_wait, 4) {
    start_runtime(1 + (size_t)_i / 2);
    SUBMIT(.code = &start_everything_endless);
    test_await(&at_gate, 1);
    if (_i % 2) {
        REQUIRE_OK(gears_cancel(scope));
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "cancelled");
    }
    stop_runtime();
    REQUIRE(runs == 0 && cleanups == 1);
    REQUIRE_ERROR(gears_resume(token, NULL), GEARS_ERROR_CANCELLED, NULL);
}

TEST(a_cancelled_scope_runs_nothing_until_a_wait_has_reported_it) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    REQUIRE_OK(gears_cancel(scope));
    SUBMIT(.code = &count_run, GEARS_USES(gears_update(number), gears_needs(1)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL),
                  GEARS_ERROR_SKIPPED, "cancelled");
    SUBMIT(.code = &count_run);
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(cancelling_leaves_other_scopes_alone) {
    start_runtime(2);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    SUBMIT(.code = &wait_for_token);
    SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
    REQUIRE_OK(gears_submit(other, &(gears_task){.code = &wait_for_promise}));
    test_await(&at_gate, 1);
    REQUIRE_OK(gears_cancel(other));
    REQUIRE_ERROR(gears_scope_close(other), GEARS_ERROR_CANCELLED, NULL);
    REQUIRE_OK(gears_resume(token, NULL));
    keep_number(1, 0);
    finish_runtime();
    ck_assert_int_eq(runs, 2);
}

GEARS_CODE(cancel_own_scope, gears_no_frame, frame) {
    gears_cancel(gears_scope_of(ctx));
    return gears_goto(ctx, &loop_for_ever);
}

TEST(a_task_may_cancel_the_scope_that_it_is_in) {
    start_runtime(1);
    SUBMIT(.code = &cancel_own_scope);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    stop_runtime();
}

static void *cancel_and_wait(void *unused) {
    while (!gate) {
        REQUIRE_OK(gears_cancel(scope));
        gears_wait(scope, 0);
    }
    return unused;
}

TEST(a_task_submitted_as_a_cancellation_is_cleared_never_runs_without_its_promise) {
    start_runtime(1);
    pthread_t canceller;
    pthread_create(&canceller, NULL, cancel_and_wait, NULL);
    for (int round = 0; round < 20000; round++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
        test_sleep_ms(0);
    }
    gate = 1;
    pthread_join(canceller, NULL);
    stop_runtime();
    ck_assert_int_eq(runs, 0);
}
