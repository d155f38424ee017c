/* gears_cuda_launch: a launch as one step of a chain. The worker that has the task checks and
 * describes the launch, joins the task's children, and then hands the task to the engine. */
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "cuda/launch/frame.h"

static gears_code cuda_task_code = {LIBRARY_SEGMENT(cuda_task_code), .name = "CudaTask",
                                    .run = gears_engine_hand_off};

/* Children must be done with the gears, but what they left on the device can stay there. */
static int join_children(gears_context *context, void *frame) {
    (void)frame;
    task_skip_next_fetch(task_of_context(context));
    return gears_join(context, &cuda_task_code);
}

static gears_code entry_code = {LIBRARY_SEGMENT(entry_code), .name = "CudaTask",
                                .run = join_children, .frame_size = sizeof(launch_frame)};

int gears_cuda_launch(gears_context *ctx, const gears_cuda_task *launch, gears_code *next) {
    if (!ctx->is_task) {
        return gears_refuse_alone(ctx, "gears_cuda_launch");
    }
    launch_frame frame;
    int status = gears_device_check_launch(launch);
    if (status == GEARS_OK) {
        status = gears_device_open(task_runtime(task_of_context(ctx)), ctx->device);
    }
    if (status == GEARS_OK) {
        status = gears_launch_describe(ctx, launch, &frame);
    }
    if (status != GEARS_OK) {
        return status;
    }
    frame.ends_task = !next && !ctx->is_in_sub_chain;
    return gears_call(ctx, &entry_code, &frame, next ? next : &gears_engine_exit_code);
}
