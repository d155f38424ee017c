/* What a solver's iteration is spared: nodes for its reductions, and round trips for its flag. An
 * accumulator of a sum starts at 0, so to append a digit to it contributes that digit. */
#include "cuda/graphs/recording.h"
#include "double/double.h"

#include <pthread.h>
#include <sched.h>

/* A replay adds 7, and then appends a 0. */
static gears_graph *record_lone_sum(gears_gear *total) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(7, 0), GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    RECORD(recorder, GPU_DIGIT(0, 0), GEARS_USES(gears_update(total)));
    return end_recording(recorder);
}

TEST(a_lone_contribution_adds_one_node_and_its_accumulator_is_started_once) {
    start_runtime(1);
    gears_gear *total = make_number(0);
    gears_graph *graph = record_lone_sum(total);
    replay_and_wait(graph, 1);
    long launches = double_calls("cuLaunchKernel");
    replay_and_wait(graph, 3);
    REQUIRE(double_graph_depth() == 3 && double_calls("cuLaunchKernel") == launches + 1);
    ck_assert_int_eq(read_number(total, 0), 77770);
    finish_runtime();
}

TEST_EACH(a_lone_accumulator_is_started_again_if_its_start_or_its_graph_was_refused, 2) {
    start_runtime(1);
    gears_gear *total = make_number(0);
    gears_graph *graph = record_lone_sum(total);
    replay_and_wait(graph, 1);
    double_fail_symbol(_i ? "cuGraphLaunch" : "cuLaunchKernel", 0, DRIVER_OUT_OF_MEMORY, false);
    replay_and_wait(graph, 1);
    REQUIRE(double_has_failed() && gpu_info(0).graphs == 0);
    replay_and_wait(graph, 2);
    REQUIRE(gpu_info(0).graphs == 2 && read_number(total, 0) == 77770);
    finish_runtime();
}

TEST_EACH(a_lone_contribution_to_a_view_leaves_the_other_elements_with_gaps_or_none, 2) {
    start_runtime(1);
    gears_gear *matrix = make_matrix(3, 3, GEARS_HOST);
    gears_gear *view = NULL;
    REQUIRE_OK(gears_view(scope, matrix, &(gears_region){1, 1, 1 + (size_t)_i, 2}, &view));
    SUBMIT(GPU_DIGIT(0, 0), GEARS_USES(gears_update(matrix)));
    replay_and_wait(record_lone_sum(view), 1);
    ck_assert_uint_eq(gpu_info(0).graphs, 1);
    for (int64_t index = 0; index < 9; index++) {
        bool is_inside = index % 3 > 0 && index / 3 > 0 && index / 3 <= 1 + _i;
        REQUIRE(read_number(matrix, (size_t)index) == (is_inside ? 100 * index + 70 : 10 * index));
    }
    finish_runtime();
}

/* The launches are the start, the kernel and its finisher. */
TEST(a_refused_finisher_fails_its_contribution_and_poisons_the_result) {
    gears_cuda_task launch = append_launch;
    launch.grid[0] = 1025;
    gears_code large = append_on_gpu;
    large.cuda = &launch;
    start_runtime(1);
    gears_gear *total = make_number(0);
    double_fail_symbol("cuLaunchKernel", 2, DRIVER_OUT_OF_MEMORY, false);
    SUBMIT(.code = &large, .arguments = &(append_frame){7, 0}, .on = GEARS_CUDA,
           GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_MEMORY, "finishing an accumulator");
    REQUIRE_ERROR(gears_acquire(scope, gears_read(total), GEARS_FOREVER, NULL), GEARS_ERROR_SKIPPED,
                  "finishing an accumulator");
    stop_runtime();
}

/* ---- A join's downloads. */

static int hold_engine(gears_context *ctx, const gears_cuda_call *call) {
    (void)call;
    runs++;
    while (!gate) {
        sched_yield();
    }
    return gears_exit(ctx);
}

static int open_gate(gears_context *ctx, void *frame) {
    (void)frame;
    gate = 1;
    return gears_exit(ctx);
}

static int64_t number_after_join;

GEARS_CODE(note_number, gears_graph *, f) {
    (void)f;
    number_after_join = *numbers_in(ctx, 0);
    return gears_exit(ctx);
}

/* The only worker opens the gate, and so only once this task has joined. */
static int join_and_open_gate(gears_context *ctx) {
    static gears_code opens = {.name = "opens", .run = open_gate};
    SUBMIT(.code = &opens);
    return gears_join(ctx, &note_number);
}

GEARS_CODE(replay_and_join, gears_graph *, f) {
    REQUIRE_OK(gears_replay(gears_scope_of(ctx), *f));
    return join_and_open_gate(ctx);
}

/* Nothing more is launched until the gate opens, and the streams stand still. */
static void hold_engine_and_streams(void) {
    static const gears_cuda_task holds = {.function = hold_engine};
    static gears_code holding = {.name = "holding", .cuda = &holds};
    double_hold(true);
    SUBMIT(.code = &holding, .on = GEARS_CUDA);
    while (runs == 0) {
        sched_yield();
    }
}

TEST(what_a_join_reads_comes_down_behind_the_last_child_and_only_once) {
    start_runtime(1);
    gears_gear *numbers[] = {make_number(0), make_number(0)};
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(numbers[0])));
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(numbers[1])));
    gears_graph *graph = end_recording(recorder);
    replay_and_wait(graph, 2);
    SUBMIT(.code = &set_number, GEARS_USES(gears_write(numbers[0])));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    hold_engine_and_streams();
    SUBMIT(.code = &replay_and_join, .arguments = &graph,
           GEARS_USES(gears_update(numbers[0]),
                      gears_use(numbers[1], GEARS_UPDATE | GEARS_ORDER_ONLY)));
    while (gpu_info(0).downloaded == 0) { /* the graph has not run yet */
        sched_yield();
    }
    double_hold(false);
    REQUIRE_MOVED(3, 1);
    ck_assert_int_eq(number_after_join, 1);
    finish_runtime();
}

static gears_gear *copied;

/* Its child copies `copied` into a gear that ends with this task. */
GEARS_CODE(copy_and_join, gears_graph *, f) {
    (void)f;
    gears_scope *own = gears_scope_of(ctx);
    gears_gear *copy = NULL;
    REQUIRE_OK(gears_create(own, GEARS_VECTOR(int64_t, NULL, 1), &copy));
    REQUIRE_OK(gears_submit(own, &(gears_task){GPU_COPY(copy, copied)}));
    return join_and_open_gate(ctx);
}

TEST_EACH(a_cancelled_parent_keeps_its_gear_until_an_early_download_has_ended, 2) {
    start_runtime(1);
    copied = make_number(5);
    hold_engine_and_streams();
    SUBMIT(.code = &copy_and_join, GEARS_USES(gears_read(copied)));
    while (gpu_info(0).downloaded == 0) {
        sched_yield();
    }
    REQUIRE_OK(gears_cancel(scope));
    double_hold(false);
    if (_i) {
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    }
    stop_runtime();
    ck_assert_int_eq(number_after_join, 0);
}

TEST(a_join_fetches_again_what_the_driver_refused_to_download_early) {
    start_runtime(1);
    copied = make_number(5);
    hold_engine_and_streams();
    double_fail_symbol("cuMemcpyDtoHAsync_v2", 0, DRIVER_OUT_OF_MEMORY, false);
    SUBMIT(.code = &copy_and_join, GEARS_USES(gears_read(copied)));
    while (!double_has_failed()) {
        sched_yield();
    }
    double_hold(false);
    REQUIRE_MOVED(1, 1);
    ck_assert_int_eq(number_after_join, 5);
    finish_runtime();
}

/* ---- An acquire that polls, since the GPU has work. */

static void *acquire_though_cancelled(void *number) {
    pthread_cancel(pthread_self());
    gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL);
    return NULL;
}

TEST(an_acquire_that_has_polled_can_time_out_or_be_cancelled_and_then_be_repeated) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    double_hold(true);
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(number)));
    await_launches(1);
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), 1, NULL), GEARS_ERROR_TIMEOUT, NULL);
    pthread_t thread;
    void *result = NULL;
    ck_assert_int_eq(pthread_create(&thread, NULL, acquire_though_cancelled, number), 0);
    pthread_join(thread, &result);
    REQUIRE(result == PTHREAD_CANCELED);
    double_hold(false);
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}
