/* The CudaTask segment: the one way in to a launch. It checks the description, on whichever thread
 * has the task, and then hands the task to the hub. */
#include "cuda/launch/segment.h"

#include "base/error.h"
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "cuda/launch/slots.h"

#include <stdlib.h>

enum {
    MOST_SPARE_FRAMES = COMPUTE_STREAMS * STREAM_LAUNCHES
};

static gears_code exit_code = {LIBRARY_SEGMENT(exit_code), .name = "exit", .run = gears_do_nothing};

int gears_hand_to_hub(gears_context *context, void *frame) {
    ((hub_frame *)frame)->hand_off = gears_device_take;
    return context_aim(context, &exit_code, STEP_HAND_OFF);
}

static gears_code cuda_task_code = {LIBRARY_SEGMENT(cuda_task_code), .name = "CudaTask",
                                    .run = gears_hand_to_hub};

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
    frame.ends_task = !next && !context_in_sub_chain(ctx);
    return gears_call(ctx, &entry_code, &frame, next ? next : &exit_code);
}

/* ---- A task that is placed on a GPU starts on the hub's thread, and has neither children nor a
 * caller. So it needs no sub-chain, and borrows a frame. */

static launch_frame *take_frame(device_engine *engine) {
    launch_frame *frame = engine->spare_frames;
    if (!frame) {
        return malloc(sizeof *frame);
    }
    engine->spare_frames = frame->next_spare;
    engine->spare_frame_count--;
    return frame;
}

static void give_frame(device_engine *engine, launch_frame *frame) {
    if (engine->spare_frame_count == MOST_SPARE_FRAMES) {
        free(frame);
        return;
    }
    frame->next_spare = engine->spare_frames;
    engine->spare_frames = frame;
    engine->spare_frame_count++;
}

void gears_launch_frame_end(task_record *task) {
    launch_frame *frame = launch_of(task);
    if (frame->is_first_step) {
        task_set_frame(task, frame->caller_frame);
        give_frame(frame->gpu->engine, frame);
    }
}

void gears_launch_frames_free(device_engine *engine) {
    while (engine->spare_frames) {
        free(take_frame(engine));
    }
}

int gears_launch_frame_begin(gears_context *context,
                             int (*describe)(gears_context *, launch_frame *)) {
    task_record *task = task_of_context(context);
    device_engine *engine = runtime_engine(task_runtime(task));
    launch_frame *frame = take_frame(engine);
    if (!frame) {
        return no_memory_for("a launch");
    }
    int step = describe(context, frame);
    if (step == GEARS_OK) {
        step = gears_hand_to_hub(context, frame);
    }
    if (step != STEP_HAND_OFF) {
        give_frame(engine, frame);
        return REFUSE(step, "task '%s': %s", code_name(task->code), gears_last_error());
    }
    frame->is_first_step = true;
    frame->ends_task = true;
    task_set_frame(task, frame);
    return step;
}

static int describe_own_launch(gears_context *context, launch_frame *frame) {
    return gears_launch_describe(context, task_of_context(context)->code->cuda, frame);
}

static int launch_own_kernel(gears_context *context, void *own_frame) {
    (void)own_frame;
    return gears_launch_frame_begin(context, describe_own_launch);
}

gears_code *gears_device_code(void) {
    static gears_code code = {LIBRARY_SEGMENT(code), .name = "CudaTask", .run = launch_own_kernel};
    return &code;
}
