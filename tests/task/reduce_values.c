/* Reductions: the shapes of what is reduced, and the built-in operators. */
#include "support/tasks.h"

#include <math.h>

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
