/* Describing a launch: checking a gears_cuda_task, finding its operands and parameters in the
 * task's slots, and filling in its frame. That much is for whichever thread has the task. */
#include <gears/cuda.h>

#include "base/error.h"
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "cuda/launch/frame.h"
#include "cuda/launch/launch.h"
#include "cuda/module/image.h"
#include "task/device.h"
#include "task/uses.h"

#include <stdlib.h>

/* ---- Checks that need no task. */

enum {
    KERNEL_FLAGS = GEARS_CUDA_PASS_FRAME | GEARS_CUDA_OPTIONAL_SLOTS | GEARS_CUDA_GRID_2D
};

static bool are_null(void *const *pointers, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (pointers[index]) {
            return false;
        }
    }
    return true;
}

static int check_kernel(const gears_cuda_task *launch) {
    if (!launch->kernel || (!launch->image && !launch->file && !launch->module)) {
        return REFUSE(
            GEARS_ERROR_INVALID,
            "a CudaTask needs a function, or a kernel and an image or a file or a module");
    }
    if (launch->image && launch->module) {
        return REFUSE(GEARS_ERROR_INVALID, "kernel '%s' has both an image and a module",
                      launch->kernel);
    }
    if (launch->library) {
        return REFUSE(GEARS_ERROR_INVALID, "a library is for a function, not for a kernel");
    }
    if (launch->flags & GEARS_CUDA_CAPTURABLE) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "GEARS_CUDA_CAPTURABLE is for a function, not for a kernel");
    }
    if ((launch->flags & GEARS_CUDA_OPTIONAL_SLOTS) && !launch->parameters) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "kernel '%s' has optional slots, and so needs a list of parameters",
                      launch->kernel);
    }
    if (launch->parameter_count > 0 && !launch->parameters) {
        return REFUSE(GEARS_ERROR_INVALID, "kernel '%s' has a parameter count and no list",
                      launch->kernel);
    }
    return GEARS_OK;
}

static int check_function(const gears_cuda_task *launch) {
    if (launch->kernel || launch->image || launch->file || launch->module || launch->parameters ||
        launch->grid[0] || launch->block[0] || launch->shared_bytes ||
        (launch->flags & KERNEL_FLAGS)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "a function has no kernel, module, parameters, grid or block");
    }
    const gears_cuda_library *library = launch->library;
    if (library && (!library->open || !are_null(library->reserved, 2))) {
        return REFUSE(GEARS_ERROR_INVALID, "a library needs an `open`, and 0 in `reserved`");
    }
    return GEARS_OK;
}

bool gears_device_is_kernel(const gears_cuda_task *launch) {
    return launch->kernel != NULL;
}

int gears_device_check_launch(const gears_cuda_task *launch) {
    if (!launch) {
        return REFUSE(GEARS_ERROR_INVALID, "the segment has no GPU implementation");
    }
    if (!are_null(launch->reserved, sizeof launch->reserved / sizeof(void *)) ||
        (launch->flags & ~(size_t)(GEARS_CUDA_CAPTURABLE | KERNEL_FLAGS))) {
        return REFUSE(GEARS_ERROR_INVALID, "the CudaTask sets a member that this version lacks");
    }
    return launch->function ? check_function(launch) : check_kernel(launch);
}

/* ---- The slots. */

/* The slot's gear, if it is an array or a struct and no promise; or else NULL. */
static gears_gear *gear_in(const gears_context *context, size_t slot) {
    gears_gear *gear = slot < context->slot_count ? gear_of_data(context->slots[slot]) : NULL;
    return gear && !gear_is_promise(gear) && data_has_memory(&gear->data) ? gear : NULL;
}

launch_operand *gears_operand_around(launch_frame *frame, const gears_gear *gear,
                                     const gears_region *area) {
    GEARS_ASSERT(!frame->group);
    for (launch_operand *operand = frame->operands;
         operand < frame->operands + frame->operand_count; operand++) {
        if (operand->gear->root == gear->root) {
            gears_region region = area ? *area : gear_region(gear);
            if (region_contains(&operand->region, &region)) {
                return operand;
            }
        }
    }
    return NULL;
}

static bool must_unite(const launch_operand *older, const launch_operand *added) {
    return older->gear->root == added->gear->root &&
           (regions_overlap(&older->region, &added->region) ||
            region_contains(&added->region, &older->region));
}

/* The rectangle may grow over operands that it has passed, so each union starts the search again.
 */
size_t gears_operand_absorb(launch_operand *added, launch_operand *operands, size_t count) {
    size_t index = 0;
    while (index < count) {
        launch_operand *older = &operands[index++];
        if (must_unite(older, added)) {
            added->region = region_around(&older->region, &added->region);
            *older = operands[--count];
            index = 0;
        }
    }
    return count;
}

static int add_operand(launch_frame *frame, gears_gear *gear) {
    if (frame->operand_count == 0) {
        frame->operands[frame->operand_count++] = (launch_operand){gear, gear_region(gear), NULL};
        return GEARS_OK;
    }
    if (operand_of(frame, gear, NULL)) {
        return GEARS_OK;
    }
    launch_operand added = {gear, gear_region(gear), NULL};
    frame->operand_count = gears_operand_absorb(&added, frame->operands, frame->operand_count);
    if (frame->operand_count == GEARS_CUDA_MAX_PARAMETERS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a launch has at most %d gears and accumulators",
                      GEARS_CUDA_MAX_PARAMETERS);
    }
    frame->operands[frame->operand_count++] = added;
    return GEARS_OK;
}

/* Each is an operand, even with no pointer to it, since it may be yet to get the identity. */
static int add_accumulators(task_record *task, launch_frame *frame) {
    int status = GEARS_OK;
    TEMPORARY_EACH (own, task) {
        if (status == GEARS_OK && mode_reduces(temporary_mode(task, own))) {
            status = gears_operator_check_for_gpu(own->op);
            status = status == GEARS_OK ? add_operand(frame, &own->root->gear) : status;
        }
    }
    return status;
}

gears_array gears_launch_shape(const task_record *task, size_t slot) {
    const gears_gear *gear = gear_in(&task->context, slot);
    return gear ? gears_data_shape(&gear->data) : (gears_array){0};
}

gears_array gears_launch_array(task_record *task, size_t slot) {
    const gears_gear *gear = gear_in(&task->context, slot);
    const launch_operand *operand = gear ? operand_of(launch_of(task), gear, NULL) : NULL;
    if (!operand) {
        return (gears_array){0};
    }
    gears_array array = gears_data_shape(&gear->data);
    const device_buffer *buffer = operand->buffer;
    gears_region region = gear_region(gear);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): only the GPU follows it. */
    array.pointer = (void *)(uintptr_t)buffer_address(buffer, &region);
    array.stride = buffer->stride;
    return array;
}

static bool is_scratch(const task_record *task, size_t slot) {
    return UNLIKELY(task->flags & TASK_HAS_TEMPORARIES) && mode_is_scratch(task_modes(task)[slot]);
}

const gears_array *gears_launch_first_array(const task_record *task) {
    static const gears_array none = {0};
    for (size_t slot = 0; slot < task->context.slot_count; slot++) {
        const gears_gear *gear = gear_in(&task->context, slot);
        if (gear && gear->data.kind == GEARS_ARRAY && !is_scratch(task, slot)) {
            return &gear->data.array;
        }
    }
    return &none;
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
    bool is_known = parameter.source >= GEARS_CUDA_POINTER && parameter.source < GEARS_CUDA_FRAME;
    if (is_known && parameter.index >= context->slot_count &&
        (frame->launch.flags & GEARS_CUDA_OPTIONAL_SLOTS)) {
        return GEARS_OK;
    }
    gears_gear *gear = gear_in(context, parameter.index);
    if (!is_known || !gear) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "parameter %zu needs a source, and an array or struct gear in slot %u", index,
                      parameter.index);
    }
    return source_needs_memory(parameter.source) ? add_operand(frame, gear) : GEARS_OK;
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
    if (status != GEARS_OK || !(frame->launch.flags & GEARS_CUDA_PASS_FRAME)) {
        return status;
    }
    if (context->frame_size == 0) {
        return REFUSE(GEARS_ERROR_INVALID, "it has GEARS_CUDA_PASS_FRAME, and the frame is empty");
    }
    return add_parameter(context, frame,
                         (gears_cuda_parameter){GEARS_CUDA_FRAME, 0, context->frame_size});
}

static int describe_function(gears_context *context, launch_frame *frame) {
    if (gears_launch_is_timer(&frame->launch)) {
        return GEARS_OK;
    }
    if (context->slot_count > GEARS_CUDA_MAX_PARAMETERS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a host function's task has at most %d slots",
                      GEARS_CUDA_MAX_PARAMETERS);
    }
    int status = GEARS_OK;
    for (size_t slot = 0; status == GEARS_OK && slot < context->slot_count; slot++) {
        status = gear_in(context, slot) ? add_operand(frame, gear_in(context, slot)) : GEARS_OK;
    }
    return status;
}

int gears_launch_describe(gears_context *context, const gears_cuda_task *launch,
                          launch_frame *frame) {
    if (context->slot_count > 0 && (task_of_context(context)->flags & TASK_IS_PIECE)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "the pieces of a loop share their gears, and cannot launch");
    }
    memset(frame, 0, offsetof(launch_frame, operands));
    frame->header.step = gears_launch_start;
    frame->launch = *launch;
    frame->caller_frame = context->frame;
    if (UNLIKELY(task_of_context(context)->flags & TASK_HAS_TEMPORARIES)) {
        int status = add_accumulators(task_of_context(context), frame);
        if (status != GEARS_OK) {
            return status;
        }
    }
    if (launch->function) {
        return describe_function(context, frame);
    }
    int status = describe_kernel(context, frame);
    return status == GEARS_OK ? GEARS_OK
                              : REFUSE(status, "kernel '%s' of the module %s: %s", launch->kernel,
                                       image_name(launch), gears_last_error());
}

/* ---- A task that is placed on a GPU starts on the engine's thread, and has neither children nor a
 * caller. So it needs no sub-chain, and the engine lends it a frame. */

enum {
    MOST_SPARE_FRAMES = COMPUTE_STREAMS * (STREAM_LAUNCHES + MOST_DEFERRED)
};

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

static void lend_frame(task_record *task, launch_frame *frame) {
    frame->is_first_step = true;
    frame->ends_task = true;
    task_set_frame(task, frame);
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
        step = gears_engine_hand_off(context, frame);
    }
    if (step != STEP_HAND_OFF) {
        give_frame(engine, frame);
        return REFUSE(step, "task '%s': %s", code_name(task->code), gears_last_error());
    }
    lend_frame(task, frame);
    return step;
}

static int describe_own_launch(gears_context *context, launch_frame *frame) {
    return gears_launch_describe(context, task_of_context(context)->code->cuda, frame);
}

static int launch_own_kernel(gears_context *context, void *own_frame) {
    (void)own_frame;
    return gears_launch_frame_begin(context, describe_own_launch);
}

static gears_code device_code = {LIBRARY_SEGMENT(device_code), .name = "CudaTask",
                                 .run = launch_own_kernel};

gears_code *gears_device_code(void) {
    return &device_code;
}

bool gears_launch_directly(device_engine *engine, task_record *task) {
    if (context_next(&task->context) != code_id(&device_code) || !task_starts_plainly(task)) {
        return false;
    }
    launch_frame *frame = take_frame(engine);
    if (!frame) {
        return false;
    }
    if (describe_own_launch(&task->context, frame) != GEARS_OK) {
        give_frame(engine, frame);
        return false;
    }
    task_start(task);
    lend_frame(task, frame);
    gears_launch_start(engine, task);
    return true;
}
