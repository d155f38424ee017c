#include "gpu.h"

GEARS_CODE(launch_and_exit, gears_cuda_task, launch) {
    return gears_cuda_launch(ctx, launch, NULL);
}

static int outcome_of(gears_cuda_task launch, gears_gear *gear) {
    SUBMIT(.code = &launch_and_exit, .arguments = &launch, GEARS_USES(gears_write(gear)));
    return gears_wait(scope, GEARS_FOREVER);
}

TEST(a_module_comes_from_memory_or_from_a_file) {
    start_runtime(2);
    const char *name = NULL;
    REQUIRE_OK(gears_cuda_open(runtime, &name));
    REQUIRE(strlen(name) > 0);
    gears_gear *vector = make_vector(1000);
    gears_cuda_task from_file = append_launch;
    from_file.image = NULL;
    from_file.file = KERNELS_PTX_PATH;
    gears_code code = {.name = "from_file", .frame_size = sizeof(append_frame), .cuda = &from_file};
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    SUBMIT(.code = &code, .arguments = &(append_frame){2, 0}, .on = GEARS_CUDA,
           GEARS_USES(gears_update(vector)));
    ck_assert_int_eq(read_number(vector, 999), 99912);
    finish_runtime();
}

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

TEST(a_launch_has_three_dimensions_and_shared_memory) {
    start_runtime(1);
    gears_gear *count = make_number(0);
    gears_cuda_task launch = {.kernel = "count_threads",
                              .image = kernels_ptx,
                              .grid = {2, 3, 4},
                              .block = {5, 6, 7},
                              .shared_bytes = 210 * sizeof(int64_t)};
    SUBMIT(.code = &launch_and_exit, .arguments = &launch, GEARS_USES(gears_update(count)));
    ck_assert_int_eq(read_number(count, 0), 5040);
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
        {{.kernel = "absent", .image = kernels_ptx}, GEARS_ERROR_DEVICE, "kernel 'absent'"},
        {{.kernel = "copy", .file = "/nonexistent.ptx"}, GEARS_ERROR_DEVICE, "/nonexistent.ptx"},
        {{.kernel = "copy", .image = ".version 7.0\n.target sm_75\nnonsense"},
         GEARS_ERROR_DEVICE,
         "nonsense"},
        {{.kernel = "copy", .image = kernels_ptx},
         GEARS_ERROR_INVALID,
         "4 parameters, and is given 2"},
        {{.kernel = "trap", .image = kernels_ptx, .parameters = too_small, .parameter_count = 2},
         GEARS_ERROR_INVALID,
         "parameter 1 has 8 bytes"},
        {{.kernel = "trap", .image = kernels_ptx, .block = {4096}}, GEARS_ERROR_DEVICE, "4096 x 1"},
        {{.kernel = "trap"}, GEARS_ERROR_INVALID, "an image or a file"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof cases[0]; index++) {
        REQUIRE_ERROR(outcome_of(cases[index].launch, number), cases[index].status,
                      cases[index].words);
    }
    SUBMIT(.code = &set_number, .arguments = &(int64_t){4}, GEARS_USES(gears_write(number)));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 42);
    finish_runtime();
}

TEST(a_kernel_that_traps_fails_what_depends_on_it_and_cpu_work_goes_on) {
    start_runtime(2);
    gears_gear *lost = make_number(1);
    gears_gear *safe = make_number(2);
    SUBMIT(.code = &copy_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_write(lost), gears_read(safe)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(.code = &trap_on_gpu, .on = GEARS_CUDA, GEARS_USES(gears_update(lost)));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(lost)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(lost)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "kernel 'trap'");
    ck_assert_int_eq(runs, 0);
    REQUIRE_ERROR(gears_acquire(scope, gears_read(lost), GEARS_FOREVER, NULL), GEARS_ERROR_SKIPPED,
                  "the GPU faulted");
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(safe)));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){4}, GEARS_USES(gears_write(lost)));
    REQUIRE(read_number(safe, 0) == 23 && read_number(lost, 0) == 4);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(safe)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "the GPU faulted");
    stop_runtime();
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

TEST(after_a_fault_lost_data_can_be_written_anew_and_borrowers_are_told) {
    start_runtime(1);
    int64_t values[3] = {0};
    gears_gear *gears[3];
    for (size_t index = 0; index < 3; index++) {
        REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(int64_t, &values[index], 1), NULL, NULL,
                                &gears[index]));
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(gears[index]), gears_needs(1)));
    }
    keep_number(1, 0);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(.code = &trap_on_gpu, .on = GEARS_CUDA,
           GEARS_USES(gears_update(gears[0]), gears_needs(1)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "the GPU faulted");
    REQUIRE_ERROR(gears_cuda_open(runtime, NULL), GEARS_ERROR_NO_DEVICE, "the GPU faulted");
    REQUIRE_OK(gears_acquire(scope, gears_write(gears[0]), GEARS_FOREVER, NULL));
    values[0] = 5;
    REQUIRE_OK(gears_release(scope, gears[0]));
    ck_assert_int_eq(read_number(gears[0], 0), 5);
    REQUIRE_OK(gears_destroy(scope, gears[1]));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SKIPPED, "the GPU faulted");
    REQUIRE_ERROR(gears_runtime_destroy(runtime), GEARS_ERROR_DEVICE, "borrowed memory is stale");
}
