#include "cuda/kernel.h"

#include "base/error.h"
#include "cuda/module.h"

enum {
    DEFAULT_BLOCK = 256,
    MOST_THREADS_OF_SMALL = 1 << 16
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

static int choose_geometry(task_record *task) {
    gears_cuda_task *launch = &launch_of(task)->launch;
    if (!launch->block[0]) {
        size_t rest = greater(launch->block[1], 1) * greater(launch->block[2], 1);
        size_t threads = lesser(DEFAULT_BLOCK, launch_of(task)->kernel->most_threads);
        launch->block[0] = (uint32_t)greater(threads / rest, 1);
    }
    gears_array first = gears_launch_array(task, 0);
    uint64_t blocks = launch->grid[0] ? launch->grid[0] : first.rows * first.columns;
    bool is_default = !launch->grid[0];
    for (size_t axis = 0; axis < 3; axis++) {
        launch->grid[axis] = launch->grid[axis] ? launch->grid[axis] : 1;
        launch->block[axis] = launch->block[axis] ? launch->block[axis] : 1;
    }
    const uint64_t divisors[] = {greater(launch->elements_per_thread, 1), launch->block[0],
                                 launch->block[1], launch->block[2]};
    for (size_t index = 0; is_default && index < 4; index++) {
        blocks = (blocks + divisors[index] - 1) / divisors[index];
    }
    if (blocks > INT32_MAX) {
        return REFUSE(GEARS_ERROR_LIMIT, "the grid would have over %d blocks", INT32_MAX);
    }
    launch->grid[0] = (uint32_t)greater(blocks, 1);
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
    int status = gears_kernel_find(frame->gpu, &frame->launch, &frame->kernel);
    if (status == GEARS_OK) {
        status = check_signature(frame);
    }
    if (status == GEARS_OK) {
        status = allow_shared_memory(frame);
    }
    return status == GEARS_OK ? choose_geometry(task) : status;
}

bool gears_kernel_is_small(const launch_frame *frame) {
    double threads = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        threads *= (double)frame->launch.grid[axis] * frame->launch.block[axis];
    }
    return threads <= MOST_THREADS_OF_SMALL;
}

static uint64_t value_of(task_record *task, gears_cuda_parameter parameter) {
    gears_array array = gears_launch_array(task, parameter.index);
    switch (parameter.source) {
    case GEARS_CUDA_POINTER:
        return (uintptr_t)array.pointer;
    case GEARS_CUDA_ROWS:
        return array.rows;
    case GEARS_CUDA_COLUMNS:
        return array.columns;
    case GEARS_CUDA_STRIDE:
        return array.stride;
    default:
        return array.rows * array.columns;
    }
}

int gears_kernel_send(task_record *task, device_stream *stream) {
    launch_frame *frame = launch_of(task);
    uint64_t values[GEARS_CUDA_MAX_PARAMETERS];
    void *addresses[GEARS_CUDA_MAX_PARAMETERS]; /* of the values, as the driver takes them */
    for (size_t index = 0; index < frame->launch.parameter_count; index++) {
        gears_cuda_parameter parameter = frame->parameters[index];
        if (parameter.source == GEARS_CUDA_FRAME) {
            addresses[index] = frame->caller_frame + parameter.index;
        } else {
            values[index] = value_of(task, parameter);
            addresses[index] = &values[index];
        }
    }
    const uint32_t *grid = frame->launch.grid;
    const uint32_t *block = frame->launch.block;
    return DEVICE_CALL(frame->gpu,
                       launch(frame->kernel->function, grid[0], grid[1], grid[2], block[0],
                              block[1], block[2], frame->launch.shared_bytes, stream->handle,
                              addresses, NULL),
                       "launching %u x %u x %u blocks of %u x %u x %u threads", grid[0], grid[1],
                       grid[2], block[0], block[1], block[2]);
}
