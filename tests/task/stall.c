/* Stalls: a wait that can never end, such as a deadlock, is detected, and its report names the
 * cause. */
#include "support/tasks.h"

#include <pthread.h>

static gears_gear *make_named(const char *name) {
    gears_data *data = GEARS_VECTOR(int64_t, &(int64_t){0}, 1);
    data->name = name;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_create(scope, data, &gear));
    return gear;
}

GEARS_CODE(await_seven, gears_no_frame, frame) {
    return gears_await(ctx, gears_needs(7), NULL, &count_run);
}

GEARS_CODE(parent_of_waiter, gears_no_frame, frame) {
    gears_spawn(ctx, &await_seven, NULL);
    return gears_exit(ctx);
}

TEST(a_stall_names_the_segments_keys_and_gears_and_can_be_mended) {
    start_runtime(2);
    gears_gear *total = make_named("total");
    SUBMIT(.code = &parent_of_waiter, GEARS_USES(gears_update(total)));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(total)));
    ck_assert_int_eq(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED);
    ck_assert_str_eq(gears_last_error(),
                     "the wait can never end:\n"
                     "  'await_seven' waits for promise 7\n"
                     "  'append_digit' waits for gear 'total', held by 'parent_of_waiter'");
    keep_number(7, 0);
    ck_assert_int_eq(read_number(total, 0), 1);
    finish_runtime();
}

TEST(a_cycle_through_promises_is_a_stall) {
    start_runtime(1);
    SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1), gears_keeps(2)));
    SUBMIT(.code = &set_number, GEARS_USES(gears_needs(2), gears_keeps(1)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED,
                  "'count_run' waits for promise 1\n  'set_number' waits for promise 2");
    stop_runtime();
}

TEST(waiting_behind_ones_own_acquisition_is_a_stall) {
    start_runtime(1);
    gears_gear *held = make_named("held");
    REQUIRE_OK(gears_acquire(scope, gears_read(held), GEARS_FOREVER, NULL));
    REQUIRE_ERROR(gears_acquire(scope, gears_write(held), GEARS_FOREVER, NULL), GEARS_ERROR_STALLED,
                  "acquired gear 'held' and not released");
    stop_runtime();
}

static void *keep_late(void *unused) {
    test_sleep_ms(30);
    keep_number(7, 0);
    return unused;
}

TEST(a_wait_with_a_timeout_lets_another_thread_help) {
    start_runtime(1);
    SUBMIT(.code = &await_seven);
    pthread_t keeper;
    pthread_create(&keeper, NULL, keep_late, NULL);
    REQUIRE_OK(gears_wait(scope, INT64_MAX));
    pthread_join(keeper, NULL);
    stop_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_long_report_is_cut_short) {
    start_runtime(1);
    for (uint64_t key = 0; key < 1000; key++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_needs(key)));
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, "promise 19\n  and more");
    char small[14];
    REQUIRE_OK(gears_report(runtime, small, sizeof small));
    ck_assert_str_eq(small, "  'count_run'");
    stop_runtime();
}

static void *report_often(void *unused) {
    while (!gate) {
        char text[1024];
        REQUIRE_OK(gears_report(runtime, text, sizeof text));
        at_gate += strstr(text, "held by") != NULL;
        test_sleep_ms(0);
    }
    return unused;
}

TEST(a_report_may_be_taken_while_tasks_come_and_go) {
    start_runtime(2);
    gears_gear *total = make_named("total");
    pthread_t reporter;
    pthread_create(&reporter, NULL, report_often, NULL);
    for (uint64_t key = 0; key < 2000 || at_gate < 20; key++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(total), gears_needs(key)));
        SUBMIT(.code = &count_run, GEARS_USES(gears_update(total)));
        keep_number(key, 0);
        REQUIRE_OK(gears_unbind(scope, key));
    }
    gate = 1;
    pthread_join(reporter, NULL);
    finish_runtime();
}

TEST(a_report_needs_a_runtime_and_a_place_unless_it_has_no_room) {
    start_runtime(1);
    char text[8] = "kept";
    REQUIRE_ERROR(gears_report(runtime, NULL, 8), GEARS_ERROR_INVALID, "the text is NULL");
    REQUIRE_ERROR(gears_report(NULL, text, 8), GEARS_ERROR_INVALID, "the runtime is NULL");
    REQUIRE_OK(gears_report(runtime, NULL, 0));
    REQUIRE_OK(gears_report(runtime, text, 0));
    ck_assert_str_eq(text, "kept");
    finish_runtime();
}

static gears_scope *open_scope_with_waiters(uint64_t count) {
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    for (uint64_t key = 1000; key < 1000 + count; key++) {
        REQUIRE_OK(
            gears_submit(other, &(gears_task){.code = &count_run, GEARS_USES(gears_needs(key))}));
    }
    return other;
}

TEST(a_report_is_about_what_was_waited_for) {
    start_runtime(1);
    open_scope_with_waiters(1000);
    SUBMIT(.code = &set_number, GEARS_USES(gears_needs(7)));
    ck_assert_int_eq(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT);
    ck_assert_str_eq(gears_last_error(), "the wait timed out:\n  'set_number' waits for promise 7");
    ck_assert_int_eq(gears_acquire(scope, gears_needs(8), GEARS_FOREVER, NULL),
                     GEARS_ERROR_STALLED);
    ck_assert_str_eq(gears_last_error(),
                     "the wait can never end:\n  'gears_acquire' waits for promise 8");
    stop_runtime();
}

TEST(a_report_names_the_task_of_another_scope_that_is_the_cause) {
    start_runtime(1);
    gears_gear *total = make_named("total");
    gears_scope *other = open_scope_with_waiters(1000);
    REQUIRE_OK(gears_submit(
        other, &(gears_task){.code = &set_number, GEARS_USES(gears_write(total), gears_needs(7))}));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(total)));
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, "which a longer wait tells");
    const char *lines = "\n  'set_number' waits for promise 7"
                        "\n  'append_digit' waits for gear 'total', held by 'set_number'";
    for (int64_t timeout_ms = GEARS_FOREVER; timeout_ms < 10; timeout_ms += 10) {
        REQUIRE(gears_wait(scope, timeout_ms) < 0);
        ck_assert_str_eq(strchr(gears_last_error(), '\n'), lines);
    }
    stop_runtime();
}

static gears_gear *pair[2];

static void *hold_one_and_want_the_other(void *which) {
    size_t own = test_number(which);
    REQUIRE_OK(gears_acquire(scope, gears_update(pair[own]), GEARS_FOREVER, NULL));
    at_gate++;
    test_await(&at_gate, 2);
    int status = gears_acquire(scope, gears_update(pair[1 - own]), GEARS_FOREVER, NULL);
    runs += status == GEARS_ERROR_STALLED;
    REQUIRE(status == GEARS_ERROR_STALLED || gears_release(scope, pair[1 - own]) == GEARS_OK);
    REQUIRE_OK(gears_release(scope, pair[own]));
    return NULL;
}

/* The deadlock comes about once the runtime is quiescent, or is there before the last task ends. */
TEST_EACH(of_two_threads_that_want_each_others_gears_one_is_told_of_a_stall, 2) {
    start_runtime(1);
    pair[0] = make_named("first");
    pair[1] = make_named("second");
    gate = _i;
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    at_gate = 0;
    pthread_t threads[2];
    for (size_t index = 0; index < 2; index++) {
        pthread_create(&threads[index], NULL, hold_one_and_want_the_other, test_item(index));
    }
    test_sleep_ms(20);
    gate = 1;
    REQUIRE(pthread_join(threads[0], NULL) == 0 && pthread_join(threads[1], NULL) == 0);
    ck_assert_int_eq(runs, 1);
    finish_runtime();
}
