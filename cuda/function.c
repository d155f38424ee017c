#include "cuda/function.h"

#include "base/error.h"
#include "codegear/dispatch.h"

#include <stdlib.h>

struct library_state {
    library_state *next;
    const gears_cuda_library *library;
    void (*close)(void *state);
    void *state;
};

/* From a wait, a timeout or a stall means that work is pending, so a failure must not look so. */
static int as_status(int result) {
    if (result == GEARS_OK || result == STEP_EXIT) {
        return GEARS_OK;
    }
    if (result > 0 || result < GEARS_ERROR_DEVICE || result == GEARS_ERROR_TIMEOUT ||
        result == GEARS_ERROR_STALLED) {
        return REFUSE(GEARS_ERROR_INVALID, "it must return GEARS_OK, gears_exit or gears_fail");
    }
    return REFUSE(result, "%s", gears_error_text_for(result));
}

static int find_state(gears_context *context, gears_cuda_call *call, device_stream *stream) {
    const gears_cuda_library *library = launch_of_call(call)->launch.library;
    for (const library_state *known = stream->libraries; known; known = known->next) {
        if (known->library == library) {
            call->state = known->state;
            return GEARS_OK;
        }
    }
    library_state *added = malloc(sizeof *added);
    if (!added) {
        return no_memory_for("a library's state");
    }
    void *state = NULL;
    int status = as_status(library->open(context, call, &state));
    if (status != GEARS_OK) {
        free(added);
        return status;
    }
    *added = (library_state){stream->libraries, library, library->close, state};
    call->state = state;
    stream->libraries = added;
    return GEARS_OK;
}

/* Whatever the function does with this, the task is unharmed. With a budget of one hop, a call that
 * ends a segment runs no other. */
static gears_context context_for_call(const task_record *task) {
    gears_context context = task->context;
    context.frame = launch_of(task)->caller_frame;
    context.frame_size = 0;
    context.extras = NULL;
    context.budget = 1;
    context.is_task = false;
    return context;
}

int gears_function_call(task_record *task, device_stream *stream) {
    launch_frame *frame = launch_of(task);
    device *gpu = frame->gpu;
    gears_array arrays[GEARS_CUDA_MAX_PARAMETERS];
    for (size_t slot = 0; slot < lesser(task->context.slot_count, GEARS_CUDA_MAX_PARAMETERS);
         slot++) {
        arrays[slot] = gears_launch_array(task, slot);
    }
    gears_cuda_call call = {.stream = stream->handle,
                            .device = gpu->index,
                            .user = frame->launch.user,
                            .frame = frame->caller_frame,
                            .arrays = arrays,
                            .internal = frame};
    gears_context context = context_for_call(task);
    gears_device_driver(gpu);
    int status = gpu->fault ? gears_failure_report(gpu->fault, 0) : GEARS_OK;
    if (status == GEARS_OK && frame->launch.library) {
        status = find_state(&context, &call, stream);
    }
    if (status == GEARS_OK) {
        status = as_status(frame->launch.function(&context, &call));
    }
    gears_context_end(&context);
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
