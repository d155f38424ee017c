/* Reductions that go wrong: failure, cancellation, and misuse that is refused with its cause. */
#include "support/tasks.h"

#define ADDS_TO(gear) gears_reduce(gear, GEARS_SUM(int64_t))

#define REQUIRE_REFUSED(status, words, ...)                                                        \
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){.code = &count_run, GEARS_USES(__VA_ARGS__)}), \
                  status, words)

static gears_gear *make_total(void) {
    gears_gear *total = NULL;
    gears_data *data = gears_named("total", GEARS_VECTOR(int64_t, &(int64_t){0}, 1));
    REQUIRE_OK(gears_create(scope, data, &total));
    return total;
}

static void add_ones(gears_scope *to, gears_gear *total, int count) {
    gears_task task = {.code = &set_number, .arguments = &(int64_t){1}, GEARS_USES(ADDS_TO(total))};
    for (int index = 0; index < count; index++) {
        REQUIRE_OK(gears_submit(to, &task));
    }
}

/* ---- Waits that end early. */

static void double_and_add(void *into, const void *from, size_t count, void *user) {
    (void)user;
    for (size_t index = 0; index < count; index++) {
        ((int64_t *)into)[index] = 2 * ((int64_t *)into)[index] + ((const int64_t *)from)[index];
    }
}

/* The operator is not associative, so the result shows the tree: 2 0 + (2 (2 1 + 1) + (2 1 + 1)).
 */
TEST(a_wait_for_a_busy_scope_does_not_end_its_reduction) {
    const gears_operator op = {
        .size = sizeof(int64_t), .identity = &(int64_t){0}, .combine = double_and_add};
    start_runtime(2);
    gears_gear *total = make_total();
    SUBMIT(.code = &wait_at_gate);
    for (int index = 0; index < 4; index++) {
        SUBMIT(.code = &set_number, .arguments = &(int64_t){1},
               GEARS_USES(gears_reduce(total, &op)));
        REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, NULL);
    }
    gate = 1;
    ck_assert_int_eq(read_number(total, 0), 9);
    finish_runtime();
}

/* ---- Failure. */

TEST_EACH(a_failed_contribution_poisons_the_gear_wherever_it_comes, 4) {
    int before = ((int[]){0, 15, 16, 40})[_i];
    start_runtime(2);
    gears_gear *total = make_total();
    add_ones(scope, total, before);
    SUBMIT(FAILING(1), GEARS_USES(ADDS_TO(total)));
    add_ones(scope, total, 40 - before);
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(total)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    require_poisoned(total, "error 1");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

TEST(the_poison_is_that_of_the_earliest_contribution_not_the_first_to_fail) {
    start_runtime(1);
    gears_gear *total = make_total();
    SUBMIT(FAILING(1), GEARS_USES(ADDS_TO(total), gears_needs(1)));
    SUBMIT(FAILING(2), GEARS_USES(ADDS_TO(total)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, NULL);
    keep_number(1, 0);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    require_poisoned(total, "error 1");
    finish_runtime();
}

TEST(a_skipped_contribution_poisons_each_gear_that_it_reduces_into) {
    start_runtime(2);
    gears_gear *input = make_number(0);
    gears_gear *totals[2] = {make_total(), make_total()};
    SUBMIT(FAILING(1), GEARS_USES(gears_write(input)));
    SUBMIT(.code = &count_run,
           GEARS_USES(gears_read(input), ADDS_TO(totals[0]), ADDS_TO(totals[1])));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    require_poisoned(totals[0], "error 1");
    require_poisoned(totals[1], "error 1");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

TEST(a_reduction_keeps_earlier_poison_and_a_write_clears_it) {
    start_runtime(2);
    gears_gear *total = make_total();
    SUBMIT(FAILING(1), GEARS_USES(gears_update(total)));
    add_ones(scope, total, 3);
    require_poisoned(total, "error 1");
    SUBMIT(FAILING(2), GEARS_USES(ADDS_TO(total)));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){10}, GEARS_USES(gears_write(total)));
    add_ones(scope, total, 3);
    ck_assert_int_eq(read_number(total, 0), 13);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    finish_runtime();
}

GEARS_CODE(fail_at_index_40, gears_range, range) {
    bool has_it = range->begin <= 40 && 40 < range->end;
    return has_it ? gears_fail(ctx, "index 40") : gears_exit(ctx);
}

/* Accumulators of up to a cache line take another path than larger ones. */
TEST_EACH(a_failed_piece_of_a_loop_poisons_the_gear, 2) {
    start_runtime(3);
    gears_gear *totals = make_vector(_i ? 100 : 1);
    SUBMIT(.code = &fail_at_index_40, .flags = GEARS_LOOP, .arguments = &(gears_range){0, 100, 3},
           GEARS_USES(ADDS_TO(totals)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "index 40");
    require_poisoned(totals, "index 40");
    finish_runtime();
}

GEARS_CODE(have_a_child_fail, gears_no_frame, frame) {
    gears_gear *total = gears_slot_gear(ctx, 0);
    add_ones(gears_scope_of(ctx), total, 5);
    SUBMIT_CHILD(FAILING(1), GEARS_USES(ADDS_TO(total)));
    return gears_join(ctx, &count_run);
}

TEST_EACH(a_failed_contribution_of_a_child_fails_the_parent, 2) {
    start_runtime(2);
    gears_gear *total = make_total();
    SUBMIT(.code = &have_a_child_fail, GEARS_USES(_i ? ADDS_TO(total) : gears_update(total)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    require_poisoned(total, "error 1");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

/* The reduction ends inside the graph, or after it. */
TEST_EACH(a_failed_contribution_of_a_replay_poisons_the_gear, 2) {
    start_runtime(2);
    gears_gear *total = make_total();
    gears_scope *recorder = begin_recording();
    add_ones(recorder, total, 5);
    RECORD(recorder, FAILING(1), GEARS_USES(ADDS_TO(total)));
    if (_i) {
        RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(total)));
    }
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    require_poisoned(total, "error 1");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

/* ---- Cancellation. */

TEST(a_cancelled_contribution_poisons_the_gear) {
    start_runtime(2);
    gears_gear *total = make_total();
    add_ones(scope, total, 20);
    SUBMIT(.code = &count_run, GEARS_USES(ADDS_TO(total), gears_needs(1)));
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    require_poisoned(total, "cancelled");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

TEST(a_cancelled_replay_poisons_the_gear_that_it_reduces_into) {
    start_runtime(2);
    gears_gear *total = make_total();
    gears_scope *recorder = begin_recording();
    add_ones(recorder, total, 20);
    gears_graph *graph = end_recording(recorder);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    require_poisoned(total, "cancelled");
    finish_runtime();
}

TEST(destroying_the_runtime_frees_a_reduction_that_has_not_ended) {
    start_runtime(2);
    gears_gear *total = make_total();
    SUBMIT(.code = &count_run, GEARS_USES(ADDS_TO(total), gears_needs(1)));
    add_ones(scope, total, 300);
    stop_runtime();
    ck_assert_int_eq(runs, 0);
}

/* ---- Misuse. */

TEST(two_operators_at_once_are_refused) {
    start_runtime(1);
    gears_gear *total = make_total();
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "two operators at once, 'sum' and 'max'", ADDS_TO(total),
                    gears_reduce(total, GEARS_MAX(int64_t)));
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}

TEST_EACH(a_task_that_reduces_into_a_gear_may_not_use_it_otherwise, 4) {
    unsigned mode = ((unsigned[]){GEARS_READ, GEARS_WRITE, GEARS_UPDATE, GEARS_COMMUTE})[_i];
    const char *cause = "and also uses it in another way";
    start_runtime(1);
    gears_gear *whole = make_vector(2);
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, cause, ADDS_TO(whole), gears_use(whole, mode));
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, cause, gears_use(whole, mode), ADDS_TO(whole));
    gears_gear *slices[2];
    REQUIRE_OK(gears_split(scope, whole, 2, slices));
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, cause, ADDS_TO(whole), gears_use(slices[1], mode));
    SUBMIT(.code = &count_run, GEARS_USES(ADDS_TO(slices[0]), gears_use(slices[1], mode)));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_refused_contribution_leaves_the_reduction_unharmed) {
    start_runtime(2);
    gears_gear *total = make_total();
    add_ones(scope, total, 3);
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "total", ADDS_TO(total), gears_read(total));
    add_ones(scope, total, 3);
    ck_assert_int_eq(read_number(total, 0), 6);
    finish_runtime();
}

TEST(an_operator_that_is_not_built_in_is_refused) {
    start_runtime(1);
    gears_gear *total = make_total();
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "is NULL; those that are built in are for numbers of 32",
                    gears_reduce(total, GEARS_SUM(int16_t)));
    finish_runtime();
}

TEST(an_incomplete_operator_is_refused) {
    start_runtime(1);
    gears_gear *total = make_total();
    gears_operator sum = *GEARS_SUM(int64_t);
    gears_operator broken[] = {sum, sum, sum, sum, sum};
    broken[0].size = 0;
    broken[1].identity = NULL;
    broken[2].combine = NULL;
    broken[3].reserved[0] = &sum;
    broken[4].reserved[1] = &sum;
    for (size_t index = 0; index < sizeof broken / sizeof *broken; index++) {
        REQUIRE_REFUSED(GEARS_ERROR_INVALID, "operator 'sum' needs a size, an identity, a function",
                        gears_reduce(total, &broken[index]));
    }
    finish_runtime();
}

TEST(an_element_must_be_a_whole_number_of_values) {
    start_runtime(1);
    int32_t values[3] = {0};
    gears_gear *vector = NULL;
    gears_gear *triple = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int32_t, values, 2), &vector));
    REQUIRE_OK(gears_create(scope, GEARS_VALUE(int32_t[3], values), &triple));
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "of 4 bytes, and operator 'sum' is for values of 8",
                    ADDS_TO(vector));
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "has elements of 12 bytes", ADDS_TO(triple));
    finish_runtime();
}

TEST(only_an_array_or_a_struct_named_by_its_handle_is_reduced_into) {
    start_runtime(1);
    gears_gear *time = NULL;
    REQUIRE_OK(gears_create(scope, &(gears_data){.kind = GEARS_TIME}, &time));
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "is no array or struct", ADDS_TO(time));
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "NULL gear", ADDS_TO(NULL));
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "has a handle", gears_use_key(1, GEARS_REDUCE));
    finish_runtime();
}

TEST(a_gear_with_no_contents_is_not_reduced_into) {
    start_runtime(1);
    gears_gear *blank = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 1), &blank));
    REQUIRE_REFUSED(GEARS_ERROR_INVALID, "has no contents", ADDS_TO(blank));
    finish_runtime();
}

TEST(a_replay_cannot_reduce_into_a_part_with_no_contents) {
    start_runtime(2);
    gears_gear *whole = NULL;
    gears_gear *halves[2];
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 2), &whole));
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &set_number, .arguments = &(int64_t){1},
           GEARS_USES(gears_write(halves[0])));
    RECORD(recorder, DIGIT(1), GEARS_USES(ADDS_TO(whole)));
    gears_graph *graph = end_recording(recorder);
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "no contents");
    SUBMIT(.code = &set_number, .arguments = &(int64_t){5}, GEARS_USES(gears_write(halves[1])));
    REQUIRE_OK(gears_replay(scope, graph));
    ck_assert_int_eq(read_number(halves[1], 0), 6);
    finish_runtime();
}

TEST_EACH(a_graph_that_only_reduces_is_refused_once_its_parts_have_changed, 2) {
    start_runtime(2);
    gears_gear *whole = make_vector(4);
    gears_gear *halves[2];
    gears_gear *quarters[2];
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    gears_scope *recorder = begin_recording();
    for (size_t half = 0; half < 2; half++) {
        gears_gear *view = NULL;
        REQUIRE_OK(gears_view(scope, whole, &(gears_region){0, 2 * half, 1, 1}, &view));
        RECORD(recorder, DIGIT(7), GEARS_USES(ADDS_TO(view)));
    }
    gears_graph *graph = end_recording(recorder);
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(_i == 0 ? gears_unsplit(scope, whole) : gears_split(scope, halves[1], 2, quarters));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "split since it was recorded");
    for (size_t index = 0; index < 4; index++) {
        ck_assert_int_eq(read_number(whole, index), (int64_t)index + (index % 2 == 0 ? 7 : 0));
    }
    finish_runtime();
}

TEST(an_acquire_cannot_reduce) {
    start_runtime(1);
    gears_gear *total = make_total();
    REQUIRE_ERROR(gears_acquire(scope, ADDS_TO(total), GEARS_FOREVER, NULL), GEARS_ERROR_INVALID,
                  "has no accumulator");
    finish_runtime();
}

TEST(a_task_has_at_most_32_accumulators_and_scratch_slots) {
    const char *cause = "at most 32 accumulators and scratch slots";
    start_runtime(1);
    gears_access accesses[33];
    for (size_t index = 0; index < 33; index++) {
        accesses[index] = ADDS_TO(make_total());
    }
    gears_task task = {.code = &count_run, .accesses = accesses, .access_count = 33};
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_LIMIT, cause);
    accesses[0] = gears_scratch(8);
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_LIMIT, cause);
    accesses[0] = gears_read(make_number(0));
    REQUIRE_OK(gears_submit(scope, &task));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(misuse_spoils_a_recording) {
    start_runtime(1);
    gears_gear *total = make_total();
    gears_scope *recorder = begin_recording();
    gears_task task = {.code = &count_run, GEARS_USES(ADDS_TO(total), gears_read(total))};
    REQUIRE_ERROR(gears_submit(recorder, &task), GEARS_ERROR_INVALID, "in another way");
    gears_graph *graph = NULL;
    REQUIRE_ERROR(gears_record_end(recorder, &graph), GEARS_ERROR_INVALID, "in another way");
    finish_runtime();
}

/* ---- Misuse by a child. */

typedef struct {
    gears_range range; /* for a parent that is a loop */
    gears_access access;
} child_plan;

GEARS_CODE(submit_a_child, child_plan, plan) {
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(plan->access));
    return gears_exit(ctx);
}

static void require_child_refused(uint64_t flags, gears_access parent, gears_access child,
                                  const char *cause) {
    SUBMIT(.code = &submit_a_child, .flags = flags, .arguments = &(child_plan){{0, 4, 1}, child},
           GEARS_USES(parent));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, cause);
    ck_assert_int_eq(runs, 0);
}

TEST(a_child_may_not_reduce_with_another_operator_than_its_parent) {
    start_runtime(2);
    gears_gear *total = make_total();
    require_child_refused(0, ADDS_TO(total), gears_reduce(total, GEARS_MIN(int64_t)),
                          "two operators at once, 'sum' and 'min'");
    require_poisoned(total, "two operators");
    finish_runtime();
}

TEST_EACH(a_child_of_a_contribution_may_only_contribute, 4) {
    unsigned mode = ((unsigned[]){GEARS_READ, GEARS_WRITE, GEARS_UPDATE, GEARS_COMMUTE})[_i];
    start_runtime(2);
    gears_gear *total = make_total();
    require_child_refused(0, ADDS_TO(total), gears_use(total, mode), "a child can only do that");
    finish_runtime();
}

GEARS_CODE(try_to_view_and_split, gears_no_frame, frame) {
    const char *cause = "the parent reduces into gear";
    gears_gear *total = gears_slot_gear(ctx, 0);
    gears_gear *made = NULL;
    REQUIRE_ERROR(gears_view(gears_scope_of(ctx), total, &(gears_region){0, 0, 1, 1}, &made),
                  GEARS_ERROR_INVALID, cause);
    REQUIRE_ERROR(gears_split(gears_scope_of(ctx), total, 1, &made), GEARS_ERROR_INVALID, cause);
    return gears_goto(ctx, &count_run);
}

TEST(a_contribution_is_told_why_it_cannot_view_or_split_its_gear) {
    start_runtime(2);
    SUBMIT(.code = &try_to_view_and_split, GEARS_USES(ADDS_TO(make_total())));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_child_may_not_reduce_into_what_its_parent_only_reads) {
    start_runtime(2);
    gears_gear *total = make_total();
    require_child_refused(0, gears_read(total), ADDS_TO(total), "only read by the parent");
    ck_assert_int_eq(read_number(total, 0), 0);
    finish_runtime();
}

TEST(a_piece_of_a_loop_may_not_lend_its_accumulator) {
    start_runtime(2);
    gears_gear *total = make_total();
    require_child_refused(GEARS_LOOP, ADDS_TO(total), ADDS_TO(total), "cannot lend");
    finish_runtime();
}
