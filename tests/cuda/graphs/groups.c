/* What a recorded CUDA graph may have besides plain kernels: host functions, views, accumulators
 * and scratch. An accumulator of a sum starts at 0, so to append a digit to it contributes that
 * digit. */
#include "recording.h"

#include <pthread.h>

TEST(a_function_that_can_be_captured_is_called_once_for_all_the_cuda_graphs) {
    host_start(0);
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    RECORD(recorder, CAPTURABLE_DIGIT(2), GEARS_USES(gears_update(number)));
    RECORD(recorder, GPU_DIGIT(3, 0), GEARS_USES(gears_update(number)));
    replay_and_wait(end_recording(recorder), 4);
    REQUIRE(runs == 2 && gpu_info(0).graphs == 3 && read_number(number, 0) == 123123123123);
    finish_runtime();
    host_stop();
}

TEST(a_function_that_fails_as_it_is_captured_fails_alone_and_by_name) {
    host_start(0);
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, CAPTURABLE_DIGIT(-1), GEARS_USES(gears_read(number)));
    RECORD(recorder, CAPTURABLE_DIGIT(2), GEARS_USES(gears_update(number)));
    gears_graph *graph = end_recording(recorder);
    for (int replay = 0; replay < 3; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED,
                      "task 'by_hand' failed: no such digit");
    }
    REQUIRE(gpu_info(0).graphs == 0 && read_number(number, 0) == 222);
    finish_runtime();
    host_stop();
}

static const append_frame *last_frames[2];

static int note_frame(gears_context *ctx, const gears_cuda_call *call) {
    const append_frame *frame = call->frame;
    last_frames[frame->digit - 1] = frame;
    return append_by_hand(ctx, call);
}

/* A copy that is captured reads its host memory at each replay. */
TEST(the_frame_of_a_captured_function_lasts_as_long_as_its_graph) {
    static const gears_cuda_task launch = {.function = note_frame, .flags = GEARS_CUDA_CAPTURABLE};
    static gears_code notes = {
        .name = "notes", .frame_size = sizeof(append_frame), .cuda = &launch};
    host_start(0);
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorders[] = {begin_recording(), begin_recording()};
    for (int64_t digit = 1; digit <= 2; digit++) {
        RECORD(recorders[0], .code = &notes, .arguments = &(append_frame){digit, 0},
               .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
        RECORD(recorders[1], GPU_DIGIT(9, 0), GEARS_USES(gears_update(number)));
    }
    replay_and_wait(end_recording(recorders[0]), 2);
    replay_and_wait(end_recording(recorders[1]), 1);
    REQUIRE(gpu_info(0).graphs == 2 && last_frames[0]->digit == 1 && last_frames[1]->digit == 2);
    finish_runtime();
    host_stop();
}

static gears_time spent;

static int append_and_time(gears_context *ctx, const gears_cuda_call *call) {
    REQUIRE_OK(gears_cuda_time_start(&spent, call));
    host_append(call->stream, call->arrays[0], (append_frame){2, SLOW / 100});
    REQUIRE_OK(gears_cuda_time_stop(&spent, call));
    return gears_exit(ctx);
}

TEST(a_function_that_uses_a_timer_is_called_and_timed_at_each_replay) {
    static const gears_cuda_task launch = {.function = append_and_time,
                                           .flags = GEARS_CUDA_CAPTURABLE};
    static gears_code timed = {.name = "timed", .cuda = &launch};
    host_start(0);
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    RECORD(recorder, .code = &timed, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
    gears_graph *graph = end_recording(recorder);
    for (int replay = 0; replay < 3; replay++) {
        spent.elapsed_ns = 0;
        replay_and_wait(graph, 1);
        REQUIRE(spent.elapsed_ns > 0);
    }
    REQUIRE(gpu_info(0).graphs == 0 && read_number(number, 0) == 121212);
    finish_runtime();
    host_stop();
}

static int wait_for_stream(gears_context *ctx, const gears_cuda_call *call) {
    host.driver.stream_synchronize(call->stream); /* which a capture does not allow */
    return gears_exit(ctx);
}

TEST(a_function_that_breaks_the_capture_leaves_its_group_to_run_task_by_task) {
    static const gears_cuda_task launch = {.function = wait_for_stream,
                                           .flags = GEARS_CUDA_CAPTURABLE};
    static gears_code waits = {.name = "waits", .cuda = &launch};
    host_start(0);
    start_runtime(1);
    gears_gear *numbers[] = {make_number(0), make_number(0)};
    gears_graph *graphs[2];
    for (size_t index = 0; index < 2; index++) {
        gears_scope *recorder = begin_recording();
        RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(numbers[0])));
        RECORD(recorder, CAPTURABLE_DIGIT(2), GEARS_USES(gears_update(numbers[1])));
        if (index == 0) {
            RECORD(recorder, .code = &waits, .on = GEARS_CUDA, GEARS_USES(gears_read(numbers[0])));
        }
        graphs[index] = end_recording(recorder);
    }
    replay_and_wait(graphs[0], 3);
    ck_assert_uint_eq(gpu_info(0).graphs, 0);
    replay_and_wait(graphs[1], 1); /* on the same lanes */
    REQUIRE(gpu_info(0).graphs == 1 && read_number(numbers[0], 0) == 1111 &&
            read_number(numbers[1], 0) == 2222);
    finish_runtime();
    host_stop();
}

TEST(views_are_in_a_cuda_graph_once_their_leaves_are_on_the_gpu_and_move_no_more_before) {
    start_runtime(1);
    gears_gear *vector = make_vector(8);
    gears_gear *halves[2];
    gears_gear *middle = NULL;
    REQUIRE_OK(gears_split(scope, vector, 2, halves));
    REQUIRE_OK(gears_view(scope, vector, &(gears_region){0, 3, 1, 2}, &middle));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(middle)));
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(middle)));
    gears_graph *graph = end_recording(recorder);
    replay_and_wait(graph, 2);
    REQUIRE_MOVED(2, 0);
    ck_assert_uint_eq(gpu_info(0).graphs, 0);
    SUBMIT(GPU_DIGIT(3, 0), GEARS_USES(gears_update(vector)));
    replay_and_wait(graph, 1);
    REQUIRE_MOVED(8, 0);
    REQUIRE(gpu_info(0).graphs == 1 && read_number(vector, 2) == 23 &&
            read_number(vector, 4) == 41212312);
    finish_runtime();
}

/* The contributions sum to 1 + 2 + ... + count, and then a 0 is appended. */
static gears_graph *record_sum(gears_gear *total, int64_t count) {
    gears_scope *recorder = begin_recording();
    for (int64_t digit = 1; digit <= count; digit++) {
        RECORD(recorder, GPU_DIGIT(digit, 0), GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    }
    RECORD(recorder, GPU_DIGIT(0, 0), GEARS_USES(gears_update(total)));
    return end_recording(recorder);
}

TEST_EACH(a_reduction_that_begins_and_ends_in_a_group_is_in_its_cuda_graph, 3) {
    start_runtime(1);
    int64_t count = (int64_t[]){1, 3, 37}[_i];
    gears_gear *total = make_number(0);
    replay_and_wait(record_sum(total, count), 3);
    REQUIRE_MOVED(1, 0);
    REQUIRE(gpu_info(0).graphs == 2 && read_number(total, 0) == count * (count + 1) / 2 * 1110);
    finish_runtime();
}

static void keep_later(void *into, const void *from, size_t count, void *user) {
    (void)user;
    memcpy(into, from, count * sizeof(int64_t));
}

TEST(a_users_operator_combines_the_contributions_in_their_order) {
    static const int64_t zero = 0;
    static const gears_operator later = {.name = "later",
                                         .size = sizeof zero,
                                         .identity = &zero,
                                         .combine = keep_later,
                                         .cuda = &copy_launch};
    start_runtime(1);
    gears_gear *last = make_number(0);
    gears_scope *recorder = begin_recording();
    for (int64_t digit = 1; digit <= 7; digit++) {
        RECORD(recorder, GPU_DIGIT(digit, 0), GEARS_USES(gears_reduce(last, &later)));
    }
    RECORD(recorder, GPU_DIGIT(9, 0), GEARS_USES(gears_update(last)));
    replay_and_wait(end_recording(recorder), 2);
    REQUIRE(gpu_info(0).graphs == 1 && read_number(last, 0) == 79);
    finish_runtime();
}

TEST(a_reduction_that_goes_on_after_the_replay_stays_out_of_the_cuda_graph) {
    start_runtime(1);
    gears_gear *total = make_number(0);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(number)));
    RECORD(recorder, GPU_DIGIT(5, 0), GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    replay_and_wait(end_recording(recorder), 3);
    REQUIRE(gpu_info(0).graphs == 2 && read_number(total, 0) == 15);
    finish_runtime();
}

/* Another gear then takes all the budget, and so evicts the accumulators. */
TEST(a_groups_accumulators_count_in_the_budget_and_are_made_again_after_an_eviction) {
    start_runtime_with_budget(1, sizeof(int64_t[100]));
    gears_gear *total = make_number(0);
    gears_graph *graph = record_sum(total, 2);
    replay_and_wait(graph, 2);
    REQUIRE(gpu_info(0).graphs == 1 && gpu_info(0).in_use >= sizeof(int64_t[3]));
    gears_gear *large = make_vector(100);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(large)));
    REQUIRE_OK(gears_destroy(scope, large));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    replay_and_wait(graph, 1);
    replay_and_wait(graph, 1);
    REQUIRE(gpu_info(0).graphs == 2 && read_number(total, 0) == 33330);
    finish_runtime();
}

/* The budget has room for a few of the scratch arrays, and not for one for each kernel. */
TEST(the_kernels_of_a_chain_share_their_scratch_memory) {
    start_runtime_with_budget(1, 4000);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    for (int64_t digit = 1; digit <= 6; digit++) {
        RECORD(recorder, GPU_DIGIT(digit, 0),
               GEARS_USES(gears_update(number), gears_scratch(1000)));
    }
    replay_and_wait(end_recording(recorder), 3);
    REQUIRE(gpu_info(0).graphs == 2 && read_number(number, 0) == 123456123456123456);
    finish_runtime();
}

/* ---- A lone accumulator, which lasts from one replay to the next. */

enum {
    REPLAYING_THREADS = 4,
    REPLAYS_OF_THREAD = 50
};

static gears_graph *record_adding_seven(gears_gear *total, gears_gear *copy) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(7, 0), GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    RECORD(recorder, GPU_COPY(copy, total));
    return end_recording(recorder);
}

static void *replay_in_own_scope(void *graph) {
    gears_scope *own = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &own));
    for (int replay = 0; replay < REPLAYS_OF_THREAD; replay++) {
        REQUIRE_OK(gears_replay(own, graph));
    }
    REQUIRE_OK(gears_scope_close(own));
    return NULL;
}

TEST(replays_from_several_threads_take_turns_with_a_lone_accumulator) {
    start_runtime(2);
    gears_gear *copy = make_number(0);
    gears_graph *graph = record_adding_seven(make_number(0), copy);
    pthread_t threads[REPLAYING_THREADS];
    for (size_t index = 0; index < REPLAYING_THREADS; index++) {
        ck_assert_int_eq(pthread_create(&threads[index], NULL, replay_in_own_scope, graph), 0);
    }
    for (size_t index = 0; index < REPLAYING_THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
    ck_assert_int_eq(read_number(copy, 0), 7L * REPLAYING_THREADS * REPLAYS_OF_THREAD);
    ck_assert_uint_gt(gpu_info(0).graphs, 0);
    finish_runtime();
}

TEST(a_lone_accumulator_that_was_evicted_is_started_again) {
    start_runtime_with_budget(1, sizeof(int64_t[100]));
    gears_gear *copy = make_number(0);
    gears_graph *graph = record_adding_seven(make_number(0), copy);
    for (uint64_t turn = 1; turn <= 3; turn++) {
        replay_and_wait(graph, 3);
        ck_assert_uint_ge(gpu_info(0).graphs, turn);
        gears_gear *filler = make_vector(100);
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(filler)));
        REQUIRE_OK(gears_destroy(scope, filler));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    ck_assert_int_eq(read_number(copy, 0), 63);
    finish_runtime();
}
