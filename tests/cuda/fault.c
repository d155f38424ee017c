/* Kernels that trap. Each test has a process of its own, since a fault is for the rest of it. */
#include "gpu.h"

#define TRAP .code = &trap_on_gpu, .on = GEARS_CUDA

TEST(a_kernel_that_traps_fails_what_depends_on_it_and_cpu_work_goes_on) {
    start_runtime(2);
    gears_gear *lost = make_number(1);
    gears_gear *safe = make_number(2);
    SUBMIT(GPU_COPY(lost, safe));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(TRAP, GEARS_USES(gears_update(lost)));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(lost)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(lost)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "kernel 'trap'");
    ck_assert_int_eq(runs, 0);
    REQUIRE_ERROR(gears_acquire(scope, gears_read(lost), GEARS_FOREVER, NULL), GEARS_ERROR_SKIPPED,
                  "GPU 0 faulted");
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(safe)));
    gears_code set_anywhere = set_number;
    set_anywhere.cuda = trap_on_gpu.cuda;
    SUBMIT(.code = &set_anywhere, .arguments = &(int64_t){4}, .on = GEARS_EITHER,
           GEARS_USES(gears_write(lost)));
    REQUIRE(read_number(safe, 0) == 23 && read_number(lost, 0) == 4);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(safe)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "GPU 0 faulted");
    stop_runtime();
}

TEST(after_a_fault_lost_data_can_be_written_anew_and_borrowers_are_told) {
    start_runtime(1);
    int64_t values[3] = {0};
    gears_gear *gears[3];
    for (size_t index = 0; index < 3; index++) {
        REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(int64_t, &values[index], 1), NULL, NULL,
                                &gears[index]));
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(gears[index])));
    }
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(TRAP, GEARS_USES(gears_update(gears[0])));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "GPU 0 faulted");
    REQUIRE_ERROR(gears_cuda_open(runtime, 0), GEARS_ERROR_NO_DEVICE, "GPU 0 faulted");
    REQUIRE_OK(gears_acquire(scope, gears_write(gears[0]), GEARS_FOREVER, NULL));
    values[0] = 5;
    REQUIRE_OK(gears_release(scope, gears[0]));
    ck_assert_int_eq(read_number(gears[0], 0), 5);
    REQUIRE_OK(gears_destroy(scope, gears[1]));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SKIPPED, "GPU 0 faulted");
    REQUIRE_ERROR(gears_runtime_destroy(runtime), GEARS_ERROR_DEVICE, "borrowed memory is stale");
}

GEARS_CODE(trap_and_go_on, gears_no_frame, frame) {
    return gears_cuda_launch(ctx, trap_on_gpu.cuda, &count_run);
}

TEST(a_chain_does_not_go_on_after_its_kernel_has_trapped) {
    start_runtime(1);
    SUBMIT(.code = &trap_and_go_on, GEARS_USES(gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE, "kernel 'trap'");
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

/* Without the switch, the slow kernel would be unconfirmed too, and would be reported first. */
TEST_EACH(the_debug_switch_names_the_task_at_fault, 2) {
    setenv("GEARS_CUDA_SYNC", _i ? "1" : "0", 1);
    start_runtime_with((gears_runtime_options){.flags = _i ? 0 : GEARS_RUNTIME_CUDA_SYNC});
    gears_gear *number = make_number(0);
    SUBMIT(GPU_DIGIT(1, SLOW), GEARS_USES(gears_update(number)));
    SUBMIT(TRAP, GEARS_USES(gears_update(number)));
    SUBMIT(GPU_DIGIT(2, 0), GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_DEVICE,
                  "failed in task 'trap_on_gpu': task 'trap_on_gpu' made GPU 0 fault");
    stop_runtime();
}
