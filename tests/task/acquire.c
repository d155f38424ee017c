/* Outside threads that acquire and release gears: order, timeouts, and where blocking is
 * refused. */
#include "support/tasks.h"
#include "support/watch.h"

#include <pthread.h>

TEST(tasks_wait_for_the_release) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    REQUIRE_OK(gears_acquire(scope, gears_update(number), GEARS_FOREVER, NULL));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, 10), GEARS_ERROR_TIMEOUT, "held by 'gears_acquire'");
    *(int64_t *)gears_data_of(number)->array.pointer = 1;
    REQUIRE_OK(gears_release(scope, number));
    REQUIRE_ERROR(gears_release(scope, number), GEARS_ERROR_INVALID, "has not acquired");
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

TEST(an_idle_gear_is_acquired_while_every_worker_is_busy) {
    start_runtime(1);
    gears_gear *number = make_number(3);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    ck_assert_int_eq(read_number(number, 0), 3);
    gate = 1;
    finish_runtime();
}

TEST(an_acquire_that_times_out_clears_no_poison_and_waits_for_no_promise) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(number)));
    SUBMIT(FAILING(1), GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_acquire(scope, gears_write(number), 1, NULL), GEARS_ERROR_TIMEOUT, NULL);
    REQUIRE_ERROR(gears_acquire(scope, gears_needs(1), 1, NULL), GEARS_ERROR_TIMEOUT, "promise 1");
    gate = 1;
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL),
                  GEARS_ERROR_SKIPPED, "error 1");
    char report[256];
    REQUIRE_OK(gears_report(runtime, report, sizeof report));
    REQUIRE(strstr(report, "no task waits"));
    stop_runtime();
}

static void *hold_for_a_while(void *gear) {
    REQUIRE_OK(gears_acquire(scope, gears_update(gear), GEARS_FOREVER, NULL));
    at_gate = 1;
    test_sleep_ms(30);
    REQUIRE_OK(gears_release(scope, gear));
    return NULL;
}

TEST(a_gear_that_another_thread_holds_is_no_stall) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    pthread_t holder;
    pthread_create(&holder, NULL, hold_for_a_while, number);
    test_await(&at_gate, 1);
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    pthread_join(holder, NULL);
    stop_runtime();
}

GEARS_CODE(try_to_block, gears_no_frame, frame) {
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_IN_SEGMENT, "gears_wait blocks");
    REQUIRE_ERROR(gears_wait(gears_scope_of(ctx), 0), GEARS_ERROR_IN_SEGMENT, NULL);
    REQUIRE_ERROR(gears_acquire(scope, gears_needs(1), 0, NULL), GEARS_ERROR_IN_SEGMENT, NULL);
    REQUIRE_ERROR(gears_scope_close(other), GEARS_ERROR_IN_SEGMENT, NULL);
    REQUIRE_ERROR(gears_runtime_destroy(runtime), GEARS_ERROR_IN_SEGMENT, NULL);
    return gears_goto(ctx, &count_run);
}

TEST(a_blocking_call_in_a_segment_is_an_error) {
    start_runtime(1);
    SUBMIT(.code = &try_to_block);
    SUBMIT(.code = &try_to_block, .flags = GEARS_BLOCKING);
    finish_runtime();
    ck_assert_int_eq(runs, 2);
}

TEST(polling_piles_nothing_up_and_keeps_the_order) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    REQUIRE_OK(gears_bind(scope, 2, number));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(number), gears_needs(1)));
    for (int round = 0; round < 2000; round++) {
        gears_access access = round % 2 ? gears_read(number) : gears_use_key(2, GEARS_READ);
        REQUIRE_ERROR(gears_acquire(scope, access, 0, NULL), GEARS_ERROR_TIMEOUT, NULL);
    }
    ck_assert_int_lt(watch_live_blocks(), 50);
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(number), gears_needs(3)));
    keep_number(1, 0);
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL),
                  GEARS_ERROR_STALLED, "promise 3");
    keep_number(3, 0);
    ck_assert_int_eq(read_number(number, 0), 123);
    finish_runtime();
}

static void wait_in_callback(void *counter) {
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_IN_SEGMENT, NULL);
    count_cleanup(counter);
}

TEST(a_blocking_call_in_a_release_callback_is_an_error) {
    start_runtime(1);
    int value = 0;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VALUE(int, &value), wait_in_callback, &runs, &gear));
    REQUIRE_OK(gears_destroy(scope, gear));
    ck_assert_int_eq(runs, 1);
    finish_runtime();
}

enum {
    MANY_GEARS = 100
};

TEST(a_thread_holds_many_gears_and_one_twice_and_releases_them_in_any_order) {
    start_runtime(1);
    gears_gear *gears[MANY_GEARS + 1];
    for (size_t index = 0; index <= MANY_GEARS; index++) {
        gears[index] = index < MANY_GEARS ? make_number(0) : gears[0];
        REQUIRE_OK(gears_acquire(scope, gears_read(gears[index]), GEARS_FOREVER, NULL));
    }
    SUBMIT(.code = &count_run, GEARS_USES(gears_update(gears[0]), gears_update(gears[1])));
    for (size_t step = 0; step <= MANY_GEARS; step++) {
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, "not released");
        REQUIRE_OK(gears_release(scope, gears[(37 * (step + 1) + 1) % (MANY_GEARS + 1)]));
    }
    REQUIRE_ERROR(gears_release(scope, gears[0]), GEARS_ERROR_INVALID, "has not acquired");
    finish_runtime();
}

/* ---- An acquire that was to be a gear's first writer. */

static gears_gear *halves[2];

/* The first half is being written, and the second never was. */
static gears_gear *make_half_written(void) {
    gears_gear *whole = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 2), &whole));
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_write(halves[0])));
    return whole;
}

TEST(an_acquire_that_times_out_has_written_nothing) {
    start_runtime(1);
    gears_gear *whole = make_half_written();
    for (int round = 0; round < 2; round++) {
        REQUIRE_ERROR(gears_acquire(scope, gears_write(whole), 0, NULL), GEARS_ERROR_TIMEOUT, NULL);
        REQUIRE_ERROR(gears_acquire(scope, gears_read(halves[1]), 0, NULL), GEARS_ERROR_INVALID,
                      "has no contents");
    }
    gate = 1;
    REQUIRE_OK(gears_acquire(scope, gears_write(whole), GEARS_FOREVER, NULL));
    *(int64_t *)gears_data_of(halves[1])->array.pointer = 5;
    REQUIRE_OK(gears_release(scope, whole));
    ck_assert_int_eq(read_number(halves[1], 0), 5);
    finish_runtime();
}

static void *acquire_to_write(void *gear) {
    while (!runs) {
        REQUIRE_ERROR(gears_acquire(scope, gears_write(gear), 5, NULL), GEARS_ERROR_TIMEOUT, NULL);
    }
    return NULL;
}

TEST(a_reader_that_was_accepted_behind_it_is_skipped) {
    start_runtime(1);
    pthread_t writer;
    pthread_create(&writer, NULL, acquire_to_write, make_half_written());
    while (gears_submit(scope, &(gears_task){.code = &count_run,
                                             GEARS_USES(gears_read(halves[1]))}) != GEARS_OK) {
        test_sleep_ms(1);
    }
    runs = 1;
    pthread_join(writer, NULL);
    gate = 1;
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SKIPPED, "an acquire that did not");
    ck_assert_int_eq(runs, 1);
    stop_runtime();
}
