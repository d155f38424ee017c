/* With the GPUs hidden, these hold on every machine. */
#include "support/tasks.h"

#include <gears/cuda.h>

static const gears_cuda_task launch = {.kernel = "any", .image = "text"};

GEARS_CODE_WITH_CUDA(launch_it, gears_no_frame, frame, &launch) {
    return gears_cuda_launch(ctx, &launch, &count_run);
}

TEST(each_use_of_a_missing_gpu_says_why_and_the_cpu_goes_on) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    start_runtime(1);
    REQUIRE_ERROR(gears_cuda_open(runtime, NULL), GEARS_ERROR_NO_DEVICE, "driver");
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){.code = &launch_it, .on = GEARS_CUDA}),
                  GEARS_ERROR_NO_DEVICE, "driver");
    gears_data *pinned = GEARS_VECTOR(int, NULL, 1);
    pinned->array.place = GEARS_PINNED;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_create(scope, pinned, &gear));
    SUBMIT(.code = &launch_it);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_NO_DEVICE, "'launch_it' failed");
    SUBMIT(.code = &count_run);
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_launch_needs_a_task) {
    REQUIRE_ERROR(gears_run(&launch_it, NULL), GEARS_ERROR_INVALID, "runs alone");
}
