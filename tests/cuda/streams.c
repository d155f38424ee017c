/* What Gears asks of the driver, as the double counts it. */
#include "double/double.h"
#include "gpu.h"

TEST(a_chain_is_sent_before_any_of_it_has_run_and_shares_its_events) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    double_hold(true);
    SUBMIT(.code = &count_run, GEARS_USES(gears_update(number), gears_needs(1)));
    for (int index = 0; index < 160; index++) {
        SUBMIT(GPU_DIGIT(0, 0), GEARS_USES(gears_update(number)));
    }
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(number)));
    keep_number(1, 0);
    await_launches(160);
    REQUIRE_ERROR(gears_wait(scope, 10), GEARS_ERROR_TIMEOUT, NULL);
    ck_assert_int_eq(runs, 1);
    double_hold(false);
    finish_runtime();
    ck_assert_int_le(double_calls("cuEventRecord"), 8);
    ck_assert_int_eq(double_calls("cuStreamWaitEvent"), 0);
    ck_assert_int_eq(double_calls("cuModuleLoadDataEx"), 1);
}

TEST(adjacent_slices_cross_in_one_copy) {
    start_runtime(1);
    gears_gear *whole = make_vector(10000);
    static gears_gear *slices[1000];
    REQUIRE_OK(gears_split(scope, whole, 1000, slices));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(whole)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    require_appended(whole, 10, 1);
    stop_runtime();
    ck_assert_int_eq(double_calls("cuMemcpyHtoDAsync_v2"), 1);
    ck_assert_int_eq(double_calls("cuMemcpyDtoHAsync_v2"), 1);
}

/* The double aborts if the kernel finds its memory gone. */
TEST(buffers_outlive_their_kernels_under_cancellation) {
    start_runtime_with_budget(1, 800);
    gears_gear *first = make_vector(100);
    double_hold(true);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(first)));
    await_launches(1);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(make_vector(100))));
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_OK(gears_destroy(scope, first));
    REQUIRE_ERROR(gears_wait(scope, 20), GEARS_ERROR_TIMEOUT, NULL);
    ck_assert_uint_eq(gpu_info(0).in_use, 800);
    double_hold(false);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    stop_runtime();
}

static void run_eight_slices(void) {
    gears_gear *whole = make_vector(800);
    gears_gear *slices[8];
    REQUIRE_OK(gears_split(scope, whole, 8, slices));
    for (size_t index = 0; index < 16; index++) {
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(slices[index % 8])));
    }
    require_appended(whole, 100, 11);
}

TEST_EACH(the_budget_is_never_passed_with_pools_or_without, 2) {
    double_set_pools(_i);
    start_runtime_with_budget(2, 2000);
    run_eight_slices();
    finish_runtime();
    ck_assert_uint_eq(double_peak_memory(0), 1600);
    ck_assert_int_eq(double_calls(_i ? "cuMemAlloc_v2" : "cuMemAllocFromPoolAsync"), 0);
}

TEST(memory_that_another_program_has_taken_means_eviction_and_only_then_an_error) {
    start_runtime(2);
    REQUIRE_OK(gears_cuda_open(runtime, 0));
    double_set_memory(800);
    run_eight_slices();
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(make_vector(101))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_MEMORY,
                  "808 bytes, and GPU 0 has no memory");
    stop_runtime();
}

/* With naps it is about a thousand; a thread that spins or yields makes far more. */
TEST(a_long_kernel_is_polled_seldom_and_an_idle_gpu_never) {
    start_runtime(1);
    SUBMIT(GPU_DIGIT(1, 25L * SLOW), GEARS_USES(gears_update(make_number(0))));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    long queries = double_calls("cuEventQuery");
    ck_assert_int_lt(queries, 3000);
    test_sleep_ms(20);
    ck_assert_int_eq(double_calls("cuEventQuery"), queries);
    /* The engine relaxes its mode for good, and the thread that opens the GPU there and back. */
    ck_assert_int_eq(double_calls("cuThreadExchangeStreamCaptureMode"), 3);
    ck_assert_uint_eq(gpu_info(0).budget, gpu_info(0).memory / 10 * 9);
    stop_runtime();
}

TEST(a_wait_is_not_held_up_by_the_launch_of_another_scope_behind_it) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(number), gears_needs(1)));
    REQUIRE_OK(gears_submit(
        other, &(gears_task){GPU_DIGIT(2, 50L * SLOW), GEARS_USES(gears_update(number))}));
    keep_number(1, 0);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE_ERROR(gears_wait(other, 0), GEARS_ERROR_TIMEOUT, NULL);
    REQUIRE_OK(gears_scope_close(other));
    stop_runtime();
}

/* The double aborts if the upload finds its memory gone. */
TEST(a_launch_that_is_refused_waits_for_its_upload) {
    start_runtime(1);
    gears_cuda_task too_wide = {.kernel = "trap", .image = kernels_ptx, .block = {4096}};
    double_hold(true);
    SUBMIT(.code = &launch_and_exit, .arguments = &too_wide,
           GEARS_USES(gears_update(make_matrix(1, 10, GEARS_PINNED))));
    REQUIRE_ERROR(gears_wait(scope, 50), GEARS_ERROR_TIMEOUT, NULL);
    double_hold(false);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "4096");
    stop_runtime();
}

TEST_EACH(replays_are_sent_before_any_has_run_whatever_their_kernel_groups, 3) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    for (int kernel = 0; kernel < (_i ? 2 : 1); kernel++) {
        RECORD(recorder, GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    }
    if (_i == 2) {
        RECORD(recorder, .code = &count_run);
    }
    gears_graph *graph = end_recording(recorder);
    double_hold(true);
    for (int replay = 0; replay < 3; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    await_launches(_i ? 6 : 3);
    REQUIRE_ERROR(gears_wait(scope, 10), GEARS_ERROR_TIMEOUT, NULL);
    double_hold(false);
    ck_assert_int_eq(read_number(number, 0), _i ? 111111 : 111);
    finish_runtime();
}
