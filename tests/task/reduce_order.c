/* Reductions: what contributions wait for, and what ends a reduction. */
#include "support/mixing.h"

/* ---- What contributions wait for. */

TEST(contributions_do_not_wait_for_each_other) {
    start_runtime(3);
    gears_gear *total = make_number(EARLIER);
    for (int index = 0; index < 3; index++) {
        SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_reduce(total, &mixing)));
    }
    test_await(&at_gate, 3);
    gate = 1;
    ck_assert_int_eq(read_number(total, 0), EARLIER);
    finish_runtime();
}

TEST(contributions_do_not_wait_for_an_earlier_writer_but_their_result_does) {
    start_runtime(2);
    gears_gear *total = make_number(0);
    SUBMIT(NUMBER(EARLIER), GEARS_USES(gears_write(total), gears_needs(1)));
    contribute(scope, total, 1, 3);
    SUBMIT(.code = &count_run, GEARS_USES(gears_reduce(total, &mixing)));
    test_await(&runs, 1);
    keep_number(1, 0);
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, pairwise(1, 3)));
    finish_runtime();
}

GEARS_CODE(expect_number, int64_t, expected) {
    REQUIRE(*numbers_in(ctx, 0) == *expected);
    runs++;
    return gears_exit(ctx);
}

TEST(an_earlier_reader_does_not_see_the_result) {
    start_runtime(1);
    gears_gear *total = make_number(EARLIER);
    SUBMIT(.code = &expect_number, .arguments = &(int64_t){EARLIER},
           GEARS_USES(gears_read(total), gears_needs(1)));
    contribute(scope, total, 1, 3);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, NULL);
    keep_number(1, 0);
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, pairwise(1, 3)));
    finish_runtime();
}

/* ---- What ends a reduction. */

TEST(a_wait_ends_a_reduction) {
    start_runtime(2);
    int64_t value = EARLIER;
    gears_gear *total = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(int64_t, &value, 1), NULL, NULL, &total));
    contribute(scope, total, 1, 3);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_eq(value, mix(EARLIER, pairwise(1, 3)));
    contribute(scope, total, 4, 8);
    finish_runtime();
    ck_assert_int_eq(value, mix(mix(EARLIER, pairwise(1, 3)), pairwise(4, 5)));
}

TEST_EACH(the_next_other_access_ends_a_reduction_and_sees_its_result, 3) {
    static const unsigned modes[] = {GEARS_READ, GEARS_UPDATE, GEARS_COMMUTE};
    start_runtime(2);
    gears_gear *total = make_number(EARLIER);
    int64_t first = mix(EARLIER, pairwise(1, 3));
    contribute(scope, total, 1, 3);
    SUBMIT(.code = &expect_number, .arguments = &first, GEARS_USES(gears_use(total, modes[_i])));
    contribute(scope, total, 4, 8);
    ck_assert_int_eq(read_number(total, 0), mix(first, pairwise(4, 5)));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

/* With a key among them, the accesses are resolved anew after each reduction is closed. */
TEST_EACH(one_task_ends_two_reductions_by_handle_or_by_key, 2) {
    start_runtime(2);
    gears_gear *first = make_number(EARLIER);
    gears_gear *second = make_number(EARLIER);
    REQUIRE_OK(gears_bind(scope, 1, second));
    contribute(scope, first, 1, 3);
    contribute(scope, second, 1, 5);
    SUBMIT(.code = &expect_number, .arguments = &(int64_t){mix(EARLIER, pairwise(1, 5))},
           GEARS_USES(_i ? gears_use_key(1, GEARS_READ) : gears_read(second), gears_read(first)));
    contribute(scope, first, 4, 4);
    ck_assert_int_eq(read_number(first, 0), mix(mix(EARLIER, pairwise(1, 3)), 4));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(another_operator_begins_another_reduction) {
    start_runtime(2);
    gears_gear *total = make_number(1);
    SUBMIT(NUMBER(10), GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    SUBMIT(NUMBER(5), GEARS_USES(gears_reduce(total, GEARS_MIN(int64_t))));
    SUBMIT(NUMBER(100), GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    ck_assert_int_eq(read_number(total, 0), 105);
    finish_runtime();
}

TEST(another_scope_begins_another_reduction) {
    start_runtime(2);
    gears_gear *total = make_number(EARLIER);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    contribute(scope, total, 1, 3);
    contribute(other, total, 4, 8);
    REQUIRE_OK(gears_scope_close(other));
    ck_assert_int_eq(read_number(total, 0), mix(mix(EARLIER, pairwise(1, 3)), pairwise(4, 5)));
    finish_runtime();
}

/* ---- Among a task's children. */

GEARS_CODE(lend_after_the_join, gears_no_frame, frame) {
    REQUIRE(*numbers_in(ctx, 0) == mix(EARLIER, pairwise(1, 3)));
    contribute(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 4, 40);
    return gears_exit(ctx);
}

GEARS_CODE(lend_and_join, gears_no_frame, frame) {
    contribute(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 1, 3);
    return gears_join(ctx, &lend_after_the_join);
}

TEST_EACH(a_join_or_an_exit_ends_the_reduction_of_the_children, 3) {
    start_runtime(worker_counts[_i]);
    gears_gear *total = make_number(EARLIER);
    SUBMIT(.code = &lend_and_join, GEARS_USES(gears_update(total)));
    ck_assert_int_eq(read_number(total, 0), mix(mix(EARLIER, pairwise(1, 3)), pairwise(4, 37)));
    finish_runtime();
}

GEARS_CODE(check_own_total, gears_gear *, total) {
    REQUIRE(*(int64_t *)gears_data_of(*total)->array.pointer == mix(EARLIER, pairwise(1, 20)));
    return gears_goto(ctx, &count_run);
}

GEARS_CODE(await_own_total, gears_gear *, total) {
    gears_scope *own = gears_scope_of(ctx);
    REQUIRE_OK(gears_create(own, GEARS_VECTOR(int64_t, &(int64_t){EARLIER}, 1), total));
    contribute(own, *total, 1, 20);
    return gears_await(ctx, gears_read(*total), NULL, &check_own_total);
}

TEST(an_await_ends_a_reduction_into_a_gear_of_the_task) {
    start_runtime(2);
    SUBMIT(.code = &await_own_total);
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

/* Contributes its depth, and has three children do the same one level down. */
GEARS_CODE(contribute_with_children, int64_t, depth) {
    *numbers_in(ctx, 0) = *depth;
    for (int child = 0; *depth > 1 && child < 3; child++) {
        SUBMIT_CHILD(.code = &contribute_with_children, .arguments = &(int64_t){*depth - 1},
                     GEARS_USES(gears_reduce(gears_slot_gear(ctx, 0), &mixing)));
    }
    return gears_exit(ctx);
}

TEST_EACH(children_of_a_contribution_reduce_into_its_accumulator, 3) {
    start_runtime(worker_counts[_i]);
    gears_gear *total = make_number(EARLIER);
    SUBMIT(.code = &contribute_with_children, .arguments = &(int64_t){5},
           GEARS_USES(gears_reduce(total, &mixing)));
    int64_t subtree = 1;
    for (int64_t depth = 2; depth <= 5; depth++) {
        subtree = mix(depth, mix(mix(subtree, subtree), subtree));
    }
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, subtree));
    finish_runtime();
}
