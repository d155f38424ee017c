/* The CudaTask segment: the one way in to a launch. It checks the description, and
 * then hands the task to the device's thread. */
#include "cuda/segment.h"

#include "base/error.h"
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "cuda/device.h"

static gears_code exit_code = {.name = "exit", .run = gears_do_nothing};

static int hand_over(gears_context *context, void *frame) {
    (void)frame;
    return context_aim(context, &exit_code, STEP_HAND_OFF);
}

static gears_code cuda_task_code = {.name = "CudaTask", .run = hand_over};

/* Children must be done with the gears, but what they left on the device can stay there. */
static int join_children(gears_context *context, void *frame) {
    (void)frame;
    task_of_context(context)->flags |= TASK_SKIPS_FETCH;
    return gears_join(context, &cuda_task_code);
}

static gears_code entry_code = {
    .name = "CudaTask", .run = join_children, .frame_size = sizeof(launch_frame)};

static bool gear_has_memory(const gears_gear *gear) {
    return !gear_is_promise(gear) && data_has_memory(&gear->data);
}

static int check_parameter(gears_context *context, gears_cuda_parameter parameter, size_t index) {
    if (parameter.source == GEARS_CUDA_FRAME) {
        if (parameter.size == 0 ||
            (uint64_t)parameter.index + parameter.size > context->frame_size) {
            return REFUSE(GEARS_ERROR_INVALID, "kernel parameter %zu is outside the frame", index);
        }
        return GEARS_OK;
    }
    const gears_gear *gear = gears_slot_gear(context, parameter.index);
    if (parameter.source < GEARS_CUDA_POINTER || parameter.source > GEARS_CUDA_FRAME || !gear ||
        !gear_has_memory(gear)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "kernel parameter %zu needs a source, and an array or struct gear in slot %u",
                      index, parameter.index);
    }
    return GEARS_OK;
}

static int add_parameter(gears_context *context, launch_frame *frame,
                         gears_cuda_parameter parameter) {
    size_t index = frame->launch.parameter_count++;
    if (index == GEARS_CUDA_MAX_PARAMETERS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a kernel has at most %d parameters",
                      GEARS_CUDA_MAX_PARAMETERS);
    }
    frame->parameters[index] = parameter;
    return check_parameter(context, parameter, index);
}

static int add_defaults_for(gears_context *context, launch_frame *frame, uint32_t slot) {
    const gears_gear *gear = gears_slot_gear(context, slot);
    if (!gear_has_memory(gear)) {
        return GEARS_OK;
    }
    gears_array shape = gears_data_shape(&gear->data);
    if (array_has_gaps(&shape)) {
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

static int copy_parameters(gears_context *context, launch_frame *frame) {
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

static int enter(gears_context *context, const gears_cuda_task *launch, gears_code *next,
                 bool is_first_step) {
    if (!launch || !launch->kernel || !launch->image == !launch->file) {
        return REFUSE(GEARS_ERROR_INVALID, "a CudaTask needs a kernel, and an image or a file");
    }
    if (launch->image && *(const char *)launch->image == '\0') {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the image is empty: the program was built with no nvcc");
    }
    if (context->slot_count > 0 && (task_of_context(context)->flags & TASK_IS_PIECE)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the pieces of a loop share their gears, and cannot launch");
    }
    launch_frame frame = {.hand_off = gears_device_post_launch,
                          .launch = *launch,
                          .caller_frame = context->frame,
                          .is_first_step = is_first_step,
                          .ends_task = !next && !context_in_sub_chain(context)};
    int status = copy_parameters(context, &frame);
    if (status != GEARS_OK) {
        return status;
    }
    return gears_call(context, &entry_code, &frame, next ? next : &exit_code);
}

int gears_cuda_launch(gears_context *ctx, const gears_cuda_task *launch, gears_code *next) {
    if (!ctx->is_task) {
        return gears_refuse_alone(ctx, "gears_cuda_launch");
    }
    int status = gears_device_open(task_runtime(task_of_context(ctx)));
    return status == GEARS_OK ? enter(ctx, launch, next, false) : status;
}

static int launch_own_kernel(gears_context *context, void *frame) {
    (void)frame;
    return enter(context, task_of_context(context)->code->cuda, NULL, true);
}

gears_code *gears_device_code(void) {
    static gears_code code = {.name = "CudaTask", .run = launch_own_kernel};
    return &code;
}
