/* The threads for blocking tasks, when there are not enough of them. */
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
TEST_EACH(tasks_that_are_refused_a_thread_are_a_stall_until_there_is_one, 4) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT_BLOCKING(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    watch_fail_threads(0);
    for (int index = 0; index < _i / 2 * 1000; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_update(number)));
    }
    SUBMIT_BLOCKING(.code = &open_gate, GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, _i % 2 ? GEARS_FOREVER : 60000), GEARS_ERROR_STALLED,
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
