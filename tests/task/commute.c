/* Commuting updates: one at a time, in any order, with no deadlock and none starved. */
#include "support/tasks.h"

enum {
    GEAR_COUNT = 5
};

/* Adds 1 to each slot. A slot is negative meanwhile, so two tasks that overlap find that out. */
GEARS_CODE(increment_alone, gears_no_frame, frame) {
    for (size_t slot = 0; gears_slot(ctx, slot); slot++) {
        REQUIRE(*numbers_in(ctx, slot) >= 0);
        *numbers_in(ctx, slot) = -*numbers_in(ctx, slot) - 1;
    }
    test_spin_ns(2000);
    for (size_t slot = 0; gears_slot(ctx, slot); slot++) {
        REQUIRE(*numbers_in(ctx, slot) < 0);
        *numbers_in(ctx, slot) = -*numbers_in(ctx, slot);
    }
    return gears_exit(ctx);
}

/* Returns when every task has completed, or waits for something that only the test can give. */
static void run_until_stalled(void) {
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, NULL);
}

/* Appends its digit to slot 0, but first keeps its gears, and no thread, until promise 1 is kept.
 */
GEARS_CODE(hold_until_promised, int64_t, digit) {
    at_gate++;
    return gears_await(ctx, gears_needs(1), NULL, &append_digit);
}

static void hold(gears_gear *gear, int64_t digit) {
    SUBMIT(.code = &hold_until_promised, .arguments = &digit, GEARS_USES(gears_commute(gear)));
    test_await(&at_gate, 1);
}

/* ---- One gear. */

TEST(commuting_updates_run_one_at_a_time) {
    start_runtime(4);
    gears_gear *number = make_number(0);
    for (int index = 0; index < 2000; index++) {
        SUBMIT(.code = &increment_alone, GEARS_USES(gears_commute(number)));
    }
    ck_assert_int_eq(read_number(number, 0), 2000);
    finish_runtime();
}

TEST(a_task_keeps_its_gear_while_it_is_suspended) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    hold(number, 1);
    SUBMIT(DIGIT(2), GEARS_USES(gears_commute(number)));
    run_until_stalled();
    keep_number(1, 0);
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

TEST(a_later_update_passes_an_earlier_one_that_is_blocked) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(DIGIT(1), GEARS_USES(gears_commute(number), gears_needs(1)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_commute(number)));
    run_until_stalled();
    keep_number(1, 0);
    ck_assert_int_eq(read_number(number, 0), 21);
    finish_runtime();
}

GEARS_CODE(expect_number, int64_t, expected) {
    REQUIRE(*numbers_in(ctx, 0) == *expected);
    return gears_goto(ctx, &count_run);
}

#define EXPECTING(value) .code = &expect_number, .arguments = (&(int64_t){value})

TEST_EACH(commuting_updates_pass_no_other_access, 3) {
    unsigned mode = ((unsigned[]){GEARS_READ, GEARS_WRITE, GEARS_UPDATE})[_i];
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &count_run, GEARS_USES(gears_use(number, mode), gears_needs(1)));
    SUBMIT(EXPECTING(0), GEARS_USES(gears_commute(number)));
    run_until_stalled();
    ck_assert_int_eq(runs, 0);
    keep_number(1, 0);
    finish_runtime();
    ck_assert_int_eq(runs, 2);
}

TEST_EACH(another_access_comes_after_all_earlier_ones_and_before_all_later_ones, 2) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(DIGIT(1), GEARS_USES(gears_commute(number), gears_needs(1)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_commute(number)));
    SUBMIT(EXPECTING(21), GEARS_USES(_i ? gears_update(number) : gears_read(number)));
    SUBMIT(DIGIT(3), GEARS_USES(gears_commute(number)));
    run_until_stalled();
    keep_number(1, 0);
    ck_assert_int_eq(read_number(number, 0), 213);
    finish_runtime();
}

TEST(a_task_that_also_updates_the_gear_keeps_its_place) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(DIGIT(1), GEARS_USES(gears_commute(number), gears_needs(1)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_commute(number), gears_update(number)));
    run_until_stalled();
    keep_number(1, 0);
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

TEST(a_task_that_names_a_gear_twice_does_not_wait_for_itself) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT(DIGIT(1), GEARS_USES(gears_commute(number), gears_commute(number)));
    ck_assert_int_eq(read_number(number, 0), 1);
    finish_runtime();
}

TEST(for_an_acquire_it_is_a_plain_update) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT(DIGIT(1), GEARS_USES(gears_commute(number), gears_needs(1)));
    REQUIRE_ERROR(gears_acquire(scope, gears_commute(number), GEARS_FOREVER, NULL),
                  GEARS_ERROR_STALLED, NULL);
    keep_number(1, 0);
    REQUIRE_OK(gears_acquire(scope, gears_commute(number), GEARS_FOREVER, NULL));
    SUBMIT(DIGIT(3), GEARS_USES(gears_commute(number)));
    int64_t *value = gears_data_of(number)->array.pointer;
    *value = 10 * *value + 2;
    REQUIRE_OK(gears_release(scope, number));
    ck_assert_int_eq(read_number(number, 0), 123);
    finish_runtime();
}

/* ---- Several gears. */

/* One task for each ordered pair, so any two gears are named in both orders. */
static void increment_all_pairs(gears_scope *to, gears_gear *const *gears) {
    for (size_t first = 0; first < GEAR_COUNT; first++) {
        for (size_t step = 1; step < GEAR_COUNT; step++) {
            gears_gear *second = gears[(first + step) % GEAR_COUNT];
            gears_task task = {.code = &increment_alone,
                               GEARS_USES(gears_commute(gears[first]), gears_commute(second))};
            REQUIRE_OK(gears_submit(to, &task));
        }
    }
}

static void make_counters(gears_gear **gears) {
    for (size_t index = 0; index < GEAR_COUNT; index++) {
        gears[index] = make_number(0);
    }
}

static void require_rounds_of_pairs(gears_gear *const *gears, int64_t rounds) {
    for (size_t index = 0; index < GEAR_COUNT; index++) {
        ck_assert_int_eq(read_number(gears[index], 0), rounds * 2 * (GEAR_COUNT - 1));
    }
}

TEST_EACH(gears_that_are_named_in_any_order_cause_no_deadlock, 3) {
    start_runtime(((size_t[]){1, 2, 5})[_i]);
    gears_gear *gears[GEAR_COUNT];
    make_counters(gears);
    for (int round = 0; round < 100; round++) {
        increment_all_pairs(scope, gears);
    }
    require_rounds_of_pairs(gears, 100);
    finish_runtime();
}

TEST_EACH(a_task_holds_no_gear_while_it_waits_for_another, 2) {
    start_runtime(2);
    gears_gear *gears[2] = {make_number(0), make_number(0)};
    gears_gear *held = gears[_i];
    gears_gear *idle = gears[1 - _i];
    hold(held, 9);
    SUBMIT(DIGIT(1), GEARS_USES(gears_commute(idle), gears_commute(held)));
    run_until_stalled();
    SUBMIT(DIGIT(2), GEARS_USES(gears_commute(idle)));
    run_until_stalled();
    keep_number(1, 0);
    ck_assert_int_eq(read_number(idle, 0), 21);
    finish_runtime();
}

TEST(parts_commute_side_by_side_and_the_whole_takes_them_all) {
    start_runtime(2);
    gears_gear *whole = make_vector(2);
    gears_gear *slices[2];
    REQUIRE_OK(gears_split(scope, whole, 2, slices));
    hold(slices[0], 2);
    SUBMIT(DIGIT(3), GEARS_USES(gears_commute(whole)));
    SUBMIT(DIGIT(4), GEARS_USES(gears_commute(slices[1])));
    run_until_stalled();
    keep_number(1, 0);
    REQUIRE(read_number(whole, 0) == 23 && read_number(whole, 1) == 143);
    finish_runtime();
}

GEARS_CODE(let_go, gears_no_frame, frame) {
    return gears_exit(ctx);
}

GEARS_CODE(hold_until_key, uint64_t, key) {
    return gears_await(ctx, gears_needs(*key), NULL, &let_go);
}

/* Each gear is taken anew before the other is given back, so the two are never free at once. */
TEST(a_task_that_needs_two_busy_gears_is_not_starved) {
    start_runtime(1);
    gears_gear *gears[2] = {make_number(0), make_number(0)};
    uint64_t key = 1;
    SUBMIT(.code = &hold_until_key, .arguments = &key, GEARS_USES(gears_commute(gears[key % 2])));
    run_until_stalled();
    SUBMIT(.code = &count_run, GEARS_USES(gears_commute(gears[0]), gears_commute(gears[1])));
    while (runs == 0) {
        key++;
        REQUIRE(key < 1000);
        SUBMIT(.code = &hold_until_key, .arguments = &key,
               GEARS_USES(gears_commute(gears[key % 2])));
        run_until_stalled();
        keep_number(key - 1, 0);
        run_until_stalled();
    }
    keep_number(key, 0);
    finish_runtime();
}

/* ---- Failure and cancellation. */

TEST(a_failure_skips_the_updates_that_run_after_it_even_earlier_ones) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_gear *other = make_number(0);
    SUBMIT(.code = &count_run,
           GEARS_USES(gears_commute(number), gears_commute(other), gears_needs(1)));
    SUBMIT(FAILING(1), GEARS_USES(gears_commute(number)));
    run_until_stalled();
    keep_number(1, 0);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    require_poisoned(number, "error 1");
    require_poisoned(other, "error 1");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

TEST(a_gear_commutes_again_once_a_write_has_cleared_its_poison) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(FAILING(1), GEARS_USES(gears_commute(number)));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){4}, GEARS_USES(gears_write(number)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_commute(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    ck_assert_int_eq(read_number(number, 0), 42);
    finish_runtime();
}

TEST_EACH(cancelling_or_destroying_ends_the_holder_and_those_that_wait_for_it, 2) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    hold(number, 1);
    for (int index = 0; index < 10; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_commute(number)));
    }
    run_until_stalled();
    if (_i) {
        REQUIRE_OK(gears_cancel(scope));
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
        require_poisoned(number, "cancelled");
    }
    stop_runtime();
    ck_assert_int_eq(runs, 0);
}

TEST(a_cancelled_update_does_not_disturb_a_holder_from_another_scope) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    hold(number, 1);
    REQUIRE_OK(gears_submit(other, &(gears_task){DIGIT(2), GEARS_USES(gears_commute(number))}));
    REQUIRE_OK(gears_cancel(other));
    run_until_stalled();
    keep_number(1, 0);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE_ERROR(gears_scope_close(other), GEARS_ERROR_CANCELLED, NULL);
    require_poisoned(number, "cancelled");
    finish_runtime();
}

/* ---- Children. */

GEARS_CODE(lend_to_two_children, gears_no_frame, frame) {
    gears_access access = gears_commute(gears_slot_gear(ctx, 0));
    SUBMIT_CHILD(DIGIT(1), GEARS_USES(access, gears_needs(1)));
    SUBMIT_CHILD(DIGIT(2), GEARS_USES(access));
    return gears_exit(ctx);
}

TEST_EACH(children_commute_with_each_other_but_not_with_the_siblings_of_their_parent, 2) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &lend_to_two_children,
           GEARS_USES(_i ? gears_commute(number) : gears_update(number)));
    run_until_stalled();
    SUBMIT(DIGIT(3), GEARS_USES(gears_commute(number)));
    run_until_stalled();
    keep_number(1, 0);
    ck_assert_int_eq(read_number(number, 0), 213);
    finish_runtime();
}

TEST(a_child_may_not_commute_on_what_its_parent_only_reads) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &lend_to_two_children, GEARS_USES(gears_read(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "only read by the parent");
    ck_assert_int_eq(read_number(number, 0), 0);
    finish_runtime();
}

/* ---- Recorded graphs. */

static gears_graph *record_all_pairs(gears_gear *const *gears) {
    gears_scope *recorder = begin_recording();
    increment_all_pairs(recorder, gears);
    return end_recording(recorder);
}

TEST(replayed_updates_exclude_each_other_and_submitted_ones) {
    start_runtime(4);
    gears_gear *gears[GEAR_COUNT];
    make_counters(gears);
    gears_graph *graph = record_all_pairs(gears);
    for (int round = 0; round < 30; round++) {
        REQUIRE_OK(gears_replay(scope, graph));
        REQUIRE_OK(gears_replay(scope, graph));
        increment_all_pairs(scope, gears);
    }
    require_rounds_of_pairs(gears, 90);
    finish_runtime();
}

GEARS_CODE(replay_as_children, gears_graph *, graph) {
    REQUIRE_OK(gears_replay(gears_scope_of(ctx), *graph));
    return gears_exit(ctx);
}

TEST(a_task_replays_commuting_updates_on_the_gears_that_it_has_taken) {
    start_runtime(4);
    gears_gear *gears[GEAR_COUNT];
    make_counters(gears);
    gears_graph *graph = record_all_pairs(gears);
    gears_access all[GEAR_COUNT];
    for (size_t index = 0; index < GEAR_COUNT; index++) {
        all[index] = gears_commute(gears[index]);
    }
    for (int round = 0; round < 20; round++) {
        SUBMIT(.code = &replay_as_children, .arguments = &graph, .accesses = all,
               .access_count = GEAR_COUNT);
        increment_all_pairs(scope, gears);
    }
    require_rounds_of_pairs(gears, 40);
    finish_runtime();
}

TEST(a_later_recorded_update_passes_a_blocked_one_but_not_a_plain_update) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_gear *input = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &hold_until_promised, GEARS_USES(gears_update(input)));
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_commute(number), gears_read(input)));
    RECORD(recorder, DIGIT(2), GEARS_USES(gears_commute(number)));
    RECORD(recorder, DIGIT(3), GEARS_USES(gears_update(number)));
    RECORD(recorder, DIGIT(4), GEARS_USES(gears_commute(number)));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    run_until_stalled();
    keep_number(1, 0);
    ck_assert_int_eq(read_number(number, 0), 2134);
    finish_runtime();
}

TEST(a_failed_recorded_update_poisons_its_gear) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_commute(number)));
    RECORD(recorder, FAILING(1), GEARS_USES(gears_commute(number)));
    RECORD(recorder, DIGIT(2), GEARS_USES(gears_commute(number)));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(number)));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    require_poisoned(number, "error 1");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}
