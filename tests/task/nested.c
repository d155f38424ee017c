/* Children that declare gears: their dependencies, what they may use, and awaiting their gears. */
#include "support/tasks.h"
#include "support/watch.h"

GEARS_CODE(lend_halves, gears_no_frame, frame) {
    gears_gear *whole = gears_slot_gear(ctx, 0);
    gears_gear *halves[2];
    REQUIRE_OK(gears_split(gears_scope_of(ctx), whole, 2, halves));
    SUBMIT_CHILD(DIGIT(1), GEARS_USES(gears_update(halves[1])));
    SUBMIT_CHILD(DIGIT(2), GEARS_USES(gears_update(whole)));
    SUBMIT_CHILD(DIGIT(3), GEARS_USES(gears_update(halves[0])));
    return gears_exit(ctx);
}

TEST(children_are_ordered_within_their_parent_whose_parts_end_with_it) {
    start_runtime(4);
    gears_gear *vector = make_vector(2);
    SUBMIT(.code = &lend_halves, GEARS_USES(gears_use(vector, GEARS_UPDATE | GEARS_ORDER_ONLY)));
    SUBMIT(DIGIT(4), GEARS_USES(gears_update(vector)));
    SUBMIT(.code = &lend_halves, GEARS_USES(gears_update(vector)));
    ck_assert_int_eq(read_number(vector, 0), 23423);
    ck_assert_int_eq(read_number(vector, 1), 112412);
    finish_runtime();
}

GEARS_CODE(lend, gears_access, access) {
    SUBMIT_CHILD(.code = &count_run, .accesses = access, .access_count = 1);
    return gears_exit(ctx);
}

static int outcome_of_lending(gears_access declared, gears_access lent) {
    SUBMIT(.code = &lend, .arguments = &lent, GEARS_USES(declared));
    return gears_wait(scope, GEARS_FOREVER);
}

TEST(a_child_may_use_only_what_its_parent_may) {
    start_runtime(2);
    gears_gear *whole = make_vector(4);
    gears_gear *halves[2];
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    REQUIRE_ERROR(outcome_of_lending(gears_read(whole), gears_write(halves[0])),
                  GEARS_ERROR_INVALID, "only read by the parent");
    REQUIRE_ERROR(outcome_of_lending(gears_read(halves[0]), gears_read(halves[1])),
                  GEARS_ERROR_INVALID, "neither made nor declared");
    REQUIRE_ERROR(outcome_of_lending(gears_read(halves[0]), gears_read(whole)), GEARS_ERROR_INVALID,
                  "only some parts");
    ck_assert_int_eq(runs, 0);
    REQUIRE_OK(outcome_of_lending(gears_update(whole), gears_write(halves[1])));
    REQUIRE_OK(gears_bind(scope, 5, halves[0]));
    REQUIRE_OK(outcome_of_lending(gears_read(whole), gears_use_key(5, GEARS_READ)));
    ck_assert_int_eq(runs, 2);
    stop_runtime();
}

static atomic_int releases;

GEARS_CODE(check_own_gear, int64_t, value) {
    REQUIRE(*value == 12 && releases == 0);
    return gears_goto(ctx, &count_run);
}

GEARS_CODE(make_own_gear, int64_t, value) {
    gears_gear *own = NULL;
    REQUIRE_OK(gears_borrow(gears_scope_of(ctx), GEARS_VECTOR(int64_t, value, 1), count_cleanup,
                            &releases, &own));
    gears_task task = {DIGIT(2), GEARS_USES(gears_update(own))};
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_INVALID, "belongs to a task");
    REQUIRE_ERROR(gears_bind(scope, 1, own), GEARS_ERROR_INVALID, "belongs to the runtime");
    REQUIRE_OK(gears_submit(gears_scope_of(ctx), &task));
    return gears_join(ctx, &check_own_gear);
}

TEST(a_gear_that_a_task_made_is_its_own_and_ends_with_it) {
    start_runtime(2);
    SUBMIT(.code = &make_own_gear, .arguments = &(int64_t){1});
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(runs == 1 && releases == 1);
    stop_runtime();
}

GEARS_CODE(after_await, gears_gear *, awaited) {
    REQUIRE(*awaited == gears_slot_gear(ctx, 0) && *numbers_in(ctx, 0) == 12);
    gate = 1;
    return gears_exit(ctx);
}

GEARS_CODE(lend_and_await, gears_gear *, awaited) {
    gears_gear *lent = gears_slot_gear(ctx, 0);
    SUBMIT_CHILD(.code = &wait_at_gate, .flags = GEARS_BLOCKING);
    SUBMIT_CHILD(DIGIT(2), GEARS_USES(gears_update(lent)));
    return gears_await(ctx, gears_read(lent), awaited, &after_await);
}

TEST(an_await_ends_with_the_gear_while_other_children_run_on) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    SUBMIT(.code = &lend_and_await, GEARS_USES(gears_update(number)));
    finish_runtime();
    ck_assert_int_eq(gate, 1);
}

GEARS_CODE(await_failure, gears_no_frame, frame) {
    SUBMIT_CHILD(FAILING(6), GEARS_USES(gears_write(gears_slot_gear(ctx, 0))));
    return gears_await(ctx, gears_read(gears_slot_gear(ctx, 0)), NULL, &count_run);
}

TEST(an_await_of_a_poisoned_gear_fails_the_task) {
    start_runtime(2);
    gears_gear *number = make_number(1);
    SUBMIT(.code = &await_failure, GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 6");
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

GEARS_CODE(await_after_refusal, gears_no_frame, frame) {
    gears_gear *lent = gears_slot_gear(ctx, 0);
    SUBMIT_CHILD(.code = NULL, GEARS_USES(gears_write(lent)));
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_read(lent)));
    gears_spawn(ctx, &count_run, NULL);
    return gears_await(ctx, gears_read(lent), NULL, &count_run);
}

TEST(nothing_that_may_rely_on_a_refused_child_runs) {
    start_runtime(2);
    gears_gear *number = make_number(1);
    SUBMIT(.code = &await_after_refusal, GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "the task has no code");
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

GEARS_CODE(await_without_memory, gears_no_frame, frame) {
    test_await(&gate, 1);
    watch_fail_allocations(0, 1);
    return gears_await(ctx, gears_needs(1), NULL, &count_run);
}

TEST(an_await_with_no_memory_fails_the_task) {
    start_runtime(1);
    SUBMIT(.code = &await_without_memory);
    gate = 1;
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_MEMORY, "no memory for an await");
    stop_runtime();
    ck_assert_int_eq(runs, 0);
}
