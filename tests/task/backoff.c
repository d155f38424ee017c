/* The steal backoff: a fast submitter holds idle workers back, but only for a moment, and the order
 * of priorities is kept. */
#include "support/workers.h"

#include <sched.h>

static void submit_quickly(void) {
    for (int index = 0; index < 4 * BACKOFF_TASKS; index++) {
        SUBMIT(.code = &count_run);
    }
}

TEST(tasks_run_though_their_submitter_never_waits_and_never_stops) {
    start_runtime(3);
    SUBMIT(.code = &wait_at_gate);
    for (int round = 1; at_gate < 2; round++) {
        submit_quickly();
        if (round == 10) {
            SUBMIT(.code = &wait_at_gate);
        }
    }
    gate = 1;
    finish_runtime();
}

GEARS_CODE(follow_up, gears_no_frame, frame) {
    SUBMIT(.code = &count_run);
    return gears_exit(ctx);
}

TEST(what_tasks_submit_starts_no_backoff) {
    start_runtime(1);
    for (int round = 1; round < BACKOFF_TASKS; round++) {
        SUBMIT(.code = &follow_up);
        while (runs < round) {
            sched_yield();
        }
        REQUIRE(runtime->sched.backoff.until == 0);
    }
    finish_runtime();
}

GEARS_CODE(require_normal_one_ran, gears_no_frame, frame) {
    REQUIRE(runs == 1);
    return gears_exit(ctx);
}

/* The test turns the backoff on itself, and it lasts until the wait. A worker that is searching
 * may have been allowed its look before that. */
TEST(during_a_backoff_high_priority_goes_on_and_low_does_not_overtake) {
    start_runtime(1);
    await_sleepers(1);
    runtime->sched.backoff.next_look = INT64_MAX;
    runtime->sched.backoff.until = INT64_MAX;
    SUBMIT(.code = &count_run);
    SUBMIT(.code = &require_normal_one_ran, .priority = GEARS_LOW);
    gate = 1;
    SUBMIT(.code = &wait_at_gate, .priority = GEARS_HIGH);
    test_await(&at_gate, 1);
    test_sleep_ms(10);
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

GEARS_CODE(spawn_and_stay, gears_no_frame, frame) {
    runs = 1;
    test_await(&runs, 2);
    gears_spawn(ctx, &wait_at_gate, NULL);
    return gears_goto(ctx, &wait_at_gate);
}

/* One look is allowed, while a new task waits too. */
TEST(a_backoff_ends_for_other_work_that_needs_stealing) {
    start_runtime(2);
    SUBMIT(.code = &spawn_and_stay, .priority = GEARS_HIGH);
    test_await(&runs, 1);
    await_sleepers(1);
    runtime->sched.backoff.scope = scope;
    runtime->sched.backoff.next_look = INT64_MAX;
    runtime->sched.backoff.until = INT64_MAX;
    runs = 2;
    test_await(&at_gate, 1);
    SUBMIT(.code = &wait_at_gate);
    runtime->sched.backoff.next_look = 0;
    test_await(&at_gate, 2);
    REQUIRE(runtime->sched.backoff.until == 0);
    gate = 1;
    finish_runtime();
}
