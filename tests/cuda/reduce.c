/* <gears/reduce.cuh> against plain loops. A long double holds every value of every type exactly,
 * and the values are whole numbers whose sums are exact in any order. */
#include "gpu.h"

#include <math.h>

#ifdef WITH_NVRTC
#include "reduce_by_nvrtc.h"

/* Each test compiles for itself: NVRTC starts the driver, after which no test could be forked. */
static const char *kernels(void) {
    static const char *ptx;
    ptx = ptx ? ptx : compile_reduce_kernels();
    REQUIRE(ptx);
    return ptx;
}
#else
extern const char reduce_ptx[];

static const char *kernels(void) {
    return reduce_ptx;
}
#endif

enum {
    MAX_LENGTH = 20000,
    BLOCKS = 6
};

typedef struct {
    const char *kernel;
    size_t size;
    bool is_signed;
    bool is_real;
    long double least; /* the results for no values */
    long double most;
} value_type;

static const value_type types[] = {{"reduce_int32_t", 4, true, false, INT32_MIN, INT32_MAX},
                                   {"reduce_uint32_t", 4, false, false, 0, UINT32_MAX},
                                   {"reduce_int64_t", 8, true, false, INT64_MIN, INT64_MAX},
                                   {"reduce_uint64_t", 8, false, false, 0, UINT64_MAX},
                                   {"reduce_float", 4, true, true, -INFINITY, INFINITY},
                                   {"reduce_double", 8, true, true, -INFINITY, INFINITY}};

static long double get(const value_type *type, const void *values, size_t index) {
    if (type->is_real) {
        return type->size == 4 ? ((const float *)values)[index] : ((const double *)values)[index];
    }
    if (type->is_signed) {
        return type->size == 4 ? ((const int32_t *)values)[index]
                               : ((const int64_t *)values)[index];
    }
    return type->size == 4 ? ((const uint32_t *)values)[index] : ((const uint64_t *)values)[index];
}

/* Integers get high bits, so that their sums wrap and a wrong sign shows. */
static void put(const value_type *type, void *values, size_t index, double number) {
    if (type->is_real && type->size == 4) {
        ((float *)values)[index] = (float)number;
    } else if (type->is_real) {
        ((double *)values)[index] = number;
    } else if (type->size == 4) {
        ((int32_t *)values)[index] = (int32_t)number * (1 << 22);
    } else {
        ((int64_t *)values)[index] = (int64_t)number * (1L << 54);
    }
}

typedef struct {
    long double minimum;
    long double maximum;
    long double sum;
    uint64_t index;
} reductions;

static void add(const value_type *type, reductions *total, reductions more) {
    bool is_alike =
        more.minimum == total->minimum || (isnan(more.minimum) && isnan(total->minimum));
    if (is_alike ? more.index < total->index
                 : isnan(more.minimum) || more.minimum < total->minimum) {
        total->minimum = more.minimum;
        total->index = more.index;
    }
    total->maximum =
        isnan(more.maximum) || more.maximum > total->maximum ? more.maximum : total->maximum;
    total->sum += more.sum;
    long double range = type->most - type->least + 1;
    total->sum -= total->sum > type->most ? range : 0;
    total->sum += total->sum < type->least ? range : 0;
}

static bool is_same(long double a, long double b) {
    return a == b || (isnan(a) && isnan(b));
}

static reductions result_at(const value_type *type, const char *results, size_t index) {
    const char *result = results + index * (4 * type->size + sizeof(uint64_t));
    reductions found = {get(type, result, 0), get(type, result, 1), get(type, result, 2), 0};
    memcpy(&found.index, result + 4 * type->size, sizeof found.index);
    REQUIRE(is_same(get(type, result, 3), found.minimum));
    return found;
}

static void require_same(reductions a, reductions b) {
    REQUIRE(is_same(a.minimum, b.minimum) && is_same(a.maximum, b.maximum));
    REQUIRE(is_same(a.sum, b.sum) && a.index == b.index);
}

typedef struct {
    size_t start;
    size_t length;
} index_range;

static void launch(const value_type *type, const uint32_t *block, index_range part, void *values,
                   void *results) {
    static const gears_cuda_parameter parameters[] = {{GEARS_CUDA_POINTER, 0, 0},
                                                      {GEARS_CUDA_POINTER, 1, 0},
                                                      GEARS_CUDA_MEMBER(index_range, start),
                                                      GEARS_CUDA_MEMBER(index_range, length)};
    static gears_cuda_task kernel;
    static gears_code code = {.frame_size = sizeof(index_range), .cuda = &kernel};
    kernel = (gears_cuda_task){type->kernel,
                               kernels(),
                               .parameters = parameters,
                               .parameter_count = 4,
                               .grid = {BLOCKS / 2, 2},
                               .block = {block[0], block[1], block[2]}};
    gears_gear *in = NULL;
    gears_gear *out = NULL;
    REQUIRE_OK(gears_borrow(scope,
                            GEARS_VECTOR(char, values, (part.start + part.length) * type->size),
                            NULL, NULL, &in));
    REQUIRE_OK(
        gears_borrow(scope, GEARS_VECTOR(int64_t, results, 5L * (BLOCKS + 1)), NULL, NULL, &out));
    SUBMIT(.code = &code, .arguments = &part, .on = GEARS_CUDA,
           GEARS_USES(gears_write(out), gears_read(in)));
    REQUIRE_OK(gears_destroy(scope, in));
    REQUIRE_OK(gears_destroy(scope, out));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
}

static void compare(const value_type *type, const uint32_t *block, size_t length, uint64_t *seed) {
    static int64_t values[MAX_LENGTH + 4];
    static int64_t results[5 * (BLOCKS + 1)];
    index_range part = {test_random(seed, 4), length};
    bool has_nans = type->is_real && test_random(seed, 3) == 0;
    const reductions nothing = {type->most, type->least, 0, SIZE_MAX};
    reductions expected = nothing;
    for (size_t index = 0; index < length; index++) {
        bool is_nan = has_nans && test_random(seed, length) < 2;
        put(type, values, part.start + index, is_nan ? NAN : (double)test_random(seed, 1000) - 500);
        long double value = get(type, values, part.start + index);
        add(type, &expected, (reductions){value, value, value, index});
    }
    launch(type, block, part, values, results);
    require_same(result_at(type, (char *)results, 0), expected);
    reductions of_shares = nothing;
    for (size_t share = 1; share <= BLOCKS; share++) {
        add(type, &of_shares, result_at(type, (char *)results, share));
    }
    require_same(of_shares, expected);
}

TEST_EACH(every_type_block_and_length_agrees_with_a_plain_loop, 6) {
    const uint32_t blocks[][3] = {{1, 1, 1}, {31, 1, 1},   {32, 1, 1}, {33, 1, 1},
                                  {7, 5, 3}, {1000, 1, 1}, {32, 32, 1}};
    const size_t lengths[] = {0, 1, 2, 5, 32, 33, 1023, 4097, MAX_LENGTH};
    uint64_t seed = (uint64_t)_i;
    start_runtime(1);
    for (size_t block = 0; block < sizeof blocks / sizeof blocks[0]; block++) {
        for (size_t length = 0; length < sizeof lengths / sizeof lengths[0]; length++) {
            compare(&types[_i], blocks[block], lengths[length], &seed);
        }
    }
    stop_runtime();
}

TEST(a_second_kernel_keeps_the_indices_of_the_first) {
    typedef struct {
        float value;
        size_t index;
    } indexed;
    start_runtime(1);
    gears_gear *index = make_number(0);
    gears_gear *partial = NULL;
    REQUIRE_OK(gears_create(
        scope, GEARS_VECTOR(indexed, ((indexed[]){{2, 5}, {1, 90}, {1, 70}}), 3), &partial));
    gears_cuda_task kernel = {.kernel = "finish_arg_min", .image = kernels()};
    SUBMIT(.code = &launch_and_exit, .arguments = &kernel,
           GEARS_USES(gears_write(index), gears_read(partial)));
    ck_assert_int_eq(read_number(index, 0), 70);
    finish_runtime();
}
