/* What a solver's iteration is spared: nodes for its reductions, and round trips for its flag. An
 * accumulator of a sum starts at 0, so to append a digit to it contributes that digit. */
#include "cuda/graphs/recording.h"
#include "double/double.h"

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
GEARS_CODE(replay_and_join, gears_graph *, f) {
    static gears_code opens = {.name = "opens", .run = open_gate};
    REQUIRE_OK(gears_replay(gears_scope_of(ctx), *f));
    SUBMIT(.code = &opens);
    return gears_join(ctx, &note_number);
}

TEST(what_a_join_reads_comes_down_behind_the_last_child_and_only_once) {
    static const gears_cuda_task holds = {.function = hold_engine};
    static gears_code holding = {.name = "holding", .cuda = &holds};
    start_runtime(1);
    gears_gear *numbers[] = {make_number(0), make_number(0)};
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(numbers[0])));
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(numbers[1])));
    gears_graph *graph = end_recording(recorder);
    replay_and_wait(graph, 2);
    SUBMIT(.code = &set_number, GEARS_USES(gears_write(numbers[0])));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    double_hold(true);
    SUBMIT(.code = &holding, .on = GEARS_CUDA);
    while (runs == 0) {
        sched_yield();
    }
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
