/* Reductions on a GPU. An accumulator of a sum starts at 0, so a task that appends a digit to it
 * contributes that digit. */
#include "statistics.h"

#include <math.h>

static void require_nothing_downloaded(void) {
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_uint_eq(gpu_info(0).downloaded, 0);
}

static gears_access sum_into(gears_gear *gear) {
    return gears_reduce(gear, GEARS_SUM(int64_t));
}

/* ---- The built-in operators. */

enum {
    VALUES = 70, /* of a contribution: three blocks, of which the last is not full */
    CONTRIBUTIONS = 7
};

static bool is_nan(const value_type *type, any_value value) {
    return type->kind == 'f' && (type->size == 4 ? isnan(value.single) : isnan(value.real));
}

GEARS_CODE(contribute_on_cpu, statistics *, f) {
    gears_array values = gears_slot(ctx, OPERATORS)->array;
    for (size_t op = 0; op < OPERATORS; op++) {
        for (size_t index = 0; index < values.columns; index++) {
            (*f)->operators[op]->combine(gears_slot(ctx, op)->array.pointer,
                                         (char *)values.pointer + index * values.element_size, 1,
                                         (*f)->operators[op]->user);
        }
    }
    return gears_exit(ctx);
}

static void contribute(gears_scope *to, statistics *all, const double *numbers, bool is_on_cpu) {
    any_value packed[VALUES];
    for (size_t index = 0; index < VALUES; index++) {
        any_value value = value_of(all->type, numbers[index]);
        memcpy((char *)packed + index * all->type->size, &value, all->type->size);
        for (size_t op = 0; op < OPERATORS; op++) {
            all->operators[op]->combine(&all->expected[op], &value, 1, all->operators[op]->user);
        }
    }
    gears_gear *values = make_array(packed, all->type->size, VALUES);
    gears_task task = {.code = is_on_cpu ? &contribute_on_cpu : &all->code,
                       .arguments = is_on_cpu ? &all : NULL,
                       .on = is_on_cpu ? GEARS_CPU : GEARS_CUDA,
                       GEARS_USES(gears_reduce(all->gears[0], all->operators[0]),
                                  gears_reduce(all->gears[1], all->operators[1]),
                                  gears_reduce(all->gears[2], all->operators[2]),
                                  gears_read(values))};
    REQUIRE_OK(gears_submit(to, &task));
}

/* Whole numbers, whose sums are exact in any order. Each bit of `on_cpu` and `with_nan` is for one
 * contribution. */
static void contribute_from(statistics *all, double lowest, unsigned on_cpu, unsigned with_nan) {
    uint64_t seed = 1;
    for (size_t turn = 0; turn < CONTRIBUTIONS; turn++) {
        double numbers[VALUES];
        for (size_t index = 0; index < VALUES; index++) {
            numbers[index] = lowest + (double)test_random(&seed, 400);
        }
        numbers[VALUES / 2] = with_nan >> turn & 1 ? NAN : numbers[VALUES / 2];
        contribute(scope, all, numbers, on_cpu >> turn & 1);
    }
}

/* Values that all have one sign show a wrong identity. */
TEST(every_built_in_operator_combines_on_the_gpu_and_only_the_result_comes_down) {
    const double lowest[] = {-200, 1, -400};
    statistics all[6][3];
    start_runtime(2);
    for (size_t index = 0; index < 18; index++) {
        start_statistics(&all[index / 3][index % 3], &types[index / 3], lowest[index % 3] + 150);
        contribute_from(&all[index / 3][index % 3], lowest[index % 3], 0, 0);
    }
    require_nothing_downloaded();
    for (size_t index = 0; index < 18; index++) {
        require_statistics(&all[index / 3][index % 3]);
    }
    ck_assert_uint_eq(gpu_info(0).downloaded, 3L * OPERATORS * (4 + 4 + 8 + 8 + 4 + 8));
    stop_runtime();
}

TEST(a_nan_in_any_contribution_or_in_the_earlier_contents_is_the_result) {
    const unsigned with_nan[] = {0, 1, 1 << 3, 1 << (CONTRIBUTIONS - 1)};
    start_runtime(2);
    for (size_t index = 0; index < 8; index++) {
        statistics all;
        start_statistics(&all, &types[4 + index / 4], with_nan[index % 4] ? 0 : NAN);
        contribute_from(&all, -200, 0, with_nan[index % 4]);
        for (size_t op = 0; op < OPERATORS; op++) {
            REQUIRE(is_nan(all.type, result_of(&all, op)));
        }
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    stop_runtime();
}

TEST(one_reduction_takes_contributions_from_the_cpu_and_the_gpu) {
    const unsigned on_cpu[] = {0x01, 0x40, 0x55, 0x0f, 0x77};
    start_runtime(2);
    for (size_t index = 0; index < 30; index++) {
        statistics all;
        start_statistics(&all, &types[index / 5], 7);
        contribute_from(&all, -200, on_cpu[index % 5], 0);
        require_statistics(&all);
    }
    stop_runtime();
}

/* ---- The same bits. */

/* Numbers of many magnitudes, whose sum depends on the order. */
static void contribute_fractions(gears_scope *to, statistics *all, unsigned on_cpu) {
    uint64_t seed = 2;
    for (size_t turn = 0; turn < 13; turn++) {
        double numbers[VALUES];
        for (size_t index = 0; index < VALUES; index++) {
            double fraction = ((double)test_random(&seed, 2001) - 1000) / 7;
            numbers[index] = ldexp(fraction, (int)test_random(&seed, 20));
        }
        contribute(to, all, numbers, on_cpu >> turn & 1);
    }
}

TEST_EACH(a_sum_has_the_same_bits_on_any_workers_replayed_or_not, 2) {
    const unsigned on_cpu = _i ? 0x0a31 : 0;
    int64_t first = 0;
    for (size_t workers = 1; workers <= 3; workers += 2) {
        start_runtime(workers);
        statistics all;
        start_statistics(&all, &types[5], 0);
        gears_scope *recorder = begin_recording();
        contribute_fractions(recorder, &all, on_cpu);
        gears_graph *graph = end_recording(recorder);
        for (int repeat = 0; repeat < 6; repeat++) {
            SUBMIT(.code = &set_number, GEARS_USES(gears_write(all.gears[0])));
            if (repeat % 2) {
                REQUIRE_OK(gears_replay(scope, graph));
            } else {
                contribute_fractions(scope, &all, on_cpu);
            }
            int64_t bits = result_of(&all, 0).wide;
            first = first ? first : bits;
            ck_assert_int_eq(bits, first);
        }
        REQUIRE(first != 0 && first != all.expected[0].wide); /* so the order does matter */
        finish_runtime();
    }
}

/* ---- Arrays. */

TEST(a_kernel_reads_the_result_with_no_trip_to_the_host) {
    start_runtime(2);
    gears_gear *total = make_vector(1000);
    gears_gear *copy = make_vector(1000);
    for (int64_t digit = 1; digit <= 5; digit++) {
        SUBMIT(GPU_DIGIT(digit, SLOW / 100), GEARS_USES(sum_into(total)));
    }
    SUBMIT(GPU_COPY(copy, total));
    REQUIRE_MOVED(1000, 0);
    require_appended(copy, 1, 15);
    stop_runtime();
}

TEST(a_reduction_into_a_view_with_gaps_leaves_the_other_elements) {
    start_runtime(2);
    gears_gear *matrix = make_matrix(6, 10, GEARS_HOST);
    gears_gear *view = NULL;
    REQUIRE_OK(gears_view(scope, matrix, &(gears_region){1, 2, 3, 4}, &view));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(matrix)));
    for (int64_t digit = 1; digit <= 3; digit++) {
        SUBMIT(GPU_DIGIT(digit, 0), GEARS_USES(sum_into(view)));
    }
    REQUIRE_MOVED(60, 0);
    for (int64_t index = 0; index < 60; index++) {
        bool is_inside = index / 10 >= 1 && index / 10 < 4 && index % 10 >= 2 && index % 10 < 6;
        REQUIRE(read_number(matrix, (size_t)index) == 10 * index + 1 + (is_inside ? 6 : 0));
    }
    finish_runtime();
}

/* With room for only one, they combine on the host. */
TEST_EACH(many_contributions_complete_in_a_budget_of_a_few_accumulators, 3) {
    start_runtime_with_budget(2, (size_t)(_i + 1) * sizeof(int64_t[1000]));
    gears_gear *total = make_vector(1000);
    for (int turn = 0; turn < 50; turn++) {
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(sum_into(total)));
    }
    require_appended(total, 1, 50);
    finish_runtime();
}

/* With one GPU, this uses it twice. */
TEST(one_reduction_takes_contributions_from_two_gpus) {
    start_runtime(2);
    size_t devices = gpu_info(0).device_count > 1 ? 2 : 1;
    gears_gear *total = make_vector(100);
    for (size_t turn = 0; turn < 9; turn++) {
        SUBMIT(GPU_DIGIT(2, 0), .device = turn / 3 % devices, GEARS_USES(sum_into(total)));
    }
    require_appended(total, 1, 18);
    finish_runtime();
}

/* ---- The user's operators. */

/* Digits in a row. To concatenate them is associative, and does not commute. */
typedef struct {
    int64_t value;
    int64_t scale; /* 10 to the number of digits */
} numeral;

/* Inlined, gcc would guess that it is the function of the built-in operators too, and warn. */
__attribute__((noinline)) static void concatenate(void *into, const void *from, size_t count,
                                                  void *user) {
    (void)user;
    numeral *left = into;
    const numeral *right = from;
    for (size_t index = 0; index < count; index++) {
        left[index].value = left[index].value * right[index].scale + right[index].value;
        left[index].scale *= right[index].scale;
    }
}

static int concatenate_slots(gears_context *ctx, void *frame) {
    (void)frame;
    runs++;
    concatenate(numbers_in(ctx, 0), numbers_in(ctx, 1), 1, NULL);
    return gears_exit(ctx);
}

static const gears_cuda_task concatenate_launch = {.kernel = "concatenate",
                                                   .image = contributions_ptx};
static gears_code concatenate_anywhere = {
    .name = "concatenate_anywhere", .run = concatenate_slots, .cuda = &concatenate_launch};

static const numeral no_digits = {0, 1};
static const gears_operator with_kernel = {.name = "with_kernel",
                                           .size = sizeof(numeral),
                                           .identity = &no_digits,
                                           .combine = concatenate,
                                           .cuda = &concatenate_launch};
static const gears_operator without_kernel = {.name = "without_kernel",
                                              .size = sizeof(numeral),
                                              .identity = &no_digits,
                                              .combine = concatenate};

static gears_gear *make_digit(int64_t digit) {
    return make_array(&(numeral){digit, 10}, sizeof(numeral), 1);
}

#define CONCATENATE(total, op, digit)                                                              \
    .code = &concatenate_anywhere, GEARS_USES(gears_reduce(total, op), gears_read(digit))

TEST_EACH(an_operator_with_a_kernel_combines_in_the_order_of_submission, 2) {
    start_runtime(2);
    gears_gear *total = make_digit(9);
    for (int64_t digit = 1; digit <= 7; digit++) {
        gears_gear *source = make_digit(digit);
        SUBMIT(CONCATENATE(total, &with_kernel, source),
               .on = _i && digit % 3 == 0 ? GEARS_CPU : GEARS_CUDA);
    }
    if (!_i) {
        require_nothing_downloaded();
    }
    ck_assert_int_eq(read_number(total, 0), 91234567);
    finish_runtime();
}

TEST(an_operator_without_a_kernel_cannot_launch) {
    start_runtime(2);
    gears_gear *total = make_digit(9);
    gears_gear *digit = make_digit(1);
    SUBMIT(.code = &launch_and_exit, .arguments = &concatenate_launch,
           GEARS_USES(gears_reduce(total, &without_kernel), gears_read(digit)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "operator 'without_kernel' has no kernel");
    REQUIRE_ERROR(gears_acquire(scope, gears_read(total), GEARS_FOREVER, NULL), GEARS_ERROR_SKIPPED,
                  "has no kernel");
    gears_task task = {CONCATENATE(make_digit(8), &without_kernel, digit), .on = GEARS_CUDA};
    int status = gears_submit(scope, &task);
    REQUIRE_ERROR(status ? status : gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "operator 'without_kernel' has no kernel");
    ck_assert_uint_eq(gpu_info(0).launches, 0);
    stop_runtime();
}

TEST_EACH(a_task_for_either_follows_its_data_to_the_gpu_only_if_its_operator_has_a_kernel, 2) {
    start_runtime(2);
    gears_gear *total = make_digit(9);
    gears_gear *digits = make_digit(1);
    SUBMIT(.code = &concatenate_anywhere, .on = GEARS_CUDA,
           GEARS_USES(gears_update(digits), gears_read(make_digit(2))));
    SUBMIT(CONCATENATE(total, _i ? &with_kernel : &without_kernel, digits), .on = GEARS_EITHER);
    ck_assert_int_eq(read_number(total, 0), 912);
    ck_assert_int_eq(runs, _i ? 0 : 1);
    finish_runtime();
}
