/* A host that never blocks: a scope's descriptor, and submissions that are refused. */
#include "support/watch.h"
#include "support/workers.h"

enum {
    PATIENCE_MS = 20000
};

static int descriptor;

static void start_with_descriptor(size_t max_pending) {
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = max_pending});
    REQUIRE_OK(gears_scope_descriptor(scope, &descriptor));
    REQUIRE(is_readable(descriptor, 0));
    REQUIRE_OK(gears_wait(scope, 0));
}

static int next_news(void) {
    REQUIRE(is_readable(descriptor, PATIENCE_MS));
    return gears_wait(scope, 0);
}

TEST(it_is_readable_from_the_last_completion_until_the_wait) {
    start_with_descriptor(0);
    REQUIRE(!is_readable(descriptor, 5));
    SUBMIT(FAILING(1));
    SUBMIT(.code = &wait_at_gate);
    REQUIRE(!is_readable(descriptor, 0) || gears_wait(scope, 0) == GEARS_ERROR_TIMEOUT);
    REQUIRE(!is_readable(descriptor, 5));
    gate = 1;
    REQUIRE_ERROR(next_news(), GEARS_ERROR_FAILED, "error 1");
    REQUIRE(!is_readable(descriptor, 5));
    finish_runtime();
}

TEST(it_is_never_early_or_lost) {
    start_with_descriptor(0);
    for (int round = 1; round <= 2000; round++) {
        if (round % 2) {
            SUBMIT(.code = &count_run);
        } else {
            SUBMIT(NAP(0));
        }
        REQUIRE_OK(next_news());
        REQUIRE(runs == round && !is_readable(descriptor, 0));
    }
    finish_runtime();
}

TEST_EACH(a_stall_makes_it_readable_even_if_no_worker_ever_had_the_task, 3) {
    start_with_descriptor(0);
    for (uint64_t key = 1; key <= 50; key++) {
        if (_i == 0) {
            await_sleepers(2);
        }
        SUBMIT(.code = &count_run, GEARS_USES(gears_needs(key)));
        if (_i == 2) {
            SUBMIT(NAP(0));
        }
        int status = GEARS_ERROR_TIMEOUT;
        while (status == GEARS_ERROR_TIMEOUT) {
            status = next_news();
        }
        REQUIRE_ERROR(status, GEARS_ERROR_STALLED, "waits for promise");
        keep_number(key, 0);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    finish_runtime();
}

TEST(a_stall_is_found_when_the_descriptor_is_made_and_is_news_only_once) {
    start_runtime(1);
    SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
    await_sleepers(1);
    test_sleep_ms(5); /* the worker looks for a stall after it has settled */
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, NULL);
    REQUIRE_OK(gears_scope_descriptor(scope, &descriptor));
    REQUIRE_ERROR(gears_wait(scope, 1), GEARS_ERROR_TIMEOUT, NULL);
    REQUIRE_ERROR(next_news(), GEARS_ERROR_STALLED, "promise 1");
    REQUIRE(!is_readable(descriptor, 5));
    stop_runtime();
}

TEST(a_sleeper_or_a_gear_that_the_host_holds_is_no_stall) {
    start_with_descriptor(0);
    gears_gear *gear = make_number(0);
    REQUIRE_OK(gears_acquire(scope, gears_update(gear), 0, NULL));
    SUBMIT(NAP(HOUR_MS), GEARS_USES(gears_read(gear)));
    REQUIRE(!is_readable(descriptor, 10));
    REQUIRE_OK(gears_release(scope, gear));
    REQUIRE(!is_readable(descriptor, 10));
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(next_news(), GEARS_ERROR_CANCELLED, NULL);
    finish_runtime();
}

TEST(each_scope_has_its_own_until_it_is_closed) {
    start_runtime(1);
    long open_before = watch_open_descriptors();
    for (int round = 0; round < 2; round++) {
        int again = -1;
        REQUIRE_OK(gears_scope_open(runtime, &scope));
        SUBMIT(.code = &count_run);
        REQUIRE_OK(gears_scope_descriptor(scope, &descriptor));
        REQUIRE_OK(gears_scope_descriptor(scope, &again));
        REQUIRE(again == descriptor && watch_open_descriptors() == open_before + 1);
        REQUIRE_OK(next_news());
        REQUIRE_OK(gears_scope_close(scope));
        REQUIRE(watch_open_descriptors() == open_before);
    }
    REQUIRE_ERROR(gears_scope_descriptor(scope, &descriptor), GEARS_ERROR_INVALID, "closed");
    REQUIRE_ERROR(gears_scope_descriptor(scope, NULL), GEARS_ERROR_INVALID, "NULL");
    REQUIRE_ERROR(gears_scope_set_nonblocking(scope, true), GEARS_ERROR_INVALID, "closed");
    stop_runtime();
}

/* ---- Refusals. */

GEARS_CODE(submit_outside, gears_no_frame, frame) {
    REQUIRE_ERROR(gears_scope_set_nonblocking(gears_scope_of(ctx), true), GEARS_ERROR_INVALID,
                  "outer scope");
    return gears_submit(scope, &(gears_task){.code = &count_run}) ? gears_fail(ctx, "refused")
                                                                  : gears_exit(ctx);
}

TEST(a_full_scope_refuses_each_kind_of_submission_but_a_tasks_and_tells_of_room) {
    start_with_descriptor(8);
    gears_gear *gear = make_number(0);
    gears_gear *count = make_count(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(count)));
    gears_graph *graph = end_recording(recorder);
    REQUIRE_OK(gears_scope_set_nonblocking(scope, true));
    SUBMIT(NAP(HOUR_MS));
    SUBMIT(.code = &submit_outside, GEARS_USES(gears_needs(1)));
    for (int task = 2; task < 8; task++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_needs(2)));
    }
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){.code = &count_run}), GEARS_ERROR_BUSY, "8");
    REQUIRE_ERROR(gears_prefetch(scope, gear, GEARS_CPU, 0), GEARS_ERROR_BUSY, NULL);
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_BUSY, NULL);
    REQUIRE_ERROR(gears_replay_while(scope, graph, count, 1), GEARS_ERROR_BUSY, NULL);
    keep_number(1, 0);
    test_await(&runs, 1);
    REQUIRE(!is_readable(descriptor, 5));
    keep_number(2, 0);
    REQUIRE_ERROR(next_news(), GEARS_ERROR_TIMEOUT, NULL);
    REQUIRE_OK(gears_replay(scope, graph));
    test_await(&runs, 8);
    stop_runtime();
}

GEARS_DECLARE(submit_beat, gears_no_frame);

GEARS_CODE(beat_again, gears_no_frame, frame) {
    return gears_sleep(ctx, 50, &submit_beat);
}

GEARS_DEFINE(submit_beat, gears_no_frame, frame) {
    SUBMIT(.code = &beat_again);
    return gears_exit(ctx);
}

/* A task that submits itself again and again rules out a stall, so the scope gives way only after a
 * while. */
TEST_EACH(a_backlog_that_is_stuck_gets_the_task_that_it_needs, 2) {
    start_with_descriptor(8);
    if (_i) {
        SUBMIT(.code = &beat_again);
    }
    REQUIRE_OK(gears_scope_set_nonblocking(scope, true));
    gears_task needy = {.code = &count_run, GEARS_USES(gears_needs(1))};
    for (int accepted = 0; accepted < 20;) {
        int status = gears_submit(scope, &needy);
        accepted += status == GEARS_OK;
        REQUIRE(status == GEARS_OK || (status == GEARS_ERROR_BUSY && next_news() != GEARS_OK));
    }
    keep_number(1, 0);
    test_await(&runs, 20);
    stop_runtime();
}

GEARS_CODE(work_a_little, gears_no_frame, frame) {
    test_spin_ns(2000);
    runs++;
    return gears_exit(ctx);
}

TEST(a_host_that_waits_for_room_after_each_refusal_stays_within_the_limit) {
    start_with_descriptor(16);
    REQUIRE_OK(gears_scope_set_nonblocking(scope, true));
    for (int accepted = 0; accepted < 20000;) {
        int status = gears_submit(scope, &(gears_task){.code = &work_a_little});
        accepted += status == GEARS_OK;
        REQUIRE(accepted - runs <= 16);
        if (status != GEARS_OK) {
            REQUIRE_ERROR(status, GEARS_ERROR_BUSY, NULL);
            status = next_news();
            REQUIRE(status == GEARS_OK || status == GEARS_ERROR_TIMEOUT);
        }
    }
    REQUIRE_OK(gears_scope_set_nonblocking(scope, false));
    for (int task = 0; task < 100; task++) {
        SUBMIT(.code = &work_a_little);
    }
    finish_runtime();
}
