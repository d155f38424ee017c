/* Sleeps, and awaits that have a timeout. */
#include "support/tasks.h"
#include "support/watch.h"

#include <gears/resumable.h>

typedef struct {
    gears_resume_point point;
    int variant;
    gears_outcome outcome;
    gears_gear *gear;
    gears_time time;
} waiter_frame;

GEARS_CODE(sleep_and_measure, waiter_frame, f) {
    GEARS_RESUMABLE(f->point) {
        gears_time_start(&f->time);
        GEARS_WAIT(gears_sleep, f->variant);
        gears_time_stop(&f->time);
        REQUIRE(f->time.elapsed_ns >= (int64_t)f->variant * 1000000);
        runs++;
    }
}

TEST(sleeps_last_long_enough_are_no_stall_and_share_one_thread_that_starts_at_first_use) {
    start_runtime(1);
    ck_assert_int_eq(watch_live_threads(), 1);
    for (int task = 0; task < 1000; task++) {
        SUBMIT(.code = &sleep_and_measure, .arguments = &(waiter_frame){.variant = task * 7 % 30});
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(runs == 1000 && watch_live_threads() == 2);
    finish_runtime();
}

TEST_EACH(a_short_sleep_overtakes_long_ones_which_a_cancel_or_teardown_ends_at_once, 2) {
    const int sleepers = SANITIZED ? 10000 : 100000;
    start_runtime(2);
    for (int task = 0; task < sleepers; task++) {
        SUBMIT(NAP(task % 2 ? HOUR_MS + task : INT64_MAX));
    }
    await_parked((size_t)sleepers);
    SUBMIT(NAP(1));
    test_await(&runs, 1);
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, "waits for the end of a sleep");
    if (_i) {
        REQUIRE_OK(gears_cancel(scope));
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    }
    stop_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_stall_is_reported_once_the_last_sleep_is_over) {
    start_runtime(1);
    SUBMIT(NAP(20));
    SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, "promise 1");
    ck_assert_int_eq(runs, 1);
    stop_runtime();
}

TEST(once_sleeps_end_their_submitter_is_held_to_the_limit) {
    start_runtime_with((gears_runtime_options){.workers = 1, .max_pending = 16});
    SUBMIT(NAP(0));
    test_await(&runs, 1);
    for (int submitted = 1; submitted < 48; submitted++) {
        SUBMIT(NAP(40));
        REQUIRE(submitted - runs <= 16);
    }
    finish_runtime();
}

TEST(a_sleep_needs_a_task_and_a_time_that_is_not_negative) {
    start_runtime(1);
    REQUIRE_ERROR(gears_run(&nap, NULL), GEARS_ERROR_INVALID, "gears_sleep");
    SUBMIT(NAP(-1));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "-1 ms is negative");
    finish_runtime();
}

/* ---- Awaits. */

GEARS_CODE(await_promise, waiter_frame, f) {
    GEARS_RESUMABLE(f->point) {
        GEARS_WAIT(gears_try_await, gears_needs(1), 5, &f->gear, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_TIMEOUT && !f->gear);
        at_gate++;
        GEARS_WAIT(gears_try_await, gears_needs(2), f->variant, &f->gear, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_OK);
        runs += (int)*(int64_t *)gears_data_of(f->gear)->user.pointer;
    }
}

TEST_EACH(an_await_of_a_promise_times_out_or_gets_it_and_only_with_no_timeout_stalls, 2) {
    start_runtime(2);
    SUBMIT(.code = &await_promise,
           .arguments = &(waiter_frame){.variant = _i ? HOUR_MS : GEARS_FOREVER});
    test_await(&at_gate, 1);
    if (_i) {
        await_parked(1);
        REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, "an await that has a timeout");
    } else {
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, "promise 2");
    }
    keep_number(2, 42);
    finish_runtime();
    ck_assert_int_eq(runs, 42);
}

TEST(a_cancel_ends_an_await_that_has_a_timeout) {
    start_runtime(2);
    SUBMIT(.code = &await_promise, .arguments = &(waiter_frame){.variant = HOUR_MS});
    test_await(&at_gate, 1);
    await_parked(1);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    finish_runtime();
}

GEARS_CODE(await_late_child, waiter_frame, f) {
    gears_gear *gear = gears_slot_gear(ctx, 0);
    GEARS_RESUMABLE(f->point) {
        SUBMIT_CHILD(DIGIT(2), GEARS_USES(gears_update(gear), gears_needs(1)));
        GEARS_WAIT(gears_try_await, gears_update(gear), 1, NULL, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_TIMEOUT);
        REQUIRE_OK(gears_keep(gears_scope_of(ctx), 1, NULL, 0));
        GEARS_WAIT(gears_try_await, gears_read(gear), HOUR_MS, &f->gear, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_OK && f->gear == gear && *numbers_in(ctx, 0) == 12);
    }
}

TEST(a_child_runs_on_after_an_await_for_its_gear_has_timed_out) {
    start_runtime(2);
    SUBMIT(.code = &await_late_child, GEARS_USES(gears_update(make_number(1))));
    finish_runtime();
}

GEARS_CODE(await_failure, waiter_frame, f) {
    gears_gear *gear = gears_slot_gear(ctx, 0);
    GEARS_RESUMABLE(f->point) {
        SUBMIT_CHILD(FAILING(1), GEARS_USES(gears_write(gear), gears_needs(1)));
        GEARS_WAIT(gears_try_await, gears_write(gear), 0, NULL, &f->outcome);
        REQUIRE_OK(gears_keep(gears_scope_of(ctx), 1, NULL, 0));
        GEARS_WAIT(gears_try_await, gears_read(gear), HOUR_MS, &f->gear, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_SKIPPED && !f->gear);
        REQUIRE(strstr(f->outcome.message, "error 1"));
        GEARS_WAIT(gears_try_await, gears_write(gear), HOUR_MS, NULL, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_OK);
        *numbers_in(ctx, 0) = 9;
        GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
    }
}

TEST(poison_is_an_outcome_and_only_a_write_that_has_not_timed_out_clears_it) {
    start_runtime(2);
    gears_gear *gear = make_number(0);
    SUBMIT(.code = &await_failure, GEARS_USES(gears_update(gear)));
    ck_assert_int_eq(read_number(gear, 0), 9);
    finish_runtime();
}

GEARS_CODE(await_undeclared, waiter_frame, f) {
    return gears_try_await(ctx, gears_read(f->gear), HOUR_MS, NULL, f->variant ? &f->outcome : NULL,
                           &count_run);
}

TEST_EACH(a_mistake_in_the_call_is_no_outcome_and_fails_the_task, 2) {
    start_runtime(1);
    REQUIRE_ERROR(gears_run(&await_undeclared, NULL), GEARS_ERROR_INVALID, "gears_try_await");
    SUBMIT(.code = &await_undeclared,
           .arguments = &(waiter_frame){.variant = _i, .gear = make_number(0)});
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  _i ? "neither made nor declared" : "outcome is NULL");
    finish_runtime();
}

GEARS_CODE(keep_key, uint64_t, key) {
    REQUIRE_OK(gears_keep(gears_scope_of(ctx), *key, key, sizeof *key));
    return gears_exit(ctx);
}

GEARS_CODE(race_with_keeper, waiter_frame, f) {
    uint64_t key = (uint64_t)f->variant;
    GEARS_RESUMABLE(f->point) {
        gears_spawn(ctx, &keep_key, &key);
        GEARS_WAIT(gears_try_await, gears_needs(key), 0, &f->gear, &f->outcome);
        REQUIRE(f->outcome.status == (f->gear ? GEARS_OK : GEARS_ERROR_TIMEOUT));
        REQUIRE(!f->gear || *(uint64_t *)gears_data_of(f->gear)->user.pointer == key);
        runs++;
    }
}

TEST(an_await_that_races_with_its_timeout_has_exactly_one_outcome) {
    start_runtime(4);
    for (int task = 0; task < 3000; task++) {
        SUBMIT(.code = &race_with_keeper, .arguments = &(waiter_frame){.variant = task});
    }
    finish_runtime();
    ck_assert_int_eq(runs, 3000);
}
