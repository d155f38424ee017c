/* Reductions on a GPU. An accumulator of a sum starts at 0, so a task that appends a digit to it
 * contributes that digit. */
#include "host.h"

#include <math.h>

extern const char contributions_ptx[];

static gears_gear *make_array(void *values, size_t element_size, size_t length) {
    gears_data *data = GEARS_VECTOR(char, values, length);
    data->array.element_size = element_size;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_create(scope, data, &gear));
    return gear;
}

static void read_bytes(gears_gear *gear, void *bytes, size_t size) {
    REQUIRE_OK(gears_acquire(scope, gears_read(gear), GEARS_FOREVER, NULL));
    memcpy(bytes, gears_data_of(gear)->array.pointer, size);
    REQUIRE_OK(gears_release(scope, gear));
}

static void require_nothing_downloaded(void) {
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_uint_eq(gpu_info(0).downloaded, 0);
}

static gears_access sum_into(gears_gear *gear) {
    return gears_reduce(gear, GEARS_SUM(int64_t));
}

/* ---- The built-in operators. */

enum {
    OPERATORS = 3,
    VALUES = 70, /* of a contribution: three blocks, of which the last is not full */
    CONTRIBUTIONS = 7
};

typedef struct {
    const char *kernel;
    char kind;
    size_t size;
} value_type;

static const value_type types[] = {{"contribute_int32_t", 'i', 4}, {"contribute_uint32_t", 'u', 4},
                                   {"contribute_int64_t", 'i', 8}, {"contribute_uint64_t", 'u', 8},
                                   {"contribute_float", 'f', 4},   {"contribute_double", 'f', 8}};

typedef union {
    int32_t narrow;
    int64_t wide;
    float single;
    double real;
} any_value;

/* Integers get high bits, so that their sums wrap and a wrong sign shows. */
static any_value value_of(const value_type *type, double number) {
    any_value value = {.wide = 0};
    if (type->kind == 'f' && type->size == 4) {
        value.single = (float)number;
    } else if (type->kind == 'f') {
        value.real = number;
    } else if (type->size == 4) {
        value.narrow = (int32_t)number * (1 << 22);
    } else {
        value.wide = (int64_t)number * (1L << 54);
    }
    return value;
}

static bool is_nan(const value_type *type, any_value value) {
    return type->kind == 'f' && (type->size == 4 ? isnan(value.single) : isnan(value.real));
}

/* A sum, a minimum and a maximum, and what the operators' functions on the host make of them. */
typedef struct {
    const value_type *type;
    const gears_operator *operators[OPERATORS];
    gears_gear *gears[OPERATORS];
    any_value expected[OPERATORS];
    gears_cuda_task launch;
    gears_code code;
} statistics;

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

static void start_statistics(statistics *all, const value_type *type, double first) {
    const char *names[] = {"sum", "min", "max"};
    *all = (statistics){
        .type = type,
        .launch = {.kernel = type->kernel, .image = contributions_ptx, .grid = {3}, .block = {32}},
        .code = {.name = type->kernel, .cuda = &all->launch}};
    for (size_t op = 0; op < OPERATORS; op++) {
        all->operators[op] = gears_builtin_operator(names[op], type->kind, type->size);
        all->expected[op] = value_of(type, first);
        all->gears[op] = make_array(&all->expected[op], type->size, 1);
    }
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

static any_value result_of(const statistics *all, size_t op) {
    any_value value = {.wide = 0};
    read_bytes(all->gears[op], &value, all->type->size);
    return value;
}

static void require_statistics(const statistics *all) {
    for (size_t op = 0; op < OPERATORS; op++) {
        ck_assert_int_eq(result_of(all, op).wide, all->expected[op].wide);
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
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

/* ---- Finishers: see cuda/launch/accumulator.c. */

/* It ends the gears' reductions, so that a kernel group can have those. */
static void read_on_gpu(gears_scope *to, gears_gear *const *gears) {
    static const gears_cuda_task only_reads = {.kernel = "read_three", .image = contributions_ptx};
    static gears_code read_three = {.name = "read_three", .cuda = &only_reads};
    RECORD(to, .code = &read_three, .on = GEARS_CUDA,
           GEARS_USES(gears_read(gears[0]), gears_read(gears[1]), gears_read(gears[2])));
}

static void contribute_and_read(gears_scope *to, statistics *all, gears_gear *values, int times) {
    for (int turn = 0; turn < times; turn++) {
        RECORD(to, .code = &all->code, .on = GEARS_CUDA,
               GEARS_USES(gears_reduce(all->gears[0], all->operators[0]),
                          gears_reduce(all->gears[1], all->operators[1]),
                          gears_reduce(all->gears[2], all->operators[2]), gears_read(values)));
    }
    read_on_gpu(to, all->gears);
}

/* One for each thread. With `are_whole` they sum exactly, and else their order shows. */
static gears_gear *make_values(statistics *all, size_t length, bool are_whole, int times) {
    size_t size = all->type->size;
    char *packed = calloc(length, size);
    uint64_t seed = 3;
    for (size_t index = 0; index < length; index++) {
        double number = (double)test_random(&seed, 41) - 20;
        bool is_fraction = !are_whole && all->type->kind == 'f';
        any_value value = value_of(
            all->type, is_fraction ? ldexp(number / 7, (int)test_random(&seed, 20)) : number);
        memcpy(packed + index * size, &value, size);
        for (size_t turn = 0; turn < (size_t)times * OPERATORS; turn++) {
            const gears_operator *op = all->operators[turn % OPERATORS];
            op->combine(&all->expected[turn % OPERATORS], &value, 1, op->user);
        }
    }
    gears_gear *values = make_array(packed, size, length);
    free(packed);
    return values;
}

typedef struct {
    uint32_t blocks;
    uint32_t threads;
    int contributions;
    bool are_whole;
} finishing_case;

enum {
    ROUNDS = 3 /* the first replay runs task by task, and the third finds what the second left */
};

static void run_rounds(statistics *all, const value_type *type, finishing_case given,
                       bool is_replayed) {
    start_statistics(all, type, 3);
    all->launch.grid[0] = given.blocks;
    all->launch.block[0] = given.threads;
    gears_gear *values = make_values(all, (size_t)given.blocks * given.threads, given.are_whole,
                                     ROUNDS * given.contributions);
    gears_scope *recorder = begin_recording();
    contribute_and_read(recorder, all, values, given.contributions);
    gears_graph *graph = end_recording(recorder);
    uint64_t graphs = gpu_info(0).graphs;
    for (int round = 0; round < ROUNDS; round++) {
        if (is_replayed) {
            REQUIRE_OK(gears_replay(scope, graph));
        } else {
            contribute_and_read(scope, all, values, given.contributions);
        }
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    REQUIRE(!is_replayed || gpu_info(0).graphs == graphs + ROUNDS - 1);
}

static void require_same_results(const value_type *type, finishing_case given) {
    statistics submitted;
    statistics replayed;
    run_rounds(&submitted, type, given, false);
    run_rounds(&replayed, type, given, true);
    for (size_t op = 0; op < OPERATORS; op++) {
        ck_assert_int_eq(result_of(&replayed, op).wide, result_of(&submitted, op).wide);
    }
    if (given.are_whole) {
        require_statistics(&replayed);
    }
}

TEST_EACH(a_cuda_graph_finishes_a_lone_contribution_of_every_built_in_operator, 6) {
    start_runtime(2);
    require_same_results(&types[_i], (finishing_case){5, 70, 1, true});
    finish_runtime();
}

TEST_EACH(a_finisher_gives_the_bits_that_the_last_block_does_for_any_block, 2) {
    const uint32_t geometries[][2] = {{1, 1}, {50, 1}, {200, 7}, {150, 33}, {110, 105}, {3, 1024}};
    start_runtime(2);
    for (size_t index = 0; index < sizeof geometries / sizeof geometries[0]; index++) {
        require_same_results(
            &types[4 + _i], (finishing_case){geometries[index][0], geometries[index][1], 1, false});
    }
    if (!getenv("GEARS_ON_DOUBLE")) { /* every warp has blocks to combine */
        require_same_results(&types[4 + _i], (finishing_case){1024, 1000, 1, false});
        require_same_results(&types[4 + _i], (finishing_case){9001, 100, 1, false});
    }
    finish_runtime();
}

TEST_EACH(a_large_grid_is_finished_in_a_cuda_graph_or_not_and_lone_or_not, 2) {
    start_runtime(2);
    require_same_results(&types[5], (finishing_case){1030, 64, 1 + _i, true});
    finish_runtime();
}

/* The first count is added to directly, the second with the reduction's operation, and the third
 * with another. */
TEST(a_finisher_keeps_what_a_kernel_puts_in_its_accumulator_in_other_ways) {
    static const gears_cuda_task launch = {
        .kernel = "count_three_ways", .image = contributions_ptx, .grid = {5}, .block = {40}};
    static gears_code count = {.name = "count", .cuda = &launch};
    start_runtime(2);
    uint32_t counts[3] = {1, 2, 3};
    gears_gear *gear = make_array(counts, sizeof *counts, 3);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count, .on = GEARS_CUDA,
           GEARS_USES(gears_reduce(gear, GEARS_SUM(uint32_t))));
    read_on_gpu(recorder, (gears_gear *[]){gear, gear, gear});
    gears_graph *graph = end_recording(recorder);
    for (int round = 0; round < ROUNDS; round++) {
        REQUIRE_OK(gears_replay(scope, graph));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    read_bytes(gear, counts, sizeof counts);
    REQUIRE(counts[0] == 1 + ROUNDS * 200 && counts[1] == 2 + ROUNDS * 200 &&
            counts[2] == 3 + ROUNDS * 39 && gpu_info(0).graphs == ROUNDS - 1);
    finish_runtime();
}

/* The blocks' results of the replay before are still in the workspace. */
TEST(a_replay_in_which_no_thread_contributes_adds_nothing) {
    static const gears_cuda_task launch = {
        .kernel = "count_if_asked", .image = contributions_ptx, .grid = {5}, .block = {40}};
    static gears_code count = {.name = "count", .cuda = &launch};
    start_runtime(2);
    uint32_t total = 0;
    gears_gear *gear = make_array(&total, sizeof total, 1);
    gears_gear *asks = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count, .on = GEARS_CUDA,
           GEARS_USES(gears_reduce(gear, GEARS_SUM(uint32_t)), gears_read(asks)));
    read_on_gpu(recorder, (gears_gear *[]){gear, gear, gear});
    gears_graph *graph = end_recording(recorder);
    for (int64_t round = 0; round < 4; round++) {
        SUBMIT(GPU_COPY(asks, make_number(round % 2)));
        REQUIRE_OK(gears_replay(scope, graph));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    read_bytes(gear, &total, sizeof total);
    REQUIRE(total == 400 && gpu_info(0).graphs >= 3);
    finish_runtime();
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

/* ---- gears::contribute. */

enum {
    MOST_COUNTS = 16 /* the 64 bytes that an accumulator may have for it */
};

static void count_threads(const uint32_t *grid, const uint32_t *block, size_t length) {
    uint32_t counts[MOST_COUNTS] = {0};
    gears_gear *gear = make_array(counts, sizeof *counts, length);
    gears_cuda_task launch = {.kernel = "count_threads",
                              .image = contributions_ptx,
                              .grid = {grid[0], grid[1], grid[2]},
                              .block = {block[0], block[1], block[2]}};
    for (int turn = 0; turn < 2; turn++) {
        SUBMIT(.code = &launch_and_exit, .arguments = &launch,
               GEARS_USES(gears_reduce(gear, GEARS_SUM(uint32_t))));
    }
    read_bytes(gear, counts, length * sizeof *counts);
    size_t threads = (size_t)grid[0] * grid[1] * grid[2] * block[0] * block[1] * block[2];
    for (size_t index = 0; index < length; index++) {
        ck_assert_uint_eq(counts[index], 2 * threads * (index + 1));
    }
}

TEST(every_thread_of_any_grid_and_block_contributes_once) {
    const uint32_t geometries[][2][3] = {{{1, 1, 1}, {1, 1, 1}},    {{5000, 1, 1}, {1, 1, 1}},
                                         {{100, 1, 1}, {31, 1, 1}}, {{3, 5, 7}, {33, 1, 1}},
                                         {{1, 1, 9}, {7, 5, 3}},    {{2, 2, 1}, {32, 32, 1}}};
    start_runtime(2);
    for (size_t index = 0; index < sizeof geometries / sizeof geometries[0]; index++) {
        count_threads(geometries[index][0], geometries[index][1], 1 + index % 3);
    }
    if (!getenv("GEARS_ON_DOUBLE")) { /* more blocks than a GPU runs at once */
        count_threads((uint32_t[]){20011, 1, 1}, (uint32_t[]){256, 1, 1}, MOST_COUNTS);
    }
    finish_runtime();
}

TEST(each_value_of_an_accumulator_is_contributed_to_by_itself) {
    start_runtime(2);
    count_threads((uint32_t[]){5, 1, 1}, (uint32_t[]){40, 1, 1}, MOST_COUNTS);
    finish_runtime();
}

static int count_threads_twice(gears_context *ctx, const gears_cuda_call *call) {
    (void)ctx;
    gears_array counts = call->arrays[0];
    void *parameters[] = {&counts.pointer, &counts.columns};
    DRIVE(launch(call->user, 3, 1, 1, 10, 1, 1, 0, call->stream, parameters, NULL));
    DRIVE(launch(call->user, 5, 1, 1, 40, 1, 1, 0, call->stream, parameters, NULL));
    return GEARS_OK;
}

/* The second kernel finds the count of finished blocks as the first has left it. */
TEST(two_kernels_of_a_host_function_contribute_to_one_value) {
    host_start(0);
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    DRIVE(module_load(&module, contributions_ptx, 0, NULL, NULL));
    DRIVE(module_function(&kernel, module, "count_threads"));
    start_runtime(2);
    uint32_t counts[2] = {0};
    gears_gear *gear = make_array(counts, sizeof *counts, 2);
    gears_cuda_task call = {.function = count_threads_twice, .user = kernel};
    SUBMIT(.code = &launch_and_exit, .arguments = &call,
           GEARS_USES(gears_reduce(gear, GEARS_SUM(uint32_t))));
    read_bytes(gear, counts, sizeof counts);
    REQUIRE(counts[0] == 230 && counts[1] == 460);
    finish_runtime();
    DRIVE(module_unload(module));
    host_stop();
}

/* The values of the longer one, all ones, could pass for a workspace with room for any grid. */
TEST_EACH(an_accumulator_that_is_too_large_makes_the_kernel_trap, 2) {
    enum {
        LONGER = 65
    };
    start_runtime(2);
    uint32_t values[LONGER] = {0};
    gears_gear *gear = make_array(values, sizeof *values, _i ? LONGER : MOST_COUNTS + 1);
    gears_cuda_task launch = {.kernel = "contribute_to_last", .image = contributions_ptx};
    SUBMIT(.code = &launch_and_exit, .arguments = &launch,
           GEARS_USES(gears_reduce(gear, GEARS_MIN(uint32_t))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "GPU 0 fault");
    stop_runtime();
}
