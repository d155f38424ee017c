/* Reductions: the tree along which contributions combine, what they wait for, and what ends one. */
#include "support/tasks.h"
#include "support/watch.h"

#include <math.h>

static const size_t worker_counts[] = {1, 2, 5};

/* ---- An operator whose result shows the tree, and a model of that tree. */

enum {
    EARLIER = 77 /* what a gear holds before the reduction */
};

/* Neither associative nor commutative. The identity is 0. */
static int64_t mix(int64_t left, int64_t right) {
    if (left == 0 || right == 0) {
        return left + right;
    }
    uint64_t bits = ((uint64_t)left * 1000003 + (uint64_t)right) * 0x9e3779b97f4a7c15;
    return (int64_t)((bits ^ bits >> 29) >> 1 | 1);
}

static void mix_each(void *into, const void *from, size_t count, void *user) {
    (void)user;
    for (size_t index = 0; index < count; index++) {
        ((int64_t *)into)[index] = mix(((int64_t *)into)[index], ((const int64_t *)from)[index]);
    }
}

static const gears_operator mixing = {
    .name = "mix", .size = sizeof(int64_t), .identity = &(const int64_t){0}, .combine = mix_each};

/* Combines `count` numbers from `first` on in pairs, then pairs of pairs, and so on. */
static int64_t pairwise(int64_t first, int64_t count) {
    if (count == 1) {
        return first;
    }
    int64_t left = 1;
    while (2 * left < count) {
        left *= 2;
    }
    return mix(pairwise(first, left), pairwise(first + left, count - left));
}

/* Mixes the numbers from `first` to `last` into a gear, with one task for each. */
static void contribute(gears_scope *to, gears_gear *gear, int64_t first, int64_t last) {
    for (int64_t value = first; value <= last; value++) {
        REQUIRE_OK(gears_submit(to, &(gears_task){.code = &set_number,
                                                  .arguments = &value,
                                                  GEARS_USES(gears_reduce(gear, &mixing))}));
    }
}

#define NUMBER(value) .code = &set_number, .arguments = (&(int64_t){value})

/* ---- The tree. */

TEST_EACH(contributions_combine_in_pairs_by_their_order_of_submission, 3) {
    static const int64_t counts[] = {1, 2, 3, 5, 7, 15, 16, 17, 33, 255, 256, 257, 273, 4097};
    start_runtime(worker_counts[_i]);
    for (size_t index = 0; index < sizeof counts / sizeof *counts; index++) {
        gears_gear *total = make_number(EARLIER);
        contribute(scope, total, 1, counts[index]);
        ck_assert_int_eq(read_number(total, 0), mix(EARLIER, pairwise(1, counts[index])));
    }
    finish_runtime();
}

GEARS_CODE(set_and_count, int64_t, value) {
    *numbers_in(ctx, 0) = *value;
    return gears_goto(ctx, &count_run);
}

TEST(the_order_in_which_contributions_run_does_not_change_the_tree) {
    const int count = 37;
    start_runtime(1);
    gears_gear *total = make_number(EARLIER);
    for (int64_t value = 1; value <= count; value++) {
        SUBMIT(.code = &set_and_count, .arguments = &value,
               GEARS_USES(gears_reduce(total, &mixing), gears_needs((uint64_t)value)));
    }
    for (int step = 1; step <= count; step++) {
        keep_number((uint64_t)(step * 11 % count) + 1, 0);
        test_await(&runs, step);
    }
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, pairwise(1, count)));
    finish_runtime();
}

GEARS_CODE(name_the_piece, gears_range, range) {
    for (size_t index = 0; index < gears_slot(ctx, 0)->array.columns; index++) {
        numbers_in(ctx, 0)[index] = (int64_t)(range->begin * 10000 + range->end);
    }
    return gears_exit(ctx);
}

static int64_t by_halves(int64_t begin, int64_t end, int64_t grain) {
    if (end - begin <= grain) {
        return begin * 10000 + end;
    }
    int64_t middle = begin + (end - begin) / 2;
    return mix(by_halves(begin, middle, grain), by_halves(middle, end, grain));
}

/* Accumulators of up to a cache line take another path than larger ones. */
TEST_EACH(the_pieces_of_a_loop_combine_as_its_range_was_halved, 6) {
    static const gears_range ranges[] = {{0, 1, 1},  {0, 64, 1},   {3, 12, 4},
                                         {0, 33, 2}, {5, 1000, 7}, {0, 100, 100}};
    size_t last = _i % 2 ? 19 : 1;
    start_runtime(worker_counts[_i / 2]);
    for (size_t index = 0; index < sizeof ranges / sizeof *ranges; index++) {
        gears_range range = ranges[index];
        gears_gear *totals = make_vector(last + 1);
        SUBMIT(.code = &name_the_piece, .flags = GEARS_LOOP, .arguments = &range,
               GEARS_USES(gears_reduce(totals, &mixing)));
        int64_t tree = by_halves((int64_t)range.begin, (int64_t)range.end, (int64_t)range.grain);
        ck_assert_int_eq(read_number(totals, last), mix((int64_t)last, tree));
    }
    finish_runtime();
}

TEST(a_loop_is_one_contribution_among_those_of_tasks) {
    start_runtime(2);
    gears_gear *total = make_number(EARLIER);
    contribute(scope, total, 1, 1);
    SUBMIT(.code = &name_the_piece, .flags = GEARS_LOOP, .arguments = &(gears_range){0, 9, 2},
           GEARS_USES(gears_reduce(total, &mixing)));
    contribute(scope, total, 3, 4);
    int64_t tree = mix(mix(1, by_halves(0, 9, 2)), mix(3, 4));
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, tree));
    finish_runtime();
}

TEST(an_empty_loop_contributes_nothing) {
    start_runtime(2);
    gears_gear *total = make_number(EARLIER);
    SUBMIT(.code = &name_the_piece, .flags = GEARS_LOOP, .arguments = &(gears_range){4, 4, 0},
           GEARS_USES(gears_reduce(total, &mixing)));
    ck_assert_int_eq(read_number(total, 0), EARLIER);
    finish_runtime();
}

TEST_EACH(one_reduction_spans_replays_and_submitted_tasks, 3) {
    start_runtime(worker_counts[_i]);
    gears_gear *submitted = make_number(EARLIER);
    gears_gear *replayed = make_number(EARLIER);
    gears_scope *recorder = begin_recording();
    contribute(recorder, replayed, 1, 7);
    gears_graph *graph = end_recording(recorder);
    for (int round = 0; round < 40; round++) {
        contribute(scope, submitted, 1, 7);
        REQUIRE_OK(gears_replay(scope, graph));
        contribute(scope, submitted, 8, 7 + round % 3);
        contribute(scope, replayed, 8, 7 + round % 3);
    }
    ck_assert_int_eq(read_number(replayed, 0), read_number(submitted, 0));
    finish_runtime();
}

TEST_EACH(a_recorded_access_ends_a_reduction_that_began_before_the_replay, 3) {
    start_runtime(worker_counts[_i]);
    gears_gear *total = make_number(EARLIER);
    gears_scope *recorder = begin_recording();
    contribute(recorder, total, 4, 6);
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(total)));
    contribute(recorder, total, 1, 3);
    gears_graph *graph = end_recording(recorder);
    contribute(scope, total, 1, 3);
    int64_t expected = EARLIER;
    for (int round = 0; round < 5; round++) {
        REQUIRE_OK(gears_replay(scope, graph));
        expected = mix(expected, pairwise(1, 6));
    }
    ck_assert_int_eq(read_number(total, 0), mix(expected, pairwise(1, 3)));
    finish_runtime();
}

/* ---- Floating-point bits. */

/* The terms differ so much in size that almost any other order rounds differently. */
GEARS_CODE(add_terms, gears_range, range) {
    double *sum = gears_slot(ctx, 0)->array.pointer;
    for (size_t index = range->begin; index < range->end; index++) {
        *sum += (index % 2 ? -1.0 : 1.0) * (double)(1U << index * 7 % 31) / (double)(index + 3);
    }
    return gears_exit(ctx);
}

static void add_by_tasks(gears_scope *to, gears_access sum) {
    for (size_t index = 0; index < 300; index++) {
        gears_range range = {3 * index, 3 * index + 3, 0};
        gears_task task = {.code = &add_terms, .arguments = &range, GEARS_USES(sum)};
        REQUIRE_OK(gears_submit(to, &task));
    }
}

static void add_by_a_loop(gears_scope *to, gears_access sum) {
    REQUIRE_OK(gears_submit(to, &(gears_task){.code = &add_terms,
                                              .flags = GEARS_LOOP,
                                              .arguments = &(gears_range){0, 50001, 0},
                                              GEARS_USES(sum)}));
}

static uint64_t bits_of_sum(void (*add)(gears_scope *, gears_access), size_t workers,
                            bool is_replayed) {
    start_runtime(workers);
    double value = 0.1;
    gears_gear *sum = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(double, &value, 1), NULL, NULL, &sum));
    gears_scope *recorder = begin_recording();
    add(recorder, gears_reduce(sum, GEARS_SUM(double)));
    gears_graph *graph = end_recording(recorder);
    for (int round = 0; round < 3; round++) {
        if (is_replayed) {
            REQUIRE_OK(gears_replay(scope, graph));
        } else {
            add(scope, gears_reduce(sum, GEARS_SUM(double)));
        }
    }
    finish_runtime();
    REQUIRE(fabs(value) > 1);
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TEST_EACH(a_sum_has_the_same_bits_on_any_number_of_workers_replayed_or_not, 2) {
    void (*add)(gears_scope *, gears_access) = _i ? add_by_a_loop : add_by_tasks;
    uint64_t expected = bits_of_sum(add, 1, false);
    for (size_t index = 0; index < 3; index++) {
        ck_assert_uint_eq(bits_of_sum(add, worker_counts[index], false), expected);
        ck_assert_uint_eq(bits_of_sum(add, worker_counts[index], true), expected);
    }
}

/* ---- Shapes. */

typedef struct {
    int64_t low;
    int64_t high;
} interval;

static void widen(void *into, const void *from, size_t count, void *calls) {
    interval *wide = into;
    const interval *other = from;
    for (size_t index = 0; index < count; index++) {
        wide[index].low = other[index].low < wide[index].low ? other[index].low : wide[index].low;
        wide[index].high =
            other[index].high > wide[index].high ? other[index].high : wide[index].high;
    }
    atomic_fetch_add((atomic_int *)calls, 1);
}

GEARS_CODE(cover, int64_t, point) {
    gears_data *data = gears_slot(ctx, 0);
    REQUIRE(data->kind == GEARS_STRUCT && data->user.size == sizeof(interval));
    interval *own = data->user.pointer;
    REQUIRE(own->low == INT64_MAX && own->high == INT64_MIN);
    *own = (interval){*point, *point};
    return gears_exit(ctx);
}

TEST(a_struct_is_reduced_with_the_users_operator) {
    atomic_int calls = 0;
    gears_operator hull = {.size = sizeof(interval),
                           .identity = &(interval){INT64_MAX, INT64_MIN},
                           .combine = widen,
                           .user = &calls};
    start_runtime(2);
    interval bounds = {-50, 0};
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VALUE(interval, &bounds), NULL, NULL, &gear));
    for (int64_t point = -10; point <= 10; point++) {
        SUBMIT(.code = &cover, .arguments = &point, GEARS_USES(gears_reduce(gear, &hull)));
    }
    finish_runtime();
    REQUIRE(bounds.low == -50 && bounds.high == 10 && calls > 0);
}

/* Gives each value of the accumulator its rank, from 1. */
GEARS_CODE(number_the_values, gears_no_frame, frame) {
    gears_array array = gears_slot(ctx, 0)->array;
    REQUIRE(array.stride == array.columns);
    size_t count = array.rows * array.columns * array.element_size / sizeof(int64_t);
    for (size_t index = 0; index < count; index++) {
        REQUIRE(numbers_in(ctx, 0)[index] == 0);
        numbers_in(ctx, 0)[index] = (int64_t)index + 1;
    }
    return gears_exit(ctx);
}

static void add_ranks_ten_times(gears_gear *gear) {
    for (int round = 0; round < 10; round++) {
        SUBMIT(.code = &number_the_values, GEARS_USES(gears_reduce(gear, GEARS_SUM(int64_t))));
    }
}

TEST(each_element_of_a_vector_is_reduced) {
    start_runtime(2);
    gears_gear *vector = make_vector(1001);
    add_ranks_ten_times(vector);
    for (size_t index = 0; index < 1001; index++) {
        REQUIRE(read_number(vector, index) == 11 * (int64_t)index + 10);
    }
    finish_runtime();
}

TEST(an_element_may_be_several_values) {
    start_runtime(2);
    interval pairs[2] = {{1, 1}, {1, 1}};
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(interval, pairs, 2), NULL, NULL, &gear));
    add_ranks_ten_times(gear);
    finish_runtime();
    REQUIRE(memcmp(pairs, (interval[]){{11, 21}, {31, 41}}, sizeof pairs) == 0);
}

TEST_EACH(the_gaps_of_a_matrix_a_tile_or_a_view_are_left_alone, 3) {
    start_runtime(2);
    int64_t values[2][4] = {{1, 1, 1, 1}, {1, 1, 1, 1}};
    gears_data *data = GEARS_MATRIX(int64_t, values, 2, _i == 0 ? 2 : 4);
    data->array.stride = 4;
    gears_gear *targets[2];
    REQUIRE_OK(gears_borrow(scope, data, NULL, NULL, &targets[0]));
    if (_i == 1) {
        REQUIRE_OK(gears_tile(scope, targets[0], 1, 2, targets));
    } else if (_i == 2) {
        REQUIRE_OK(gears_view(scope, targets[0], &(gears_region){0, 0, 2, 2}, &targets[0]));
    }
    add_ranks_ten_times(targets[0]);
    finish_runtime();
    int64_t expected[2][4] = {{11, 21, 1, 1}, {31, 41, 1, 1}};
    REQUIRE(memcmp(values, expected, sizeof values) == 0);
}

/* ---- The built-in operators. */

/* Its frame is one value of the accumulator's type. */
GEARS_CODE(copy_value, int64_t, value) {
    gears_struct own = gears_slot(ctx, 0)->user;
    memcpy(own.pointer, value, own.size);
    return gears_exit(ctx);
}

/* Reduces the other values into the first, and one untouched accumulator as well. */
static void *reduce_into_first(const gears_operator *op, void *values, size_t size, size_t count) {
    gears_gear *gear = NULL;
    gears_data data = {.kind = GEARS_STRUCT, .user = {values, size}};
    REQUIRE_OK(gears_borrow(scope, &data, NULL, NULL, &gear));
    for (size_t index = 1; index < count; index++) {
        SUBMIT(.code = &copy_value, .arguments = (char *)values + index * size,
               .argument_size = size, GEARS_USES(gears_reduce(gear, op)));
    }
    SUBMIT(.code = &count_run, GEARS_USES(gears_reduce(gear, op)));
    REQUIRE_OK(gears_destroy(scope, gear));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    return values;
}

#define REDUCED(operation, type, a, b, c)                                                          \
    (*(type *)reduce_into_first(operation(type), (type[]){a, b, c}, sizeof(type), 3))

TEST(integer_sums_wrap) {
    start_runtime(2);
    REQUIRE(REDUCED(GEARS_SUM, int32_t, INT32_MAX, -2, 3) == INT32_MIN);
    REQUIRE(REDUCED(GEARS_SUM, int64_t, INT64_MAX, -2, 3) == INT64_MIN);
    REQUIRE(REDUCED(GEARS_SUM, uint32_t, UINT32_MAX, 2, 3) == 4);
    REQUIRE(REDUCED(GEARS_SUM, uint64_t, UINT64_MAX, 2, 3) == 4);
    finish_runtime();
}

TEST(integer_extremes_respect_the_sign) {
    start_runtime(2);
    REQUIRE(REDUCED(GEARS_MIN, int32_t, 1, -2, 3) == -2);
    REQUIRE(REDUCED(GEARS_MAX, int32_t, 1, -2, 3) == 3);
    REQUIRE(REDUCED(GEARS_MIN, int64_t, 1, INT64_MIN, 3) == INT64_MIN);
    REQUIRE(REDUCED(GEARS_MAX, int64_t, 1, INT64_MIN, 3) == 3);
    REQUIRE(REDUCED(GEARS_MIN, uint32_t, 5, UINT32_MAX, 3) == 3);
    REQUIRE(REDUCED(GEARS_MAX, uint32_t, 5, UINT32_MAX, 3) == UINT32_MAX);
    REQUIRE(REDUCED(GEARS_MIN, uint64_t, 5, UINT64_MAX, 3) == 3);
    REQUIRE(REDUCED(GEARS_MAX, uint64_t, 5, UINT64_MAX, 3) == UINT64_MAX);
    finish_runtime();
}

TEST(floats_and_doubles_have_a_sum_a_minimum_and_a_maximum) {
    start_runtime(2);
    REQUIRE(REDUCED(GEARS_SUM, float, 0.5F, -2, 3) == 1.5F);
    REQUIRE(REDUCED(GEARS_MIN, float, 0.5F, -2, -3) == -3);
    REQUIRE(REDUCED(GEARS_MAX, float, 0.5F, -2, 3) == 3);
    REQUIRE(REDUCED(GEARS_SUM, double, 0.5, -2, 3) == 1.5);
    REQUIRE(REDUCED(GEARS_MIN, double, 0.5, -2, -3) == -3);
    REQUIRE(REDUCED(GEARS_MAX, double, 0.5, -2, 3) == 3);
    finish_runtime();
}

#define KEEPS(operation, type, value) (REDUCED(operation, type, value, value, value) == (value))

TEST(the_identity_of_an_extreme_changes_no_value) {
    start_runtime(2);
    REQUIRE(KEEPS(GEARS_MIN, int32_t, INT32_MAX) && KEEPS(GEARS_MAX, int32_t, INT32_MIN));
    REQUIRE(KEEPS(GEARS_MIN, int64_t, INT64_MAX) && KEEPS(GEARS_MAX, int64_t, INT64_MIN));
    REQUIRE(KEEPS(GEARS_MIN, uint32_t, UINT32_MAX) && KEEPS(GEARS_MAX, uint32_t, 0));
    REQUIRE(KEEPS(GEARS_MIN, uint64_t, UINT64_MAX) && KEEPS(GEARS_MAX, uint64_t, 0));
    REQUIRE(KEEPS(GEARS_MIN, float, INFINITY) && KEEPS(GEARS_MAX, float, -INFINITY));
    REQUIRE(KEEPS(GEARS_MIN, double, HUGE_VAL) && KEEPS(GEARS_MAX, double, -HUGE_VAL));
    finish_runtime();
}

TEST_EACH(an_extreme_is_nan_if_any_value_is, 3) {
    start_runtime(2);
    float floats[3] = {1, 2, 3};
    double doubles[3] = {1, 2, 3};
    floats[_i] = NAN;
    doubles[_i] = (double)NAN;
    float float_results[] = {REDUCED(GEARS_MIN, float, floats[0], floats[1], floats[2]),
                             REDUCED(GEARS_MAX, float, floats[0], floats[1], floats[2])};
    double double_results[] = {REDUCED(GEARS_MIN, double, doubles[0], doubles[1], doubles[2]),
                               REDUCED(GEARS_MAX, double, doubles[0], doubles[1], doubles[2])};
    REQUIRE(isnan(float_results[0]) && isnan(float_results[1]));
    REQUIRE(isnan(double_results[0]) && isnan(double_results[1]));
    finish_runtime();
}

TEST(no_other_operator_is_built_in) {
    REQUIRE(gears_builtin_operator("max", 'u', 4) == GEARS_MAX(uint32_t));
    REQUIRE(!GEARS_SUM(char) && !GEARS_MIN(int16_t));
    REQUIRE(!gears_builtin_operator("product", 'f', 8) && !gears_builtin_operator(NULL, 'f', 8));
    REQUIRE(!gears_builtin_operator("sum", 'x', 8) && !gears_builtin_operator("sum", '\0', 8));
    REQUIRE(!gears_builtin_operator("sum", 'f', 16) && !gears_builtin_operator("sum", 'i', 0));
}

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

TEST(an_access_to_a_part_ends_a_reduction_into_the_whole) {
    start_runtime(2);
    gears_gear *whole = make_vector(2);
    gears_gear *slices[2];
    REQUIRE_OK(gears_split(scope, whole, 2, slices));
    add_ranks_ten_times(whole);
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(slices[1])));
    add_ranks_ten_times(slices[0]);
    REQUIRE(read_number(whole, 0) == 20 && read_number(whole, 1) == 213);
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

/* ---- Memory. */

/* The bound leaves room for caches, but not for one block kept for each 16 contributions. */
TEST(memory_follows_the_pending_contributions_even_behind_a_slow_one) {
    enum {
        WINDOW = 100,
        COUNT = 30000
    };
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = WINDOW});
    gears_gear *total = make_number(EARLIER);
    long before = watch_live_blocks();
    SUBMIT(NUMBER(1), GEARS_USES(gears_reduce(total, &mixing), gears_needs(1)));
    for (int64_t value = 2; value <= COUNT; value++) {
        contribute(scope, total, value, value);
        REQUIRE(watch_live_blocks() - before < 10L * WINDOW);
    }
    keep_number(1, 0);
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, pairwise(1, COUNT)));
    finish_runtime();
}
