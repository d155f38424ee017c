#include "cuda/function.h"

#include "base/error.h"

#include <stdlib.h>

struct library_state {
    library_state *next;
    const gears_cuda_library *library;
    void (*close)(void *state);
    void *state;
};

/* From a wait, a timeout or a stall means that work is pending, so a failure must not look so. */
static int as_status(int result) {
    if (result == GEARS_OK) {
        return GEARS_OK;
    }
    if (result > 0 || result < GEARS_ERROR_DEVICE || result == GEARS_ERROR_TIMEOUT ||
        result == GEARS_ERROR_STALLED) {
        return REFUSE(GEARS_ERROR_INVALID, "it returned %d, not GEARS_OK or gears_fail(...)",
                      result);
    }
    return REFUSE(result, "%s", gears_error_text_for(result));
}

static int find_state(task_record *task, device_stream *stream, void **state) {
    const gears_cuda_library *library = launch_of(task)->launch.library;
    for (const library_state *known = stream->libraries; known; known = known->next) {
        if (known->library == library) {
            *state = known->state;
            return GEARS_OK;
        }
    }
    library_state *added = malloc(sizeof *added);
    if (!added) {
        return no_memory_for("a library's state");
    }
    int status = as_status(library->open(&task->context, stream->handle, state));
    if (status != GEARS_OK) {
        free(added);
        return status;
    }
    *added = (library_state){stream->libraries, library, library->close, *state};
    stream->libraries = added;
    return GEARS_OK;
}

int gears_function_call(task_record *task, device_stream *stream) {
    launch_frame *frame = launch_of(task);
    device *gpu = frame->gpu;
    gears_array arrays[GEARS_CUDA_MAX_PARAMETERS];
    for (size_t slot = 0; slot < task->context.slot_count; slot++) {
        arrays[slot] = gears_launch_array(task, slot);
    }
    function_call running = {{stream->handle, gpu->index, NULL, frame->caller_frame, arrays},
                             frame};
    gears_device_driver(gpu);
    int status = gpu->fault ? gears_failure_report(gpu->fault, 0) : GEARS_OK;
    if (status == GEARS_OK && frame->launch.library) {
        status = find_state(task, stream, &running.call.state);
    }
    if (status == GEARS_OK) {
        status = as_status(frame->launch.function(&task->context, &running.call));
    }
    gpu->hub->current = NULL; /* it may have made another context current */
    return status;
}

void gears_libraries_close(device_stream *stream) {
    while (stream->libraries) {
        library_state *closed = stream->libraries;
        stream->libraries = closed->next;
        if (closed->close) {
            gears_call_back(closed->close, closed->state);
        }
        free(closed);
    }
}
