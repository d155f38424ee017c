#include "gpu.h"

#include <sys/resource.h>

GEARS_DECLARE(launch_digit, append_frame);

GEARS_CODE(after_kernel, append_frame, f) {
    *numbers_in(ctx, 0) *= 10;
    return ++f->digit <= 3 ? gears_goto(ctx, &launch_digit) : gears_exit(ctx);
}

GEARS_DEFINE(launch_digit, append_frame, f) {
    at_gate = 1;
    return gears_cuda_launch(ctx, &append_launch, &after_kernel);
}

TEST(a_chain_goes_on_at_next_with_its_data_back) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &launch_digit, .arguments = &(append_frame){1, SLOW},
           GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 102030);
    finish_runtime();
}

TEST(the_only_worker_is_free_while_a_kernel_runs_and_success_waits_for_it) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    SUBMIT(GPU_DIGIT(1, 50L * SLOW), GEARS_USES(gears_update(number)));
    test_sleep_ms(200);
    REQUIRE_OK(gears_submit(other, &(gears_task){.code = &count_run}));
    REQUIRE_OK(gears_scope_close(other));
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, NULL);
    finish_runtime();
}

static int64_t cpu_time_us(void) {
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000 + used.ru_utime.tv_usec +
           used.ru_stime.tv_usec;
}

/* A thread that spins would use the whole second. */
TEST(no_core_is_kept_busy_by_a_long_kernel) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    int64_t before = cpu_time_us();
    SUBMIT(GPU_DIGIT(2, 50L * SLOW), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 12);
    ck_assert_int_lt(cpu_time_us() - before, 300000);
    finish_runtime();
}

TEST(a_launch_has_three_dimensions_and_more_than_48_kib_of_shared_memory) {
    start_runtime(1);
    gears_gear *count = make_number(0);
    gears_cuda_task launch = {.kernel = "count_threads",
                              .image = kernels_ptx,
                              .grid = {2, 3, 4},
                              .block = {5, 6, 7},
                              .shared_bytes = 210 * sizeof(int64_t)};
    REQUIRE_OK(outcome_of(launch, count));
    ck_assert_int_eq(read_number(count, 0), 5040);
    launch.shared_bytes = 60 << 10;
    REQUIRE_OK(outcome_of(launch, count));
    ck_assert_int_eq(read_number(count, 0), 5040);
    finish_runtime();
}

TEST(the_default_geometry_covers_the_elements_of_slot_0) {
    start_runtime(1);
    gears_gear *counts = make_vector(1025);
    gears_cuda_task launch = {
        .kernel = "count_threads", .image = kernels_ptx, .shared_bytes = 8192};
    REQUIRE_OK(outcome_of(launch, counts));
    ck_assert_int_eq(read_number(counts, 0), 1280);
    launch.elements_per_thread = 4;
    launch.block[1] = 8;
    REQUIRE_OK(outcome_of(launch, counts));
    ck_assert_int_eq(read_number(counts, 0), 512);
    finish_runtime();
}

TEST(a_launch_that_cannot_be_made_names_the_cause_and_the_gpu_goes_on) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    const gears_cuda_parameter too_small[] = {{.source = GEARS_CUDA_POINTER},
                                              {GEARS_CUDA_FRAME, 0, 4}};
    const struct {
        gears_cuda_task launch;
        int status;
        const char *words;
    } cases[] = {
        {{.kernel = "copy", .image = kernels_ptx},
         GEARS_ERROR_INVALID,
         "4 parameters, and is given 2"},
        {{.kernel = "trap", .image = kernels_ptx, .parameters = too_small, .parameter_count = 2},
         GEARS_ERROR_INVALID,
         "parameter 1 has 8 bytes"},
        {{.kernel = "trap", .image = kernels_ptx, .block = {4096}}, GEARS_ERROR_DEVICE, "4096 x 1"},
        {{.kernel = "trap", .image = kernels_ptx, .shared_bytes = 1 << 20},
         GEARS_ERROR_DEVICE,
         "1048576 bytes of shared memory"},
        {{.kernel = "trap", .image = kernels_ptx, .grid = {1U << 31}}, GEARS_ERROR_LIMIT, "blocks"},
        {{.kernel = "trap", .image = ""}, GEARS_ERROR_INVALID, "no nvcc"},
        {{.kernel = "trap"}, GEARS_ERROR_INVALID, "an image or a file"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof cases[0]; index++) {
        REQUIRE_ERROR(outcome_of(cases[index].launch, number), cases[index].status,
                      cases[index].words);
    }
    gears_task elsewhere = {GPU_DIGIT(1, 0), .device = gpu_info(0).device_count};
    REQUIRE_ERROR(gears_submit(scope, &elsewhere), GEARS_ERROR_NO_DEVICE, "there is no GPU");
    SUBMIT(.code = &set_number, .arguments = &(int64_t){4}, GEARS_USES(gears_write(number)));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 42);
    finish_runtime();
}

TEST(more_launches_than_the_streams_hold_all_complete) {
    start_runtime(4);
    gears_gear *vector = make_vector(3000);
    static gears_gear *slices[3000];
    REQUIRE_OK(gears_split(scope, vector, 3000, slices));
    SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(vector)));
    for (size_t index = 0; index < 3000; index++) {
        SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(slices[index])));
    }
    for (size_t index = 0; index < 3000; index++) {
        REQUIRE(read_number(slices[index], 0) == 100 * (int64_t)index + 12);
    }
    finish_runtime();
}

GEARS_CODE(launch_from_piece, gears_range, range) {
    return gears_cuda_launch(ctx, &append_launch, NULL);
}

TEST(launches_that_would_give_wrong_data_are_refused) {
    start_runtime(1);
    gears_gear *whole = NULL;
    gears_gear *tiles[2];
    REQUIRE_OK(gears_create(scope, GEARS_MATRIX(int64_t, (int64_t[4]){0}, 2, 2), &whole));
    REQUIRE_OK(gears_tile(scope, whole, 1, 2, tiles));
    gears_cuda_task no_stride = {.kernel = "trap", .image = kernels_ptx};
    REQUIRE_ERROR(outcome_of(no_stride, tiles[0]), GEARS_ERROR_INVALID, "GEARS_CUDA_STRIDE");
    SUBMIT(.code = &launch_from_piece, .arguments = &(gears_range){0, 1, 1}, .flags = GEARS_LOOP,
           GEARS_USES(gears_update(tiles[1])));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "pieces of a loop");
    stop_runtime();
}

TEST(cancelling_stops_the_launches_that_are_not_yet_on_a_stream) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    for (int index = 0; index < 1000; index++) {
        SUBMIT(GPU_DIGIT(0, index == 0 ? 25L * SLOW : 0), GEARS_USES(gears_update(number)));
    }
    while (gpu_info(0).launches == 0) {
        test_sleep_ms(1);
    }
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_OK(gears_destroy(scope, number));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    ck_assert_uint_lt(gpu_info(0).launches, 1000);
    stop_runtime();
}
