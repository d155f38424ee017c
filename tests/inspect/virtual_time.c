/* Sleeps, timeouts and descriptors under a schedule. */
#include <gears/inspect.h>
#include <gears/resumable.h>

#include "support/tasks.h"

#include <sys/eventfd.h>
#include <unistd.h>

typedef struct {
    gears_resume_point point;
    int64_t number;
    gears_outcome outcome;
} waiter_frame;

static void start_serial(const char *schedule) {
    start_runtime_with((gears_runtime_options){.schedule = schedule});
}

static int64_t order;

GEARS_CODE(sleep_for_hours, waiter_frame, f) {
    GEARS_RESUMABLE(f->point) {
        GEARS_WAIT(gears_sleep, f->number * HOUR_MS);
        order = 10 * order + f->number;
    }
}

TEST(sleeps_take_no_time_and_end_in_order) {
    start_serial("order");
    for (int64_t hours = 3; hours > 0; hours--) {
        SUBMIT(.code = &sleep_for_hours, .arguments = &(waiter_frame){.number = hours});
    }
    finish_runtime();
    ck_assert_int_eq(order, 123);
}

TEST(a_threads_timeout_follows_the_same_clock) {
    start_serial("7");
    SUBMIT(NAP(HOUR_MS));
    REQUIRE_ERROR(gears_wait(scope, HOUR_MS / 2), GEARS_ERROR_TIMEOUT, "sleep");
    REQUIRE_OK(gears_wait(scope, HOUR_MS / 2 + 1));
    SUBMIT(NAP(HOUR_MS));
    REQUIRE_ERROR(gears_wait(scope, 1), GEARS_ERROR_TIMEOUT, "sleep");
    stop_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(the_longest_sleeps_do_not_overflow_it) {
    start_serial("order");
    for (int round = 0; round < 100; round++) {
        SUBMIT(NAP(INT64_MAX));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    finish_runtime();
    ck_assert_int_eq(runs, 100);
}

GEARS_CODE(poll_for_run, gears_no_frame, frame) {
    return runs > 0 ? gears_exit(ctx) : gears_suspend(ctx, &poll_for_run);
}

TEST(time_passes_while_a_task_polls) {
    start_serial("order");
    SUBMIT(.code = &poll_for_run);
    SUBMIT(NAP(2));
    finish_runtime();
}

/* ---- A planted race: the reply is counted twice if it comes just as its timeout does. */

static int replies;

GEARS_CODE(announce_reply, gears_no_frame, frame) {
    REQUIRE_OK(gears_keep(gears_scope_of(ctx), 1, NULL, 0));
    return gears_exit(ctx);
}

GEARS_CODE(reply, gears_no_frame, frame) {
    replies++;
    return gears_goto(ctx, &announce_reply);
}

GEARS_CODE(ask, waiter_frame, f) {
    GEARS_RESUMABLE(f->point) {
        gears_spawn(ctx, &reply, NULL);
        if (f->number == 0) {
            GEARS_WAIT(gears_try_await, gears_needs(1), HOUR_MS, NULL, &f->outcome);
        } else {
            GEARS_WAIT(gears_try_join, HOUR_MS, &f->outcome);
        }
        replies += f->outcome.status == GEARS_ERROR_TIMEOUT && (f->number < 2 || replies == 0);
    }
}

/* Its variants are an await, a join, and a join that is mended. */
static int ask_once(gears_runtime *given, void *variant, uint64_t *result) {
    scope = gears_runtime_scope(given);
    replies = 0;
    SUBMIT(.code = &ask, .arguments = &(waiter_frame){.number = *(int *)variant});
    int status = gears_wait(scope, GEARS_FOREVER);
    *result = 0;
    return replies == 1 ? status : GEARS_ERROR_FAILED;
}

TEST_EACH(each_strategy_finds_a_race_with_a_timeout_and_replays_it, 6) {
    gears_exploration exploration = {ask_once, &(int){_i % 2}, (gears_strategy)(_i / 2),
                                     .is_quiet = true};
    gears_findings found;
    REQUIRE_ERROR(gears_explore(&exploration, &found), GEARS_ERROR_FAILED, "timer expires");
    exploration.replay = found.schedule;
    for (int round = 0; round < 10; round++) {
        REQUIRE_ERROR(gears_explore(&exploration, NULL), GEARS_ERROR_FAILED, "timer expires");
    }
}

TEST(and_the_search_is_exhausted_once_it_is_mended) {
    gears_findings found;
    REQUIRE_OK(gears_explore(
        &(gears_exploration){ask_once, &(int){2}, GEARS_EXPLORE_EXHAUSTIVE, .runs = 100}, &found));
    REQUIRE(found.is_exhausted && found.runs > 1);
}

/* ---- Descriptors. */

GEARS_CODE(ring, int, descriptor) {
    REQUIRE(eventfd_write(*descriptor, 1) == 0);
    return gears_exit(ctx);
}

GEARS_CODE(await_ring, waiter_frame, f) {
    GEARS_RESUMABLE(f->point) {
        GEARS_WAIT(gears_await_descriptor, (int)f->number, GEARS_READ, HOUR_MS, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_OK);
        runs++;
    }
}

TEST(in_the_plain_order_what_a_task_writes_comes_before_the_timeout) {
    start_serial("order");
    for (int round = 0; round < 200; round++) {
        int descriptor = eventfd(0, 0);
        SUBMIT(.code = &await_ring, .arguments = &(waiter_frame){.number = descriptor});
        SUBMIT(.code = &ring, .arguments = &descriptor);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        close(descriptor);
    }
    finish_runtime();
    ck_assert_int_eq(runs, 200);
}
