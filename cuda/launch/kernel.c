/* Launching a kernel: checking its signature, choosing its grid and block, and passing its
 * arguments. */
#include "base/error.h"
#include "cuda/launch/frame.h"
#include "cuda/launch/launch.h"
#include "cuda/module/module.h"
#include "cuda/module/user_module.h"

enum {
    DEFAULT_BLOCK = 256,
    DEFAULT_WIDTH = 32, /* of a block in two dimensions: a warp */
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

/* ---- The geometry. */

/* In a gears_cuda_geometry: a size that the user's function has not set. It is no likely result of
 * an overflow. */
static const size_t unset = SIZE_MAX / 3;

static bool take_size(size_t given, size_t least, uint32_t *size) {
    if (given == unset) {
        return true;
    }
    *size = (uint32_t)given;
    return given >= least && given <= INT32_MAX;
}

static int take_geometry(launch_frame *frame, const gears_cuda_geometry *geometry) {
    bool fits = take_size(geometry->shared_bytes, 0, &frame->launch.shared_bytes);
    for (size_t axis = 0; axis < 3; axis++) {
        fits &= take_size(geometry->grid[axis], 0, &frame->launch.grid[axis]);
        fits &= take_size(geometry->block[axis], 1, &frame->launch.block[axis]);
        frame->is_empty |= geometry->grid[axis] == 0;
    }
    return fits ? GEARS_OK
                : REFUSE(GEARS_ERROR_LIMIT, "its geometry has an empty block, or a size of over %d",
                         INT32_MAX);
}

static SLOW_PATH int ask_for_geometry(task_record *task) {
    launch_frame *frame = launch_of(task);
    gears_cuda_task *launch = &frame->launch;
    gears_array arrays[GEARS_CUDA_MAX_PARAMETERS] = {0};
    for (size_t slot = 0; slot < lesser(task->context.slot_count, GEARS_CUDA_MAX_PARAMETERS);
         slot++) {
        arrays[slot] = gears_launch_shape(task, slot);
        arrays[slot].pointer = NULL;
        arrays[slot].stride = 0;
    }
    gears_cuda_call call = {.device = frame->gpu->index,
                            .user = launch->user,
                            .frame = frame->caller_frame,
                            .arrays = arrays};
    gears_cuda_geometry geometry = {{unset, unset, unset}, {unset, unset, unset}, unset};
    launch->geometry(&call, &geometry);
    return take_geometry(frame, &geometry);
}

static uint64_t divide_up(uint64_t count, uint64_t divisor) {
    return divisor > 1 ? (count + divisor - 1) / divisor : count;
}

static void default_to(uint32_t *size, uint64_t value) {
    *size = *size ? *size : (uint32_t)greater(lesser(value, UINT32_MAX), 1);
}

static size_t default_threads(const launch_frame *frame) {
    return lesser(DEFAULT_BLOCK, frame->kernel->most_threads);
}

static void cover_elements(task_record *task) {
    launch_frame *frame = launch_of(task);
    uint32_t *grid = frame->launch.grid;
    uint32_t *block = frame->launch.block;
    default_to(&grid[1], 1);
    default_to(&block[1], 1);
    uint64_t layers = (uint64_t)block[1] * block[2];
    default_to(&block[0], layers > 1 ? default_threads(frame) / layers : default_threads(frame));
    if (!grid[0]) {
        const gears_array *array = gears_launch_first_array(task);
        uint64_t threads =
            divide_up(array->rows * array->columns, frame->launch.elements_per_thread);
        uint64_t blocks = divide_up(divide_up(threads, block[0]), layers);
        default_to(&grid[0], divide_up(blocks, (uint64_t)grid[1] * grid[2]));
    }
}

static void cover_rows_and_columns(task_record *task) {
    launch_frame *frame = launch_of(task);
    uint32_t *grid = frame->launch.grid;
    uint32_t *block = frame->launch.block;
    const gears_array *array = gears_launch_first_array(task);
    default_to(&block[0], lesser(DEFAULT_WIDTH, default_threads(frame)));
    default_to(&block[1], default_threads(frame) / block[0] / block[2]);
    default_to(&grid[0],
               divide_up(divide_up(array->columns, frame->launch.elements_per_thread), block[0]));
    default_to(&grid[1], divide_up(array->rows, block[1]));
}

static int choose_geometry(task_record *task) {
    launch_frame *frame = launch_of(task);
    int status = frame->launch.geometry ? ask_for_geometry(task) : GEARS_OK;
    if (status != GEARS_OK) {
        return status;
    }
    uint32_t *grid = frame->launch.grid;
    uint32_t *block = frame->launch.block;
    default_to(&grid[2], 1);
    default_to(&block[2], 1);
    if (frame->launch.flags & GEARS_CUDA_GRID_2D) {
        cover_rows_and_columns(task);
    } else {
        cover_elements(task);
    }
    if (UNLIKELY(frame->is_empty)) {
        grid[0] = 0;
    } else if (grid[1] > MOST_ON_ANY_AXIS || grid[2] > MOST_ON_ANY_AXIS) {
        return REFUSE(GEARS_ERROR_LIMIT,
                      "the grid would have %u x %u x %u blocks, and the most along y or z is %d",
                      grid[0], grid[1], grid[2], MOST_ON_ANY_AXIS);
    } else if (grid[0] > INT32_MAX) {
        return REFUSE(GEARS_ERROR_LIMIT, "the grid would have over %d blocks", INT32_MAX);
    }
    frame->is_small = (double)grid[0] * grid[1] * grid[2] * block[0] * block[1] * block[2] <=
                      MOST_THREADS_OF_SMALL;
    return GEARS_OK;
}

/* ---- Preparing, and the arguments. */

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

static int prepare_kernel(task_record *task) {
    launch_frame *frame = launch_of(task);
    int status =
        gears_kernel_find(task, frame->gpu, &frame->launch, &frame->module, &frame->kernel);
    if (status == GEARS_OK) {
        status = check_signature(frame);
    }
    if (status == GEARS_OK) {
        status = choose_geometry(task);
    }
    return status == GEARS_OK ? allow_shared_memory(frame) : status;
}

/* A function launches its own kernels, so its grid only sizes its accumulators' workspaces. */
static SLOW_PATH int ask_for_largest_grid(task_record *task) {
    launch_frame *frame = launch_of(task);
    int status = ask_for_geometry(task);
    frame->is_empty = false;
    for (size_t axis = 0; axis < 3; axis++) {
        default_to(&frame->launch.grid[axis], 1);
    }
    return status;
}

int gears_launch_prepare(task_record *task) {
    const launch_frame *frame = launch_of(task);
    if (frame->launch.kernel) {
        return frame->kernel ? GEARS_OK : prepare_kernel(task);
    }
    return frame->launch.geometry ? ask_for_largest_grid(task) : GEARS_OK;
}

static uint64_t value_of(task_record *task, gears_cuda_parameter parameter) {
    if (parameter.index >= task->context.slot_count) {
        return 0; /* an optional slot */
    }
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
    bool is_alike = !frame->is_empty && has_accepted_block(frame);
    for (size_t axis = 0; is_alike && axis < 3; axis++) {
        uint32_t blocks = frame->launch.grid[axis];
        uint32_t divisor = frame->kernel->accepted.grid_divisors[axis];
        is_alike = blocks == divisor || blocks % divisor == 0;
    }
    return is_alike;
}

int gears_kernel_send(task_record *task, device_stream *stream) {
    launch_frame *frame = launch_of(task);
    if (UNLIKELY(frame->is_empty)) {
        return GEARS_OK;
    }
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
