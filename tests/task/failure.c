/* How a failure poisons gears and skips their readers, and which failure a wait reports. */
#include "support/tasks.h"

TEST(a_failed_side_of_a_diamond_skips_the_join_and_the_runtime_goes_on) {
    start_runtime(2);
    gears_gear *top = make_number(0);
    gears_gear *left = make_number(0);
    gears_gear *right = make_number(0);
    gears_task join = {.code = &count_run, GEARS_USES(gears_read(left), gears_read(right))};
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(top)));
    SUBMIT(FAILING(7), GEARS_USES(gears_write(left), gears_read(top)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(right), gears_read(top)));
    REQUIRE_OK(gears_submit(scope, &join));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED,
                  "segment 'fail_with' failed: error 7");
    REQUIRE(runs == 0 && read_number(right, 0) == 2 && read_number(top, 0) == 1);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));

    REQUIRE_OK(gears_submit(scope, &join));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SKIPPED, "error 7");
    SUBMIT(.code = &set_number, GEARS_USES(gears_write(left)));
    REQUIRE_OK(gears_submit(scope, &join));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(the_failure_reported_is_the_earliest_submitted_not_the_first_to_happen) {
    start_runtime(2);
    SUBMIT(FAILING(1), GEARS_USES(gears_needs(1)));
    SUBMIT(FAILING(2), GEARS_USES(gears_keeps(2)));
    REQUIRE_ERROR(gears_acquire(scope, gears_needs(2), GEARS_FOREVER, NULL), GEARS_ERROR_SKIPPED,
                  "error 2");
    keep_number(1, 0);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    stop_runtime();
}

TEST(scopes_collect_their_own_errors) {
    start_runtime(2);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    REQUIRE_OK(gears_submit(other, &(gears_task){FAILING(1)}));
    SUBMIT(.code = &count_run);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE_ERROR(gears_scope_close(other), GEARS_ERROR_FAILED, "error 1");
    REQUIRE_ERROR(gears_wait(other, 0), GEARS_ERROR_INVALID, "closed");
    stop_runtime();
}

TEST(poison_stays_with_its_part_and_passes_through_a_split) {
    start_runtime(2);
    gears_gear *whole = make_vector(4);
    gears_gear *halves[2];
    gears_gear *quarters[2];
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    SUBMIT(FAILING(1), GEARS_USES(gears_update(halves[0])));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, NULL);
    ck_assert_int_eq(read_number(halves[1], 0), 2);
    REQUIRE_OK(gears_split(scope, halves[0], 2, quarters));
    REQUIRE_ERROR(gears_acquire(scope, gears_read(quarters[1]), GEARS_FOREVER, NULL),
                  GEARS_ERROR_SKIPPED, "error 1");
    REQUIRE_OK(gears_acquire(scope, gears_write(halves[0]), GEARS_FOREVER, NULL));
    REQUIRE_OK(gears_release(scope, halves[0]));
    ck_assert_int_eq(read_number(whole, 3), 3);
    finish_runtime();
}

enum {
    LONG_CHAIN = THREAD_SANITIZED ? 100000 : 1000000
};

/* The whole chain is pending before its first task may run. */
TEST_EACH(a_chain_of_a_million_tasks_is_run_failed_cancelled_or_freed, 4) {
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = 2L * LONG_CHAIN});
    gears_gear *number = make_number(0);
    SUBMIT(.code = _i == 1 ? &fail_with : &set_number,
           GEARS_USES(gears_update(number), gears_needs(1)));
    for (int index = 0; index < LONG_CHAIN; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_update(number)));
    }
    if (_i < 3) {
        REQUIRE_OK(_i == 2 ? gears_cancel(scope) : gears_keep(scope, 1, NULL, 0));
        int expected = (int[]){GEARS_OK, GEARS_ERROR_FAILED, GEARS_ERROR_CANCELLED}[_i];
        ck_assert_int_eq(gears_wait(scope, GEARS_FOREVER), expected);
    }
    stop_runtime();
    ck_assert_int_eq(runs, _i == 0 ? LONG_CHAIN : 0);
}
