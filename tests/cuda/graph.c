/* Groups of recorded kernels. A first replay launches them one by one, and later ones as a CUDA
 * graph wherever that cannot be told apart. */
#include "graphs/recording.h"

static gears_graph *record_digits(gears_gear *gear, int64_t cycles) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, cycles), GEARS_USES(gears_update(gear)));
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(gear)));
    return end_recording(recorder);
}

TEST(a_kernel_group_becomes_one_graph_and_its_data_stays_on_the_gpu) {
    start_runtime(1);
    gears_gear *vector = make_vector(100);
    replay_and_wait(record_digits(vector, SLOW / 10), 4);
    REQUIRE(gpu_info(0).graphs == 3 && gpu_info(0).launches == 8);
    REQUIRE_MOVED(100, 0);
    require_appended(vector, 100000000, 12121212);
    finish_runtime();
}

TEST(a_graph_uploads_what_it_reads_first_and_not_what_it_writes_first) {
    start_runtime(1);
    gears_gear *from = make_vector(10);
    gears_gear *to = make_vector(10);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_COPY(to, from));
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(to)));
    gears_graph *graph = end_recording(recorder);
    replay_and_wait(graph, 1);
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(from)));
    SUBMIT(.code = &set_number, GEARS_USES(gears_write(to)));
    replay_and_wait(graph, 1);
    REQUIRE(gpu_info(0).graphs == 1);
    REQUIRE_MOVED(20, 0);
    require_appended(to, 100, 12);
    finish_runtime();
}

TEST(kernel_groups_take_turns_with_cpu_tasks_and_with_launches_from_segments) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_access access = gears_update(number);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, SLOW / 10), GEARS_USES(access));
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(access));
    RECORD(recorder, DIGIT(3), GEARS_USES(access));
    RECORD(recorder, GPU_DIGIT(4, 0), GEARS_USES(access));
    RECORD(recorder, .code = &append_by_launch, .arguments = &(append_frame){5, 0},
           GEARS_USES(access));
    RECORD(recorder, GPU_DIGIT(6, 0), GEARS_USES(access));
    RECORD(recorder, GPU_DIGIT(7, 0), GEARS_USES(access));
    replay_and_wait(end_recording(recorder), 2);
    REQUIRE(gpu_info(0).graphs == 3 && gpu_info(0).launches == 12);
    ck_assert_int_eq(read_number(number, 0), 12345671234567);
    finish_runtime();
}

/* Each copy takes the value on by one gear, so a missing edge loses it. */
TEST_EACH(a_kernel_group_is_cut_for_its_kernels_and_not_for_its_gears, 2) {
    start_runtime(1);
    gears_gear *ring[200];
    size_t count = _i ? 200 : 3;
    size_t copies = _i ? 199 : 1500;
    for (size_t index = 0; index < count; index++) {
        ring[index] = make_number(0);
    }
    gears_scope *recorder = begin_recording();
    for (size_t index = 0; index < copies; index++) {
        RECORD(recorder, GPU_COPY(ring[(index + 1) % count], ring[index % count]));
    }
    gears_graph *graph = end_recording(recorder);
    replay_and_wait(graph, 1);
    uint64_t before = gpu_info(0).graphs;
    SUBMIT(DIGIT(7), GEARS_USES(gears_update(ring[0])));
    replay_and_wait(graph, 1);
    REQUIRE(gpu_info(0).graphs == before + (_i ? 1 : 3) && read_number(ring[count - 1], 0) == 7);
    finish_runtime();
}

TEST(poison_skips_only_the_kernels_that_read_it) {
    start_runtime(1);
    gears_gear *spoilt = make_number(0);
    gears_gear *sound = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(spoilt)));
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(sound)));
    gears_graph *graph = end_recording(recorder);
    replay_and_wait(graph, 2);
    SUBMIT(FAILING(1), GEARS_USES(gears_write(spoilt)));
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    SUBMIT(.code = &set_number, GEARS_USES(gears_write(spoilt)));
    replay_and_wait(graph, 1);
    REQUIRE(gpu_info(0).graphs == 2 && read_number(spoilt, 0) == 1 &&
            read_number(sound, 0) == 2222);
    finish_runtime();
}

TEST(a_kernel_that_cannot_be_launched_fails_alone_and_by_name) {
    start_runtime(1);
    static gears_cuda_task missing = {.kernel = "no_such_kernel", .image = kernels_ptx};
    static gears_code missing_code = {.name = "missing", .cuda = &missing};
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &missing_code, .on = GEARS_CUDA, GEARS_USES(gears_read(number)));
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    gears_graph *graph = end_recording(recorder);
    for (int replay = 0; replay < 3; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
        REQUIRE(gears_wait(scope, GEARS_FOREVER) != GEARS_OK &&
                strstr(gears_last_error(), "no_such_kernel"));
    }
    REQUIRE(gpu_info(0).graphs == 0 && read_number(number, 0) == 111);
    finish_runtime();
}

/* While the first gear is evicted, the second takes its memory. */
TEST(a_graph_follows_its_data_to_new_memory_and_needs_no_more_than_one_task_does) {
    start_runtime_with_budget(1, sizeof(int64_t[2][100]));
    gears_gear *vectors[3] = {make_vector(100), make_vector(100), make_vector(100)};
    gears_graph *graph = record_digits(vectors[0], 0);
    replay_and_wait(graph, 2);
    gears_scope *recorder = begin_recording();
    for (size_t index = 0; index < 3; index++) {
        RECORD(recorder, GPU_DIGIT(3, 0), GEARS_USES(gears_update(vectors[index])));
    }
    replay_and_wait(end_recording(recorder), 2);
    SUBMIT(GPU_COPY(vectors[1], vectors[2]));
    replay_and_wait(graph, 2);
    REQUIRE(gpu_info(0).graphs == 2 && gpu_info(0).evictions > 0);
    require_appended(vectors[0], 10000000000, 1212331212);
    require_appended(vectors[1], 100, 33);
    finish_runtime();
}

TEST(cancelled_replays_poison_what_they_write_and_one_in_flight_outlives_its_graph) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_graph *graph = record_digits(number, SLOW);
    replay_and_wait(graph, 1);
    REQUIRE_OK(gears_replay(scope, graph));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_use(number, GEARS_READ | GEARS_ORDER_ONLY)));
    REQUIRE_OK(gears_replay(scope, graph));
    gears_graph_destroy(graph);
    test_await(&at_gate, 1);
    REQUIRE_OK(gears_cancel(scope));
    gate = 1;
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "cancel");
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), GEARS_FOREVER, NULL),
                  GEARS_ERROR_SKIPPED, "cancel");
    REQUIRE(gpu_info(0).launches == 4);
    finish_runtime();
}

TEST_EACH(a_trap_in_a_graph_fails_it_and_the_debug_switch_names_the_task, 2) {
    start_runtime_with((gears_runtime_options){.flags = _i ? GEARS_RUNTIME_CUDA_SYNC : 0});
    gears_gear *number = make_number(0);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(2, 0), GEARS_USES(gears_update(number)));
    RECORD(recorder, .code = &trap_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_update(number)));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(number)));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE,
                  _i ? "task 'trap_on_gpu' made GPU 0 fault" : "2 recorded kernels, from 'append'");
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

/* The kernel has a pointer to its first slot alone. */
TEST(a_kernel_that_only_declares_a_gear_leaves_it_where_it_is) {
    start_runtime(1);
    gears_gear *seen = make_number(0);
    gears_gear *unseen = make_number(0);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(unseen)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(unseen)));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_DIGIT(3, 0), GEARS_USES(gears_update(seen), gears_read(unseen)));
    RECORD(recorder, GPU_DIGIT(4, 0), GEARS_USES(gears_update(seen)));
    replay_and_wait(end_recording(recorder), 2);
    REQUIRE_MOVED(2, 1);
    ck_assert_int_eq(read_number(seen, 0), 3434);
    finish_runtime();
}

TEST(a_host_function_is_called_at_each_replay_and_parts_two_kernel_groups) {
    start_runtime(1);
    static const gears_cuda_task call = {.function = count_call};
    static gears_code call_code = {.name = "call", .cuda = &call};
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    for (int64_t digit = 1; digit <= 4; digit++) {
        RECORD(recorder, GPU_DIGIT(digit, 0), GEARS_USES(gears_update(number)));
        if (digit == 2) {
            RECORD(recorder, .code = &call_code, .on = GEARS_CUDA, GEARS_USES(gears_read(number)));
        }
    }
    replay_and_wait(end_recording(recorder), 2);
    REQUIRE(runs == 2 && gpu_info(0).graphs == 3 && read_number(number, 0) == 12341234);
    finish_runtime();
}
