/* How the results of one kernel's blocks are combined: by the last block, or by a finisher. */
#include "host.h"
#include "statistics.h"

#include <math.h>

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

static const unsigned second_grids[] = {5, 5000};
static unsigned second_grid;

static int count_threads_twice(gears_context *ctx, const gears_cuda_call *call) {
    (void)ctx;
    gears_array counts = call->arrays[0];
    void *parameters[] = {&counts.pointer, &counts.columns};
    DRIVE(launch(call->user, 3, 1, 1, 10, 1, 1, 0, call->stream, parameters, NULL));
    DRIVE(launch(call->user, second_grid, 1, 1, 2, 1, 1, 0, call->stream, parameters, NULL));
    return GEARS_OK;
}

static void tell_second_grid(const gears_cuda_call *call, gears_cuda_geometry *geometry) {
    (void)call;
    geometry->grid[0] = second_grid;
}

/* The second kernel finds the count of finished blocks as the first has left it. */
TEST_EACH(two_kernels_of_a_host_function_contribute_to_one_value_on_the_grid_that_it_tells, 2) {
    host_start(0);
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    DRIVE(module_load(&module, contributions_ptx, 0, NULL, NULL));
    DRIVE(module_function(&kernel, module, "count_threads"));
    start_runtime(2);
    uint32_t counts[2] = {0};
    gears_gear *gear = make_array(counts, sizeof *counts, 2);
    second_grid = second_grids[_i];
    gears_cuda_task call = {
        .function = count_threads_twice, .user = kernel, .geometry = _i ? tell_second_grid : NULL};
    SUBMIT(.code = &launch_and_exit, .arguments = &call,
           GEARS_USES(gears_reduce(gear, GEARS_SUM(uint32_t))));
    read_bytes(gear, counts, sizeof counts);
    REQUIRE(counts[0] == 30 + 2 * second_grid && counts[1] == 2 * counts[0]);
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
