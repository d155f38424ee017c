/* Dependencies: conflicting accesses take effect in submission order, and a refused task has
 * none. */
#include "support/tasks.h"

#include <pthread.h>

TEST(updates_take_effect_in_submission_order_across_scopes) {
    start_runtime(4);
    gears_gear *number = make_number(0);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(number)));
    for (int64_t digit = 1; digit <= 9; digit++) {
        gears_task task = {DIGIT(digit), GEARS_USES(gears_update(number))};
        REQUIRE_OK(gears_submit(digit % 2 ? scope : other, &task));
    }
    gate = 1;
    ck_assert_int_eq(read_number(number, 0), 123456789);
    REQUIRE_OK(gears_scope_close(other));
    finish_runtime();
}

TEST(readers_run_together_and_a_writer_waits_for_them_all) {
    start_runtime(4);
    gears_gear *number = make_number(0);
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(number)));
    for (int reader = 0; reader < 3; reader++) {
        SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(number)));
    }
    SUBMIT(.code = &count_run, GEARS_USES(gears_write(number)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(number)));
    test_await(&at_gate, 3);
    test_sleep_ms(10);
    ck_assert_int_eq(runs, 0);
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, 2);
}

TEST(repeated_accesses_are_merged_to_the_strongest) {
    start_runtime(2);
    gears_gear *number = make_number(4);
    gears_access many[20];
    for (size_t index = 0; index < 20; index++) {
        many[index] = index == 13 ? gears_write(number) : gears_read(number);
    }
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(number)));
    SUBMIT(DIGIT(2), .accesses = many, .access_count = 20);
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), 10, NULL), GEARS_ERROR_TIMEOUT, NULL);
    gate = 1;
    ck_assert_int_eq(read_number(number, 0), 42);
    finish_runtime();
}

TEST(a_refused_task_enqueues_no_claim) {
    start_runtime(1);
    gears_gear *number = make_number(4);
    gears_gear *empty = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 1), &empty));
    gears_task task = {DIGIT(1), GEARS_USES(gears_update(number), gears_read(empty))};
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_INVALID, "no contents and no writer");
    ck_assert_int_eq(read_number(number, 0), 4);
    SUBMIT(.code = &set_number, GEARS_USES(gears_write(empty)));
    REQUIRE_OK(gears_submit(scope, &task));
    ck_assert_int_eq(read_number(number, 0), 41);
    finish_runtime();
}

TEST(a_task_with_a_bad_member_is_refused_by_name) {
    start_runtime(1);
    const struct {
        gears_task task;
        const char *words;
    } cases[] = {
        {{0}, "no code"},
        {{.code = &count_run, GEARS_USES(gears_read(NULL))}, "access 0 has a NULL gear"},
        {{.code = &count_run, GEARS_USES(gears_use_key(1, 64))}, "no valid mode"},
        {{.code = &count_run, .access_count = 1}, "accesses is NULL"},
        {{.code = &count_run, .flags = 64 | GEARS_BLOCKING}, "unknown flag 0x40"},
        {{.code = &count_run, .on = (gears_processor)4}, "unknown processor 4"},
        {{.code = &count_run, .device = 16}, "unknown device 16"},
        {{.code = &count_run, .priority = (gears_priority)-2}, "unknown priority -2"},
        {{.code = &count_run, .on = GEARS_CUDA}, "'count_run' was refused: the segment has no GPU"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof cases[0]; index++) {
        REQUIRE_ERROR(gears_submit(scope, &cases[index].task), GEARS_ERROR_INVALID,
                      cases[index].words);
    }
    REQUIRE_ERROR(gears_submit(scope, NULL), GEARS_ERROR_INVALID, "no code");
    REQUIRE_ERROR(gears_submit(NULL, &cases[0].task), GEARS_ERROR_INVALID, "scope is NULL");
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}

GEARS_CODE(increment_both, gears_no_frame, frame) {
    ++*numbers_in(ctx, 0);
    ++*numbers_in(ctx, 1);
    return gears_exit(ctx);
}

static void *submit_crosswise(void *pair) {
    gears_gear **gears = pair;
    gears_scope *own = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &own));
    gears_task task = {.code = &increment_both,
                       GEARS_USES(gears_update(gears[0]), gears_update(gears[1]))};
    for (int round = 0; round < 20000; round++) {
        REQUIRE_OK(gears_submit(own, &task));
        REQUIRE_OK(round % 100 ? GEARS_OK : gears_wait(own, GEARS_FOREVER));
    }
    REQUIRE_OK(gears_scope_close(own));
    return NULL;
}

TEST(threads_that_name_gears_in_opposite_orders_build_no_cycle) {
    start_runtime(2);
    gears_gear *gears[] = {make_number(0), make_number(0), NULL};
    gears[2] = gears[0];
    pthread_t other;
    pthread_create(&other, NULL, submit_crosswise, &gears[1]);
    submit_crosswise(&gears[0]);
    pthread_join(other, NULL);
    ck_assert_int_eq(read_number(gears[0], 0), 40000);
    ck_assert_int_eq(read_number(gears[1], 0), 40000);
    finish_runtime();
}

GEARS_CODE(submit_increments, gears_range, range) {
    for (size_t index = range->begin; index < range->end; index++) {
        SUBMIT(.code = &increment_both,
               GEARS_USES(gears_use_key(index % 3, GEARS_UPDATE), gears_use_key(3, GEARS_UPDATE)));
    }
    return gears_exit(ctx);
}

TEST_EACH(a_wait_includes_what_tasks_submit_to_its_scope_meanwhile, 3) {
    start_runtime(4);
    int64_t counts[4] = {0};
    for (uint64_t key = 0; key < 4; key++) {
        gears_gear *gear = NULL;
        REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(int64_t, &counts[key], 1), NULL, NULL, &gear));
        REQUIRE_OK(gears_bind(scope, key, gear));
    }
    gears_range range = {0, 9000, (size_t[]){1, 64, 1000}[_i]};
    SUBMIT(.code = &submit_increments, .arguments = &range, .flags = GEARS_LOOP);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(counts[0] == 3000 && counts[1] == 3000 && counts[2] == 3000 && counts[3] == 9000);
    stop_runtime();
}
