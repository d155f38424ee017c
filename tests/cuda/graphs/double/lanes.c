/* The shape of recorded CUDA graphs, and what becomes of them when the driver refuses a part. */
#include "cuda/graphs/recording.h"
#include "double/double.h"

enum {
    NOT_SUPPORTED = 801,
    PARTS = 100
};

/* A vector with a part for each element. A kernel has appended the digit 1. */
static gears_gear *split_on_gpu(size_t count, gears_gear **parts) {
    gears_gear *vector = make_vector(count);
    REQUIRE_OK(gears_split(scope, vector, count, parts));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    return vector;
}

TEST_EACH(a_wide_graph_has_sixteen_lanes_and_is_captured_only_if_it_has_a_function, 2) {
    host_start(0);
    start_runtime(1);
    gears_gear *vector = make_vector(PARTS);
    gears_gear *parts[PARTS];
    REQUIRE_OK(gears_split(scope, vector, PARTS, parts));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    for (size_t index = 0; index < PARTS; index++) {
        RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(parts[index])));
    }
    RECORD(recorder, .code = _i ? capturable_code() : &append_on_gpu,
           .arguments = &(append_frame){3, 0}, .on = GEARS_CUDA, GEARS_USES(gears_update(vector)));
    replay_and_wait(end_recording(recorder), 2);
    REQUIRE(double_graph_width() == 16 && double_calls("cuStreamBeginCapture_v2") == _i);
    require_appended(vector, 1000000, 123123);
    finish_runtime();
    host_stop();
}

/* There are 1,536 tasks: one for each of as many parts, or three rounds over 512 parts. */
TEST_EACH(a_long_graph_is_cut_into_groups_that_have_eight_lanes_if_they_are_independent, 2) {
    static gears_gear *parts[1536];
    size_t count = _i ? 512 : 1536;
    start_runtime(1);
    gears_gear *vector = split_on_gpu(count, parts);
    gears_scope *recorder = begin_recording();
    for (size_t index = 0; index < 1536; index++) {
        RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(parts[index % count])));
    }
    replay_and_wait(end_recording(recorder), 1);
    ck_assert_uint_eq(gpu_info(0).graphs, 3);
    ck_assert_uint_eq(double_graph_width(), _i ? 16 : 8);
    require_appended(vector, _i ? 10000 : 100, _i ? 1222 : 12);
    finish_runtime();
}

/* The first task is 9 nodes in a row. So the longest path is longer than 9 if any of the rest,
 * which fork and join, has been put behind it. */
static int append_nine_times(gears_context *ctx, const gears_cuda_call *call) {
    for (int time = 0; time < 9; time++) {
        host_append(call->stream, call->arrays[0], (append_frame){0, 0});
    }
    return gears_exit(ctx);
}

TEST(in_a_narrow_graph_nothing_waits_for_a_long_task_that_it_does_not_depend_on) {
    static const gears_cuda_task launch = {.function = append_nine_times,
                                           .flags = GEARS_CUDA_CAPTURABLE};
    static gears_code long_task = {.name = "long_task", .cuda = &launch};
    host_start(0);
    start_runtime(1);
    gears_gear *vector = make_vector(8);
    gears_gear *parts[8];
    REQUIRE_OK(gears_split(scope, vector, 8, parts));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &long_task, .on = GEARS_CUDA,
           GEARS_USES(gears_update(make_number(0))));
    for (int round = 0; round < 4; round++) {
        RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
        for (size_t index = 0; index < 8; index++) {
            RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(parts[index])));
        }
    }
    replay_and_wait(end_recording(recorder), 2);
    ck_assert_uint_eq(double_graph_depth(), 9);
    require_appended(vector, 10000000000000000, 1212121212121212);
    finish_runtime();
    host_stop();
}

TEST_EACH(a_loop_that_the_driver_refuses_goes_round_by_round_and_is_not_built_again, 3) {
    const char *const symbols[] = {"cuGraphConditionalHandleCreate", "cuGraphAddNode",
                                   "cuGraphAddChildGraphNode"};
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(6);
    double_refuse(symbols[_i], NOT_SUPPORTED);
    REQUIRE_OK(gears_replay_while(scope, record_round(number, count, 0), count, 100));
    ck_assert_int_eq(read_number(number, 0), 111111);
    REQUIRE(double_calls(symbols[_i]) == 1 && gpu_info(0).graphs == 5);
    finish_runtime();
}

TEST_EACH(a_capture_that_the_driver_refuses_at_any_step_leaves_the_lanes_fit_for_the_next, 5) {
    const char *const symbols[] = {"cuStreamCreate", "cuStreamBeginCapture_v2", "cuStreamWaitEvent",
                                   "cuStreamEndCapture", "cuGraphInstantiateWithFlags"};
    host_start(0);
    start_runtime(1);
    gears_gear *parts[2];
    gears_gear *vector = split_on_gpu(2, parts);
    double_fail_symbol(symbols[_i], 0, NOT_SUPPORTED, false);
    for (uint64_t graphs = 0; graphs < 2; graphs++) {
        gears_scope *recorder = begin_recording();
        RECORD(recorder, CAPTURABLE_DIGIT(2), GEARS_USES(gears_update(parts[0])));
        RECORD(recorder, CAPTURABLE_DIGIT(2), GEARS_USES(gears_update(parts[1])));
        replay_and_wait(end_recording(recorder), 1);
        REQUIRE(double_has_failed() && gpu_info(0).graphs == graphs);
    }
    require_appended(vector, 1000, 122);
    finish_runtime();
    host_stop();
}

static atomic_int states;

static int open_state(gears_context *ctx, const gears_cuda_call *call, void **state) {
    CUstreamCaptureStatus status = 0;
    DRIVE(stream_is_capturing(call->stream, &status));
    REQUIRE(status == DRIVER_NOT_CAPTURING);
    *state = call->stream;
    states++;
    return gears_exit(ctx);
}

static void close_state(void *state) {
    states -= state != NULL;
}

static int append_with_state(gears_context *ctx, const gears_cuda_call *call) {
    REQUIRE(call->state == call->stream);
    return append_by_hand(ctx, call);
}

static gears_graph *record_with_library(gears_gear *const *parts, size_t count) {
    static const gears_cuda_library library = {.open = open_state, .close = close_state};
    static const gears_cuda_task launch = {
        .function = append_with_state, .library = &library, .flags = GEARS_CUDA_CAPTURABLE};
    static gears_code code = {
        .name = "with_state", .frame_size = sizeof(append_frame), .cuda = &launch};
    gears_scope *recorder = begin_recording();
    for (size_t index = 0; index < count; index++) {
        RECORD(recorder, .code = &code, .arguments = &(append_frame){1, 0}, .on = GEARS_CUDA,
               GEARS_USES(gears_update(parts[index])));
    }
    return end_recording(recorder);
}

/* The second graph shares no gear with the first, so only the states can make it wait. */
TEST(graphs_with_libraries_have_four_lanes_with_states_of_their_own_and_take_turns) {
    host_start(0);
    start_runtime(1);
    gears_gear *parts[16];
    gears_gear *vector = split_on_gpu(16, parts);
    long waits[2];
    gears_graph *graphs[] = {record_with_library(parts, 8), record_with_library(parts + 8, 8)};
    replay_and_wait(graphs[0], 1);
    replay_and_wait(graphs[1], 1);
    REQUIRE(double_graph_width() == 4 && states == 4);
    double_hold(true);
    for (size_t index = 0; index < 2; index++) {
        REQUIRE_OK(gears_replay(scope, graphs[index]));
        await_launches(25 + 8 * index);
        waits[index] = double_calls("cuStreamWaitEvent");
    }
    double_hold(false);
    ck_assert_int_eq(waits[1], waits[0] + 1);
    require_appended(vector, 1000, 111);
    finish_runtime();
    ck_assert_int_eq(states, 0);
    host_stop();
}

/* The streams are held, so that the others fill up while the loop is in flight. */
TEST(other_launches_keep_off_the_stream_of_a_loop) {
    start_runtime(1);
    gears_gear *count = make_count(UINT32_MAX);
    gears_graph *graph = record_round(make_number(0), count, 0);
    gears_gear *vector = make_vector(PARTS);
    gears_gear *parts[PARTS];
    gears_scope *looping = NULL;
    REQUIRE_OK(gears_split(scope, vector, PARTS, parts));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    replay_and_wait(graph, 1);
    double_hold(true);
    REQUIRE_OK(gears_scope_open(runtime, &looping));
    REQUIRE_OK(gears_replay_while(looping, graph, count, UINT64_MAX));
    await_launches(5);
    for (size_t index = 0; index < PARTS; index++) {
        SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(parts[index])));
    }
    await_launches(5 + PARTS);
    double_hold(false);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE_OK(gears_cancel(looping));
    REQUIRE_ERROR(gears_scope_close(looping), GEARS_ERROR_CANCELLED, "cancel");
    require_appended(vector, 100, 12);
    finish_runtime();
}

TEST(with_no_room_for_its_counter_a_loop_launches_one_graph_for_each_round) {
    start_runtime_with_budget(1, sizeof(int64_t) + sizeof(uint32_t));
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(6);
    REQUIRE_OK(gears_replay_while(scope, record_round(number, count, 0), count, 100));
    ck_assert_int_eq(read_number(number, 0), 111111);
    REQUIRE(double_calls("cuGraphCreate") == 1 && gpu_info(0).graphs == 5);
    finish_runtime();
}

/* Only the loop that goes round by round makes the count of CUDA graphs go on rising. */
TEST(loops_leave_one_stream_to_other_work) {
    start_runtime(1);
    gears_scope *looping = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &looping));
    for (int loop = 0; loop < 4; loop++) {
        gears_gear *count = make_count(UINT32_MAX);
        gears_graph *graph = record_round(make_number(0), count, 0);
        REQUIRE_OK(gears_replay_while(looping, graph, count, UINT64_MAX));
    }
    await_launches(100);
    gears_gear *number = make_number(0);
    SUBMIT(GPU_DIGIT(7, 0), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 7);
    REQUIRE_OK(gears_cancel(looping));
    REQUIRE_ERROR(gears_scope_close(looping), GEARS_ERROR_CANCELLED, "cancel");
    finish_runtime();
}
