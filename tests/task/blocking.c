/* The threads for blocking tasks, when there are not enough of them. */
#include "task/scope.h"

#include "support/tasks.h"
#include "support/watch.h"

#include <limits.h>

#define SUBMIT_BLOCKING(...) SUBMIT(.flags = GEARS_BLOCKING, __VA_ARGS__)

GEARS_CODE(open_gate, gears_no_frame, frame) {
    gate = 1;
    return gears_exit(ctx);
}

TEST(a_report_says_when_tasks_wait_for_one_of_the_64_threads) {
    start_runtime(1);
    for (int index = 0; index < 66; index++) {
        SUBMIT_BLOCKING(.code = &wait_at_gate);
    }
    test_await(&at_gate, 64);
    const char *words = "2 tasks wait for one of the 64 blocking threads";
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, words);
    char report[256];
    REQUIRE_OK(gears_report(runtime, report, sizeof report));
    REQUIRE(strstr(report, words));
    gate = 1;
    finish_runtime();
}

/* The task that would open the gate is ready when it is submitted, or only during the wait. */
TEST_EACH(tasks_that_are_refused_a_thread_are_a_stall_until_there_is_one, 2) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT_BLOCKING(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    watch_fail_threads(0);
    for (int index = 0; index < _i * 1000; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_update(number)));
    }
    SUBMIT_BLOCKING(.code = &open_gate, GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, _i ? GEARS_FOREVER : 2500), GEARS_ERROR_STALLED,
                  "1 task waits for a blocking thread; all are busy, and: cannot start");
    watch_fail_threads(LONG_MAX);
    finish_runtime();
}

TEST(an_acquire_behind_a_task_that_is_refused_a_thread_is_a_stall) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT_BLOCKING(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    watch_fail_threads(0);
    SUBMIT_BLOCKING(.code = &open_gate, GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL),
                  GEARS_ERROR_STALLED, "1 task of other scopes waits for a blocking thread");
    gate = 1;
    finish_runtime();
}

GEARS_CODE(sleep_long, gears_no_frame, frame) {
    test_sleep_ms(2300);
    return gears_exit(ctx);
}

TEST(a_wait_with_time_left_outlasts_a_lack_of_threads) {
    start_runtime(1);
    watch_fail_threads(1);
    SUBMIT_BLOCKING(.code = &sleep_long);
    SUBMIT_BLOCKING(.code = &count_run);
    REQUIRE_ERROR(gears_wait(scope, 1), GEARS_ERROR_TIMEOUT, "cannot start a gears-blocking");
    REQUIRE_OK(gears_wait(scope, 60000));
    stop_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(large_frames_leave_room_for_a_task_on_each_thread) {
    start_runtime(1);
    for (int index = 0; index < 64; index++) {
        SUBMIT_BLOCKING(.code = &wait_at_gate, .argument_size = 1 << 20);
    }
    ck_assert_uint_eq(scope->outer->excused_load, 0); /* it has not had to give way */
    gate = 1;
    finish_runtime();
}
