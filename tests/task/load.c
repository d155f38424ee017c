/* Under load: memory stays bounded, and backpressure never causes a deadlock. */
#include "support/tasks.h"
#include "support/watch.h"

enum {
    WINDOW = 1000
};

GEARS_CODE(dawdle, gears_no_frame, frame) {
    test_sleep_ms(500);
    return gears_exit(ctx);
}

/* A sanitizer would take minutes over the full number. */
TEST(ten_million_tasks_behind_a_slow_one_need_bounded_memory) {
    const int count = SANITIZED ? 200000 : 10000000;
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = WINDOW});
    gears_gear *number = make_number(0);
    SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1))); /* stuck, but no excuse for the rest */
    SUBMIT(.code = &dawdle, GEARS_USES(gears_update(number)));
    for (int index = 0; index < count; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_update(number)));
        REQUIRE(index % 64 != 0 || watch_live_blocks() < 2L * WINDOW);
    }
    keep_number(1, 0);
    finish_runtime();
    ck_assert_int_eq(runs, count + 1);
}

TEST(finished_readers_leave_nothing_behind_a_slow_one) {
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = WINDOW});
    gears_gear *number = make_number(0);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(number)));
    for (int index = 0; index < 100000; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(number)));
    }
    test_await(&runs, 100000);
    ck_assert_int_lt(watch_live_blocks(), 2L * WINDOW);
    gate = 1;
    finish_runtime();
}

GEARS_CODE(tick, gears_no_frame, frame) {
    test_sleep_ms(1);
    if (!gate) {
        SUBMIT(.code = &tick);
    }
    return gears_exit(ctx);
}

/* They wait for the promise, or two gears behind it; and the runtime becomes quiescent, or never
 * does. */
TEST_EACH(a_submitter_is_not_held_back_by_tasks_that_need_it, 4) {
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = WINDOW});
    gears_gear *near = make_number(0);
    gears_gear *far = make_number(0);
    gate = _i % 2;
    SUBMIT(.code = &tick);
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(near), gears_needs(1)));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(far), gears_read(near)));
    for (int index = 0; index < 2 * WINDOW; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(_i / 2 ? gears_read(far) : gears_needs(1)));
    }
    keep_number(1, 0);
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, 2L * WINDOW);
}

GEARS_CODE(flood, gears_no_frame, frame) {
    for (int index = 0; index < WINDOW; index++) {
        gears_spawn(ctx, &count_run, NULL);
        SUBMIT(.code = &count_run);
    }
    REQUIRE(runs == 0);
    return gears_exit(ctx);
}

TEST(a_segment_is_never_held_back) {
    start_runtime_with((gears_runtime_options){.workers = 1, .max_pending = 1});
    SUBMIT(.code = &flood);
    finish_runtime();
    ck_assert_int_eq(runs, 2L * WINDOW);
}

TEST(blocking_tasks_take_no_worker) {
    start_runtime(1);
    for (int index = 0; index < 8; index++) {
        SUBMIT(.code = &wait_at_gate, .flags = GEARS_BLOCKING);
    }
    test_await(&at_gate, 8);
    SUBMIT(.code = &count_run);
    test_await(&runs, 1);
    gate = 1;
    finish_runtime();
}

GEARS_CODE(submit_and_stay, gears_no_frame, frame) {
    SUBMIT(.code = &count_run);
    return gears_goto(ctx, &wait_at_gate);
}

TEST(a_long_task_that_has_submitted_does_not_fill_a_small_window) {
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = 32});
    SUBMIT(.code = &submit_and_stay);
    test_await(&at_gate, 1);
    for (int index = 0; index < 100; index++) {
        SUBMIT(.code = &count_run);
    }
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, 101);
}
