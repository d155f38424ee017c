/* gears_replay_while on a GPU. The first round brings the data there, and one WHILE node runs the
 * rest. These need a driver that has such nodes. */
#include "recording.h"

static void loop_and_wait(gears_graph *graph, gears_gear *count, uint64_t most) {
    REQUIRE_OK(gears_replay_while(scope, graph, count, most));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
}

TEST(the_gpu_runs_the_rounds_until_the_most_or_the_flag_ends_them) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(12);
    gears_graph *graph = record_round(number, count, 0);
    loop_and_wait(graph, count, 5);
    REQUIRE(gpu_info(0).graphs == 1 && gpu_info(0).downloaded == sizeof(uint32_t));
    ck_assert_int_eq(read_number(number, 0), 11111);
    loop_and_wait(graph, count, 1);
    replay_and_wait(graph, 1);
    loop_and_wait(graph, count, UINT64_MAX);
    REQUIRE(gpu_info(0).graphs == 4 && read_number(number, 0) == 111111111111);
    finish_runtime();
}

TEST(one_graph_loops_on_either_of_two_flags) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_gear *counts[] = {make_count(3), make_count(7)};
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    RECORD(recorder, COUNT_DOWN(counts[0]));
    RECORD(recorder, COUNT_DOWN(counts[1]));
    gears_graph *graph = end_recording(recorder);
    REQUIRE_OK(gears_replay_while(scope, graph, counts[0], 100));
    loop_and_wait(graph, counts[1], 100);
    REQUIRE(gpu_info(0).graphs == 2 && read_number(number, 0) == 1111111);
    finish_runtime();
}

TEST(a_lone_kernel_loops_on_the_gpu_too) {
    start_runtime(1);
    gears_gear *count = make_count(1000);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, COUNT_DOWN(count));
    gears_graph *graph = end_recording(recorder);
    replay_and_wait(graph, 2);
    ck_assert_uint_eq(gpu_info(0).graphs, 0);
    loop_and_wait(graph, count, 2000);
    REQUIRE_OK(gears_acquire(scope, gears_read(count), GEARS_FOREVER, NULL));
    REQUIRE(gpu_info(0).graphs == 1 && *(uint32_t *)gears_data_of(count)->array.pointer == 0);
    REQUIRE_OK(gears_release(scope, count));
    finish_runtime();
}

TEST_EACH(a_round_may_have_a_captured_function_or_go_through_the_host_for_a_cpu_task, 2) {
    host_start(0);
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(4);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, COUNT_DOWN(count));
    RECORD(recorder, CAPTURABLE_DIGIT(1), GEARS_USES(gears_update(number)));
    if (_i) {
        RECORD(recorder, DIGIT(2), GEARS_USES(gears_update(number)));
    }
    loop_and_wait(end_recording(recorder), count, 100);
    REQUIRE(runs == 2 && gpu_info(0).graphs == (_i ? 3 : 1));
    ck_assert_int_eq(read_number(number, 0), _i ? 12121212 : 1111);
    finish_runtime();
    host_stop();
}

/* Left to itself, the loop would run for days. */
TEST(a_cancellation_ends_a_loop_on_the_gpu_and_poisons_what_it_writes) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(UINT32_MAX);
    REQUIRE_OK(
        gears_replay_while(scope, record_round(number, count, SLOW / 100), count, UINT64_MAX));
    await_launches(4);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "cancel");
    ck_assert_uint_eq(gpu_info(0).graphs, 1);
    require_poisoned(number, "cancel");
    finish_runtime();
}

GEARS_CODE(cancel_loop, gears_graph *, graph) {
    REQUIRE_OK(
        gears_replay_while(gears_scope_of(ctx), *graph, gears_slot_gear(ctx, 1), UINT64_MAX));
    await_launches(4);
    REQUIRE_OK(gears_cancel_children(gears_scope_of(ctx)));
    return gears_join(ctx, &count_run);
}

TEST(a_task_that_cancels_its_children_ends_their_loop_on_the_gpu_and_goes_on) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(UINT32_MAX);
    gears_graph *graph = record_round(number, count, SLOW / 100);
    SUBMIT(.code = &cancel_loop, .arguments = &graph,
           GEARS_USES(gears_update(number), gears_update(count)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    require_poisoned(number, "cancel");
    REQUIRE(runs == 1 && gpu_info(0).graphs == 1);
    finish_runtime();
}

TEST(a_trap_ends_a_loop_and_fails_it) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(UINT32_MAX);
    replay_and_wait(record_round(number, count, 0), 1);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, COUNT_DOWN(count));
    RECORD(recorder, .code = &trap_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_replay_while(scope, end_recording(recorder), count, UINT64_MAX));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "2 recorded kernels");
    stop_runtime();
}
