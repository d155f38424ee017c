/* How long an urgent task, a cancel and an older job wait behind running work. It is counted in
 * segments, and not by the clock. */
#include "support/tasks.h"

enum {
    SLOW_MS = 2,
    MOST_MORE_SEGMENTS = 2,
    HOP_BUDGET = 32,
    WAYS = 4
};

/* A chain of `quick` quick segments, and then slow ones. Segment `signal_at` of those calls
 * `signal`. */
static struct {
    int way;
    int quick;
    int signal_at;
    void (*signal)(void);
} plan;

static atomic_int slow_segments;

GEARS_DECLARE(step, gears_no_frame);

GEARS_CODE(leave, gears_no_frame, frame) {
    return gears_exit(ctx);
}

/* gears_goto is inline, and the same as in release 1.0. */
static int go_on(gears_context *ctx) {
    switch (plan.way) {
    case 0:
        return gears_goto(ctx, &step);
    case 1:
        return gears_hop(ctx, &step);
    case 2:
        return gears_call(ctx, &step, NULL, &leave);
    default:
        gears_spawn(ctx, &step, NULL);
        return gears_exit(ctx);
    }
}

GEARS_DEFINE(step, gears_no_frame, frame) {
    if (plan.quick > 0) {
        plan.quick--;
        return go_on(ctx);
    }
    if (slow_segments++ == plan.signal_at) {
        plan.signal();
    }
    test_sleep_ms(SLOW_MS);
    return runs > 0 || slow_segments > plan.signal_at + 2 * HOP_BUDGET ? gears_exit(ctx)
                                                                       : go_on(ctx);
}

static int segments_at_urgent_task;

GEARS_CODE(urgent, gears_no_frame, frame) {
    segments_at_urgent_task = slow_segments;
    return gears_goto(ctx, &count_run);
}

static void submit_urgent_task(void) {
    SUBMIT(.code = &urgent, .priority = GEARS_HIGH);
}

static void cancel(void) {
    REQUIRE_OK(gears_cancel(scope));
}

/* Returns how many slow segments started after the one that gave the signal, and before the signal
 * took effect. */
static int segments_until_heeded(bool cancels, int way, int quick, int signal_at) {
    start_runtime(1);
    plan.way = way;
    plan.quick = quick;
    plan.signal_at = signal_at;
    plan.signal = cancels ? cancel : submit_urgent_task;
    slow_segments = 0;
    runs = 0;
    SUBMIT(.code = &step);
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == (cancels ? GEARS_ERROR_CANCELLED : GEARS_OK));
    stop_runtime();
    return (cancels ? slow_segments : segments_at_urgent_task) - signal_at - 1;
}

TEST_EACH(an_urgent_task_or_a_cancel_waits_for_at_most_two_more_slow_segments, 2 * WAYS) {
    static const int signals[] = {0, 1, 2, 18, 23};
    for (size_t index = 0; index < sizeof signals / sizeof signals[0]; index++) {
        REQUIRE(segments_until_heeded(_i % 2, _i / 2, 0, signals[index]) <= MOST_MORE_SEGMENTS);
    }
}

TEST_EACH(when_quick_segments_turn_slow_they_wait_for_at_most_one_budget_of_hops, 2 * WAYS) {
    REQUIRE(segments_until_heeded(_i % 2, _i / 2, 1000, 0) < HOP_BUDGET);
    REQUIRE(segments_until_heeded(_i % 2, _i / 2, 1013, HOP_BUDGET + 1) <= MOST_MORE_SEGMENTS);
}

enum {
    WORKERS = 3
};

static atomic_int started[WORKERS];

GEARS_CODE(endless, gears_no_frame, frame) {
    started[gears_worker_index(ctx)]++;
    test_sleep_ms(SLOW_MS);
    return gears_goto(ctx, &endless);
}

TEST(so_it_is_on_each_worker_for_a_cancel_from_outside) {
    start_runtime(WORKERS);
    for (int index = 0; index < 2 * WORKERS; index++) {
        SUBMIT(.code = &endless);
    }
    for (size_t index = 0; index < WORKERS; index++) {
        test_await(&started[index], 25);
    }
    REQUIRE_OK(gears_cancel(scope));
    int at_cancel[WORKERS];
    for (size_t index = 0; index < WORKERS; index++) {
        at_cancel[index] = started[index];
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    for (size_t index = 0; index < WORKERS; index++) {
        ck_assert_int_le(started[index] - at_cancel[index], MOST_MORE_SEGMENTS);
    }
    stop_runtime();
}

/* ---- Older jobs. */

GEARS_CODE(slow_piece, gears_range, range) {
    slow_segments++;
    test_sleep_ms(runs > 0 ? 0 : SLOW_MS);
    return gears_exit(ctx);
}

static void submit_long_loop(gears_gear *input) {
    SUBMIT(.code = &slow_piece, .arguments = &(gears_range){0, 200, 1}, .flags = GEARS_LOOP,
           GEARS_USES(gears_read(input)));
}

/* The task waits in the shared queue, or with 1 on the deque, as a successor. */
TEST_EACH(a_ready_task_does_not_wait_for_the_whole_of_a_later_job, 2) {
    start_runtime(1);
    gears_gear *input = make_number(0);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_use(input, _i ? GEARS_UPDATE : GEARS_READ)));
    test_await(&at_gate, 1);
    submit_long_loop(input);
    SUBMIT(.code = &urgent, GEARS_USES(gears_read(input)));
    for (int later = 0; later < 3; later++) {
        submit_long_loop(input);
    }
    gate = 1;
    finish_runtime();
    ck_assert_int_le(segments_at_urgent_task, 20);
}

/* ---- Behind another worker's long segment, which here lasts until the task has run. */

GEARS_CODE(hold_until_run, gears_no_frame, frame) {
    at_gate++;
    test_await(&runs, 1);
    return gears_exit(ctx);
}

GEARS_CODE(keep_busy, bool, resubmits) {
    slow_segments = 1;
    if (runs == 0 && *resubmits) {
        SUBMIT(.code = &keep_busy, .arguments = resubmits);
    }
    return runs > 0 || *resubmits ? gears_exit(ctx) : gears_goto(ctx, &keep_busy);
}

/* The task waits in the held worker's inbox, or from 2 on it is buried on its deque. */
TEST_EACH(a_busy_worker_takes_a_task_from_one_that_is_held_up, 4) {
    start_runtime(2);
    gears_gear *first = make_vector(8192);
    gears_gear *second = make_vector(8192);
    SUBMIT(.code = &keep_busy, .arguments = &(bool){_i % 2});
    test_await(&slow_segments, 1);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(first), gears_update(second)));
    SUBMIT(.code = &hold_until_run, GEARS_USES(gears_update(first)));
    if (_i >= 2) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(second)));
    }
    gate = 1;
    test_await(&at_gate, 2);
    if (_i < 2) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_update(second)));
    }
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

/* ---- Beside a stream of loops, each of which deals a share to the busy worker. */

typedef struct {
    gears_range range;
    size_t slow_index;
} uneven_frame;

GEARS_CODE(uneven_piece, uneven_frame, f) {
    if (f->range.begin == f->slow_index) {
        test_sleep_ms(1);
    }
    return gears_exit(ctx);
}

/* Its own share is the slow one, so the other nearly always waits to be taken. */
GEARS_CODE(deal_until_run, gears_no_frame, frame) {
    at_gate = 2;
    SUBMIT_CHILD(.code = &uneven_piece, .flags = GEARS_LOOP,
                 .arguments = &(uneven_frame){{0, 2, 1}, (size_t)gears_worker_index(ctx)});
    return runs > 0 ? gears_exit(ctx) : gears_join(ctx, &deal_until_run);
}

GEARS_CODE(slow_until_run, gears_no_frame, frame) {
    slow_segments++;
    test_sleep_ms(SLOW_MS);
    return runs > 0 ? gears_exit(ctx) : gears_join(ctx, &slow_until_run);
}

GEARS_CODE(hold_then_deal, gears_no_frame, frame) {
    at_gate = 1;
    test_await(&slow_segments, 1);
    return gears_goto(ctx, &deal_until_run);
}

/* The worker becomes the home of the task's data, and then stays busy. */
GEARS_CODE(make_home, gears_no_frame, frame) {
    SUBMIT(.code = &slow_until_run);
    return gears_exit(ctx);
}

TEST(the_shares_of_loops_do_not_hide_a_task_in_the_inbox_of_a_busy_worker) {
    start_runtime(2);
    gears_gear *data = make_vector(8192);
    SUBMIT(.code = &hold_then_deal);
    test_await(&at_gate, 1);
    SUBMIT(.code = &make_home, GEARS_USES(gears_update(data)));
    test_await(&at_gate, 2);
    SUBMIT(.code = &urgent, GEARS_USES(gears_update(data)));
    int before = slow_segments;
    finish_runtime();
    ck_assert_int_le(segments_at_urgent_task - before, 10);
}
