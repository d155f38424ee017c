/* Launching a kernel for a task, on the device's thread. */
#include "base/error.h"
#include "cuda/coherence.h"
#include "cuda/module.h"
#include "cuda/segment.h"
#include "cuda/stream.h"
#include "task/lobby.h"
#include "task/worker.h"

enum {
    DEFAULT_BLOCK = 256
};

typedef struct {
    const device_kernel *kernel;
    unsigned grid[3];
    unsigned block[3];
    uint64_t values[GEARS_CUDA_MAX_PARAMETERS];
    void *addresses[GEARS_CUDA_MAX_PARAMETERS]; /* of the values, as the driver takes them */
    gears_gear *gears[GEARS_CUDA_MAX_PARAMETERS];
    size_t gear_count;
} kernel_call;

static launch_frame *frame_of(task_record *task) {
    return task->context.frame;
}

static int check_signature(const device_kernel *kernel, const launch_frame *frame) {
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

static uint64_t value_of(const gears_gear *gear, gears_cuda_source source) {
    gears_array shape = gears_data_shape(&gear->data);
    switch (source) {
    case GEARS_CUDA_POINTER:
        return gears_mirror_address(gear);
    case GEARS_CUDA_ROWS:
        return shape.rows;
    case GEARS_CUDA_COLUMNS:
        return shape.columns;
    case GEARS_CUDA_STRIDE:
        return shape.stride;
    default:
        return shape.rows * shape.columns;
    }
}

static int bind_parameter(device *gpu, task_record *task, size_t index, kernel_call *call) {
    gears_cuda_parameter parameter = frame_of(task)->parameters[index];
    if (parameter.source == GEARS_CUDA_FRAME) {
        call->addresses[index] = frame_of(task)->caller_frame + parameter.index;
        return GEARS_OK;
    }
    gears_gear *gear = gears_slot_gear(&task->context, parameter.index);
    if (parameter.source == GEARS_CUDA_POINTER) {
        int status = gears_mirror_reserve(gpu, gear->root);
        if (status != GEARS_OK) {
            return status;
        }
        call->gears[call->gear_count++] = gear;
    }
    call->values[index] = value_of(gear, parameter.source);
    call->addresses[index] = &call->values[index];
    return GEARS_OK;
}

static int choose_geometry(task_record *task, kernel_call *call) {
    const gears_cuda_task *launch = &frame_of(task)->launch;
    for (size_t axis = 0; axis < 3; axis++) {
        call->grid[axis] = launch->grid[axis] ? launch->grid[axis] : 1;
        call->block[axis] = launch->block[axis] ? launch->block[axis] : 1;
    }
    if (!launch->block[0]) {
        call->block[0] = DEFAULT_BLOCK;
    }
    const gears_gear *first = gears_slot_gear(&task->context, 0);
    if (launch->grid[0] || !first || gear_is_promise(first)) {
        return GEARS_OK;
    }
    uint64_t blocks = value_of(first, GEARS_CUDA_LENGTH);
    const uint64_t divisors[] = {greater(launch->elements_per_thread, 1), call->block[0],
                                 call->block[1], call->block[2]};
    for (size_t index = 0; index < 4; index++) {
        blocks = (blocks + divisors[index] - 1) / divisors[index];
    }
    if (blocks > INT32_MAX) {
        return REFUSE(GEARS_ERROR_LIMIT, "the default grid would have over %d blocks", INT32_MAX);
    }
    call->grid[0] = (unsigned)greater(blocks, 1);
    return GEARS_OK;
}

/* All that can fail before anything is put on a stream. */
static int prepare(device *gpu, task_record *task, kernel_call *call) {
    const launch_frame *frame = frame_of(task);
    call->gear_count = 0;
    int status = gears_kernel_find(gpu, &frame->launch, &call->kernel);
    if (status == GEARS_OK) {
        status = check_signature(call->kernel, frame);
    }
    for (size_t index = 0; status == GEARS_OK && index < frame->launch.parameter_count; index++) {
        status = bind_parameter(gpu, task, index, call);
    }
    return status == GEARS_OK ? choose_geometry(task, call) : status;
}

static int send_kernel(launch_data *data, kernel_call *call) {
    const unsigned *grid = call->grid;
    const unsigned *block = call->block;
    return DRIVER_CALL(data->gpu,
                       launch(call->kernel->function, grid[0], grid[1], grid[2], block[0], block[1],
                              block[2], frame_of(data->task)->launch.shared_bytes,
                              data->gpu->streams[data->stream].handle, call->addresses, NULL),
                       "launching %u x %u x %u blocks of %u x %u x %u threads", grid[0], grid[1],
                       grid[2], block[0], block[1], block[2]);
}

/* Successors need not wait for a kernel that ends its task, since the leaves record it. But they do
 * if a leaf has no such record, or if the task still has work to do on the CPU: cleanups, or gears
 * and parts of its own to bring home. */
static bool may_release_early(const launch_data *data) {
    task_record *task = data->task;
    return frame_of(task)->ends_task && !data->has_unseen_leaf && !task->family &&
           !task->context.extras->cleanups;
}

static int send(launch_data *data, kernel_call *call) {
    int status = gears_coherence_send(data);
    if (status == GEARS_OK) {
        status = send_kernel(data, call);
    }
    device_operation *operation = gears_stream_commit(data->gpu, data->stream, &status);
    if (!operation) {
        return status;
    }
    operation->launcher = data->task;
    gears_coherence_commit(data, operation->number);
    if (may_release_early(data)) {
        frame_of(data->task)->released_early = true;
        gears_schedule_all(gears_task_release(data->task));
    }
    return GEARS_OK;
}

static int send_or_queue(device *gpu, task_record *task, kernel_call *call) {
    launch_data data = {.gpu = gpu,
                        .task = task,
                        .gears = call->gears,
                        .gear_count = call->gear_count,
                        .is_first_step = frame_of(task)->is_first_step};
    gears_coherence_plan(&data);
    device_stream *stream = &gpu->streams[data.stream];
    if (stream_is_full(stream)) {
        task_list_append(&stream->backlog, task);
        return GEARS_OK;
    }
    return send(&data, call);
}

static void fail(task_record *task, int status) {
    gears_error_format(status, "kernel '%s' of task '%s' failed: %s", frame_of(task)->launch.kernel,
                       code_name(task->code), gears_last_error());
    gears_task_note_error(task, status);
}

void gears_launch_start(device *gpu, task_record *task) {
    kernel_call call;
    int status = gpu->fault ? gears_failure_report(gpu->fault, 0) : prepare(gpu, task, &call);
    if (status == GEARS_OK) {
        status = send_or_queue(gpu, task, &call);
    }
    if (status != GEARS_OK) {
        fail(task, status);
        task->phase = PHASE_ENDING;
        gears_device_return(task);
    }
}

void gears_launch_finish(task_record *task, failure *fault) {
    if (fault) {
        fail(task, gears_failure_report(fault, 0));
    }
    task->phase = fault || frame_of(task)->ends_task ? PHASE_ENDING : PHASE_JOINED;
    if (frame_of(task)->released_early) {
        gears_lobby_run_elsewhere(NULL, task); /* no user code is left, so it needs no worker */
    } else {
        gears_device_return(task);
    }
}
