/* The CudaTask segment: the one way in to a launch. It checks the description, on whichever thread
 * has the task, and then hands the task to the hub. */
#include "cuda/segment.h"

#include "base/error.h"
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "cuda/image.h"
#include "cuda/timer.h"

#include <stdlib.h>

enum {
    MOST_SPARE_FRAMES = COMPUTE_STREAMS * STREAM_LAUNCHES
};

static gears_code exit_code = {.name = "exit", .run = gears_do_nothing};

int gears_hand_to_hub(gears_context *context, void *frame) {
    ((hub_frame *)frame)->hand_off = gears_device_take;
    return context_aim(context, &exit_code, STEP_HAND_OFF);
}

static gears_code cuda_task_code = {.name = "CudaTask", .run = gears_hand_to_hub};

/* Children must be done with the gears, but what they left on the device can stay there. */
static int join_children(gears_context *context, void *frame) {
    (void)frame;
    task_of_context(context)->flags |= TASK_SKIPS_FETCH;
    return gears_join(context, &cuda_task_code);
}

static gears_code entry_code = {
    .name = "CudaTask", .run = join_children, .frame_size = sizeof(launch_frame)};

/* NULL unless the slot has an array or a struct, and that is no promise. */
static gears_gear *gear_in(const gears_context *context, size_t slot) {
    gears_gear *gear = slot < context->slot_count ? gear_of_data(context->slots[slot]) : NULL;
    return gear && !gear_is_promise(gear) && data_has_memory(&gear->data) ? gear : NULL;
}

static bool lies_within(const gears_gear *gear, const gears_gear *outer) {
    while (gear && gear != outer) {
        gear = gear->whole;
    }
    return gear != NULL;
}

static void add_view(launch_frame *frame, gears_gear *gear) {
    if (view_of(frame, gear)) {
        return;
    }
    size_t kept = 0;
    for (size_t index = 0; index < frame->view_count; index++) {
        if (!lies_within(frame->views[index].gear, gear)) {
            frame->views[kept++] = frame->views[index];
        }
    }
    frame->views[kept] = (launch_view){.gear = gear};
    frame->view_count = kept + 1;
}

gears_array gears_launch_shape(const task_record *task, size_t slot) {
    const gears_gear *gear = gear_in(&task->context, slot);
    return gear ? gears_data_shape(&gear->data) : (gears_array){0};
}

gears_array gears_launch_array(task_record *task, size_t slot) {
    const gears_gear *gear = gear_in(&task->context, slot);
    const launch_view *view = view_of(launch_of(task), gear);
    if (!view) {
        return (gears_array){0};
    }
    gears_array array = gears_data_shape(&gear->data);
    const device_buffer *buffer = view->buffer;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): only the GPU follows it. */
    array.pointer = (void *)(uintptr_t)gears_buffer_address(buffer, gear);
    array.stride = buffer->stride;
    return array;
}

size_t gears_launch_length(const task_record *task) {
    for (size_t slot = 0; slot < task->context.slot_count; slot++) {
        const gears_gear *gear = gear_in(&task->context, slot);
        if (gear && gear->data.kind == GEARS_ARRAY) {
            return gear->data.array.rows * gear->data.array.columns;
        }
    }
    return 0;
}

static int add_parameter(gears_context *context, launch_frame *frame,
                         gears_cuda_parameter parameter) {
    size_t index = frame->launch.parameter_count++;
    if (index == GEARS_CUDA_MAX_PARAMETERS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a kernel has at most %d parameters",
                      GEARS_CUDA_MAX_PARAMETERS);
    }
    frame->parameters[index] = parameter;
    if (parameter.source == GEARS_CUDA_FRAME) {
        bool fits =
            parameter.size > 0 && (uint64_t)parameter.index + parameter.size <= context->frame_size;
        return fits ? GEARS_OK
                    : REFUSE(GEARS_ERROR_INVALID, "parameter %zu is outside the frame", index);
    }
    gears_gear *gear = gear_in(context, parameter.index);
    if (parameter.source < GEARS_CUDA_POINTER || parameter.source > GEARS_CUDA_FRAME || !gear) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "parameter %zu needs a source, and an array or struct gear in slot %u", index,
                      parameter.index);
    }
    if (source_needs_memory(parameter.source)) {
        add_view(frame, gear);
    }
    return GEARS_OK;
}

static int add_defaults_for(gears_context *context, launch_frame *frame, uint32_t slot) {
    const gears_gear *gear = gear_in(context, slot);
    if (!gear) {
        return GEARS_OK;
    }
    gears_array shape = gears_data_shape(&gear->data);
    if (array_has_gaps(&shape) || (shape.rows > 1 && gear->root->has_gaps_on_device)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "slot %u has gaps between its rows, so a pointer and a "
                      "length will not do: list the parameters, with GEARS_CUDA_STRIDE",
                      slot);
    }
    int status = add_parameter(context, frame, (gears_cuda_parameter){GEARS_CUDA_POINTER, slot, 0});
    if (status != GEARS_OK) {
        return status;
    }
    return add_parameter(context, frame, (gears_cuda_parameter){GEARS_CUDA_LENGTH, slot, 0});
}

static int describe_kernel(gears_context *context, launch_frame *frame) {
    if (image_is_empty(&frame->launch)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the image is empty: the program was built with no nvcc");
    }
    const gears_cuda_parameter *given = frame->launch.parameters;
    size_t count = given ? frame->launch.parameter_count : context->slot_count;
    frame->launch.parameters = NULL;
    frame->launch.parameter_count = 0;
    int status = GEARS_OK;
    for (uint32_t index = 0; status == GEARS_OK && index < count; index++) {
        status = given ? add_parameter(context, frame, given[index])
                       : add_defaults_for(context, frame, index);
    }
    return status;
}

static int describe_function(gears_context *context, launch_frame *frame) {
    if (gears_launch_is_timer(&frame->launch)) {
        return GEARS_OK;
    }
    if (context->slot_count > GEARS_CUDA_MAX_PARAMETERS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a host function's task has at most %d slots",
                      GEARS_CUDA_MAX_PARAMETERS);
    }
    for (size_t slot = 0; slot < context->slot_count; slot++) {
        if (gear_in(context, slot)) {
            add_view(frame, gear_in(context, slot));
        }
    }
    return GEARS_OK;
}

static int describe(gears_context *context, const gears_cuda_task *launch, launch_frame *frame) {
    if (context->slot_count > 0 && (task_of_context(context)->flags & TASK_IS_PIECE)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the pieces of a loop share their gears, and cannot launch");
    }
    memset(frame, 0, offsetof(launch_frame, views));
    frame->hub.step = gears_launch_start;
    frame->launch = *launch;
    frame->caller_frame = context->frame;
    if (launch->function) {
        return describe_function(context, frame);
    }
    int status = describe_kernel(context, frame);
    return status == GEARS_OK ? GEARS_OK
                              : REFUSE(status, "kernel '%s' of the module %s: %s", launch->kernel,
                                       image_name(launch), gears_last_error());
}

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
        status = describe(ctx, launch, &frame);
    }
    if (status != GEARS_OK) {
        return status;
    }
    frame.ends_task = !next && !context_in_sub_chain(ctx);
    return gears_call(ctx, &entry_code, &frame, next ? next : &exit_code);
}

/* ---- A task that is placed on a GPU starts on the hub's thread, and has neither children nor a
 * caller. So it needs no sub-chain, and borrows a frame. */

static launch_frame *take_frame(device_hub *hub) {
    launch_frame *frame = hub->spare_frames;
    if (!frame) {
        return malloc(sizeof *frame);
    }
    hub->spare_frames = frame->next_spare;
    hub->spare_frame_count--;
    return frame;
}

static void give_frame(device_hub *hub, launch_frame *frame) {
    if (hub->spare_frame_count == MOST_SPARE_FRAMES) {
        free(frame);
        return;
    }
    frame->next_spare = hub->spare_frames;
    hub->spare_frames = frame;
    hub->spare_frame_count++;
}

void gears_launch_frame_end(task_record *task) {
    launch_frame *frame = launch_of(task);
    if (frame->is_first_step) {
        task->context.frame = frame->caller_frame;
        give_frame(frame->gpu->hub, frame);
    }
}

void gears_launch_frames_free(device_hub *hub) {
    while (hub->spare_frames) {
        free(take_frame(hub));
    }
}

static int launch_own_kernel(gears_context *context, void *own_frame) {
    (void)own_frame;
    task_record *task = task_of_context(context);
    device_hub *hub = runtime_hub(task_runtime(task));
    launch_frame *frame = take_frame(hub);
    if (!frame) {
        return no_memory_for("a launch");
    }
    int step = describe(context, task->code->cuda, frame);
    if (step == GEARS_OK) {
        step = gears_hand_to_hub(context, frame);
    }
    if (step != STEP_HAND_OFF) {
        give_frame(hub, frame);
        return REFUSE(step, "task '%s': %s", code_name(task->code), gears_last_error());
    }
    frame->is_first_step = true;
    frame->ends_task = true;
    context->frame = frame;
    return step;
}

gears_code *gears_device_code(void) {
    static gears_code code = {.name = "CudaTask", .run = launch_own_kernel};
    return &code;
}
