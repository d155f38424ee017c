#include "host.h"

TEST(data_follows_its_tasks_from_one_gpu_to_the_other) {
    start_runtime(2);
    gears_gear *vector = make_vector(100);
    SUBMIT(GPU_DIGIT(1, SLOW), .device = 1, GEARS_USES(gears_update(vector)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_uint_eq(gpu_info(0).budget, 0); /* it was not opened */
    SUBMIT(GPU_DIGIT(2, SLOW), GEARS_USES(gears_update(vector)));
    SUBMIT(GPU_DIGIT(3, 0), .device = 1, GEARS_USES(gears_update(vector)));
    require_appended(vector, 1000, 123);
    REQUIRE_MOVED(100, 100);
    ck_assert_uint_eq(gpu_info(1).launches, 2);
    stop_runtime();
}

TEST(both_keep_a_copy_to_read_and_a_write_waits_for_the_others_readers) {
    start_runtime(2);
    gears_gear *source = make_vector(100);
    gears_gear *copies[] = {make_vector(100), make_vector(100)};
    SUBMIT(GPU_COPY(copies[0], source));
    SUBMIT(GPU_COPY(copies[1], source), .device = 1);
    REQUIRE_MOVED(100, 0);
    SUBMIT(GPU_DIGIT(0, 5L * SLOW), .device = 1, GEARS_USES(gears_update(copies[1])));
    SUBMIT(GPU_COPY(copies[1], source), .device = 1);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(source)));
    gears_gear *late = make_vector(100);
    SUBMIT(GPU_COPY(late, source), .device = 1); /* its upload overwrites what the readers read */
    REQUIRE_MOVED(100, 100);
    require_appended(late, 10, 1);
    require_appended(copies[0], 1, 0);
    require_appended(copies[1], 1, 0);
    stop_runtime();
}

TEST(a_segment_launches_on_its_tasks_gpu_and_a_task_for_either_follows) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    REQUIRE_OK(gears_cuda_open(runtime, 0));
    SUBMIT(.code = &append_by_launch, .arguments = &(append_frame){1, 0}, .device = 1,
           GEARS_USES(gears_update(number)));
    SUBMIT(.code = &append_by_launch, .arguments = &(append_frame){2, 0}, .on = GEARS_EITHER,
           GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    ck_assert_uint_eq(gpu_info(1).launches, 2);
    finish_runtime();
}

TEST(a_fault_on_one_leaves_the_other_working) {
    start_runtime(2);
    gears_gear *lost = make_number(1);
    gears_gear *safe = make_number(2);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(lost)));
    SUBMIT(GPU_DIGIT(3, SLOW), .device = 1, GEARS_USES(gears_update(safe)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(.code = &trap_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "GPU 0 faulted");
    SUBMIT(GPU_DIGIT(1, 0), .device = 1, GEARS_USES(gears_update(lost)));
    SUBMIT(GPU_DIGIT(4, 0), .device = 1, GEARS_USES(gears_update(safe)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SKIPPED, "GPU 0 faulted");
    SUBMIT(GPU_COPY(lost, safe), .device = 1);
    ck_assert_int_eq(read_number(lost, 0), 234);
    finish_runtime();
}

TEST(memory_that_is_borrowed_on_one_comes_back_from_the_other) {
    host_start(1);
    start_runtime(2);
    gears_gear *gear = NULL;
    gears_data data = {.kind = GEARS_ARRAY, .array = host_values()};
    REQUIRE_OK(gears_cuda_borrow(scope, &data, host.stream, NULL, NULL, &gear));
    SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(gear)));
    REQUIRE_OK(gears_cuda_return(scope, gear, host.stream, GEARS_FOREVER));
    ck_assert_int_eq(host_read()[5], 51);
    finish_runtime();
    host_stop();
}

GEARS_CODE(count_instead, append_frame, f) {
    return gears_goto(ctx, &count_run);
}

TEST(borrowed_memory_is_outside_the_budget_of_its_own_gpu_alone) {
    host_start(0);
    start_runtime_with_budget(1, 800);
    gears_gear *loan = NULL;
    gears_gear *vector = make_vector(90);
    REQUIRE_OK(gears_cuda_borrow(scope, &(gears_data){GEARS_ARRAY, .array = host_values()},
                                 host.stream, NULL, NULL, &loan));
    gears_code both = count_instead;
    both.cuda = copy_on_gpu.cuda;
    SUBMIT(GPU_DIGIT(1, 0), .device = 1, GEARS_USES(gears_update(vector)));
    SUBMIT(.code = &both, .on = GEARS_EITHER, GEARS_USES(gears_update(loan), gears_read(vector)));
    ck_assert_int_eq(read_number(loan, 5), 51);
    finish_runtime();
    host_stop();
}

TEST(a_task_for_either_with_no_cpu_function_leaves_a_lost_gpu) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    REQUIRE_OK(gears_cuda_open(runtime, 1));
    SUBMIT(.code = &trap_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "GPU 0 faulted");
    SUBMIT(.code = &append_on_gpu, .arguments = &(append_frame){2, 0}, .on = GEARS_EITHER,
           GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

TEST(recorded_kernels_keep_their_gpus_and_a_loss_on_one_spoils_only_its_readers) {
    start_runtime(2);
    gears_gear *lost = make_number(0);
    gears_gear *copy = make_number(0);
    gears_gear *apart = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, GPU_COPY(copy, lost));
    RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(apart)));
    gears_graph *graph = end_recording(recorder);
    recorder = begin_recording();
    for (size_t kernel = 0; kernel < 4; kernel++) {
        RECORD(recorder, GPU_DIGIT(1, 0), .device = kernel / 2, GEARS_USES(gears_update(lost)));
    }
    gears_graph *on_both = end_recording(recorder);
    for (int replay = 0; replay < 2; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
        REQUIRE_OK(gears_replay(scope, on_both));
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(gpu_info(1).launches == 4 && gpu_info(1).graphs == 1);
    SUBMIT(.code = &trap_on_gpu, .on = GEARS_CUDA, .device = 1,
           GEARS_USES(gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "GPU 1 faulted");
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SKIPPED, "GPU 1 faulted");
    ck_assert_int_eq(read_number(apart, 0), 111);
    finish_runtime();
}
