/* Launching a kernel: checking its signature, choosing its grid and block, and passing its
 * arguments. */
#include "base/error.h"
#include "cuda/launch/frame.h"
#include "cuda/launch/launch.h"
#include "cuda/module/module.h"
#include "cuda/module/user_module.h"

enum {
    DEFAULT_BLOCK = 256,
    MOST_THREADS_OF_SMALL = 1 << 16,
    MOST_ON_ANY_AXIS = 65535 /* blocks of a grid */
};

static int check_signature(const launch_frame *frame) {
    const device_kernel *kernel = frame->kernel;
    if (!kernel->knows_parameters) {
        return GEARS_OK;
    }
    if (kernel->parameter_count != frame->launch.parameter_count) {
        return REFUSE(GEARS_ERROR_INVALID, "it takes %zu parameters, and is given %zu",
                      kernel->parameter_count, frame->launch.parameter_count);
    }
    for (size_t index = 0; index < kernel->parameter_count; index++) {
        gears_cuda_parameter parameter = frame->parameters[index];
        size_t size = parameter.source == GEARS_CUDA_FRAME ? parameter.size : sizeof(uint64_t);
        if (size != kernel->parameter_sizes[index]) {
            return REFUSE(GEARS_ERROR_INVALID, "parameter %zu has %zu bytes, and is given %zu",
                          index, kernel->parameter_sizes[index], size);
        }
    }
    return GEARS_OK;
}

static uint64_t divide_up(uint64_t count, uint64_t divisor) {
    return divisor > 1 ? (count + divisor - 1) / divisor : count;
}

static int choose_geometry(task_record *task) {
    launch_frame *frame = launch_of(task);
    uint32_t *grid = frame->launch.grid;
    uint32_t *block = frame->launch.block;
    for (size_t axis = 1; axis < 3; axis++) {
        grid[axis] = grid[axis] ? grid[axis] : 1;
        block[axis] = block[axis] ? block[axis] : 1;
    }
    uint64_t layers = (uint64_t)block[1] * block[2];
    if (!block[0]) {
        block[0] =
            (uint32_t)greater(lesser(DEFAULT_BLOCK, frame->kernel->most_threads) / layers, 1);
    }
    uint64_t blocks = grid[0];
    if (!blocks) {
        uint64_t threads = divide_up(gears_launch_length(task), frame->launch.elements_per_thread);
        blocks = divide_up(divide_up(threads, block[0]), layers);
        blocks = greater(divide_up(blocks, (uint64_t)grid[1] * grid[2]), 1);
    }
    if (blocks > INT32_MAX) {
        return REFUSE(GEARS_ERROR_LIMIT, "the grid would have over %d blocks", INT32_MAX);
    }
    grid[0] = (uint32_t)blocks;
    frame->is_small =
        (double)grid[0] * grid[1] * grid[2] * block[0] * (double)layers <= MOST_THREADS_OF_SMALL;
    return GEARS_OK;
}

/* Beyond 48 KiB a kernel must ask first. */
static int allow_shared_memory(const launch_frame *frame) {
    uint32_t bytes = frame->launch.shared_bytes;
    if (bytes <= frame->kernel->shared_bytes) {
        return GEARS_OK;
    }
    int status =
        DEVICE_CALL(frame->gpu,
                    function_set(frame->kernel->function, DRIVER_FUNCTION_MAX_DYNAMIC_SHARED,
                                 (int)lesser(bytes, INT32_MAX)),
                    "asking for %u bytes of shared memory", bytes);
    if (status == GEARS_OK) {
        frame->kernel->shared_bytes = bytes;
    }
    return status;
}

int gears_kernel_prepare(task_record *task) {
    launch_frame *frame = launch_of(task);
    int status =
        gears_kernel_find(task, frame->gpu, &frame->launch, &frame->module, &frame->kernel);
    if (status == GEARS_OK) {
        status = check_signature(frame);
    }
    if (status == GEARS_OK) {
        status = allow_shared_memory(frame);
    }
    return status == GEARS_OK ? choose_geometry(task) : status;
}

static uint64_t value_of(task_record *task, gears_cuda_parameter parameter) {
    const gears_gear *gear = gear_of_data(task->context.slots[parameter.index]);
    gears_region region = gear_region(gear);
    switch (parameter.source) {
    case GEARS_CUDA_POINTER:
        return buffer_address(operand_of(launch_of(task), gear, NULL)->buffer, &region);
    case GEARS_CUDA_ROWS:
        return region.rows;
    case GEARS_CUDA_COLUMNS:
        return region.columns;
    case GEARS_CUDA_STRIDE:
        return operand_of(launch_of(task), gear, NULL)->buffer->stride;
    default:
        return region_elements(&region);
    }
}

void gears_kernel_describe(task_record *task, kernel_call *call) {
    const launch_frame *frame = launch_of(task);
    call->node = (driver_kernel_node){.function = frame->kernel->function,
                                      .shared_bytes = frame->launch.shared_bytes,
                                      .arguments = call->addresses};
    memcpy(call->node.grid, frame->launch.grid, sizeof call->node.grid);
    memcpy(call->node.block, frame->launch.block, sizeof call->node.block);
    for (size_t index = 0; index < frame->launch.parameter_count; index++) {
        gears_cuda_parameter parameter = frame->parameters[index];
        if (parameter.source == GEARS_CUDA_FRAME) {
            call->addresses[index] = frame->caller_frame + parameter.index;
        } else {
            call->values[index] = value_of(task, parameter);
            call->addresses[index] = &call->values[index];
        }
    }
}

/* ---- Sending. */

static bool has_accepted_block(const launch_frame *frame) {
    const accepted_geometry *accepted = &frame->kernel->accepted;
    return memcmp(accepted->block, frame->launch.block, sizeof accepted->block) == 0 &&
           frame->launch.shared_bytes <= accepted->shared_bytes;
}

static uint32_t common_divisor(uint32_t first, uint32_t second) {
    return first == 0 ? second : common_divisor(second % first, first);
}

static void note_accepted(const launch_frame *frame) {
    accepted_geometry *accepted = &frame->kernel->accepted;
    if (!has_accepted_block(frame)) {
        *accepted = (accepted_geometry){.shared_bytes = frame->launch.shared_bytes};
        memcpy(accepted->block, frame->launch.block, sizeof accepted->block);
    }
    for (size_t axis = 0; axis < 3; axis++) {
        accepted->grid_divisors[axis] =
            common_divisor(accepted->grid_divisors[axis], frame->launch.grid[axis]);
    }
}

static bool will_be_accepted(const launch_frame *frame) {
    bool is_alike = has_accepted_block(frame);
    for (size_t axis = 0; is_alike && axis < 3; axis++) {
        uint32_t blocks = frame->launch.grid[axis];
        uint32_t divisor = frame->kernel->accepted.grid_divisors[axis];
        is_alike = blocks == divisor || (blocks <= MOST_ON_ANY_AXIS && blocks % divisor == 0);
    }
    return is_alike;
}

int gears_kernel_send(task_record *task, device_stream *stream) {
    launch_frame *frame = launch_of(task);
    kernel_call call;
    gears_kernel_describe(task, &call);
    gears_stream_end(stream);
    CUresult result = kernel_call_launch(&call, stream);
    if (result == DRIVER_SUCCESS) {
        note_accepted(frame);
        return GEARS_OK;
    }
    frame->kernel->accepted = (accepted_geometry){0};
    const uint32_t *grid = frame->launch.grid;
    const uint32_t *block = frame->launch.block;
    return gears_device_check(frame->gpu, result,
                              "launching %u x %u x %u blocks of %u x %u x %u threads", grid[0],
                              grid[1], grid[2], block[0], block[1], block[2]);
}

bool gears_kernel_defer(task_record *task, device_stream *stream) {
    launch_frame *frame = launch_of(task);
    kernel_call *call = will_be_accepted(frame) ? gears_deferred_add(stream) : NULL;
    if (!call) {
        return false;
    }
    gears_kernel_describe(task, call);
    if (frame->module) {
        frame->module->was_deferred = true;
    }
    return true;
}
