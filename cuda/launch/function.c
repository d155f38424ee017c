/* Calling a host function with a stream, and the state that libraries keep for each stream. */
#include "base/error.h"
#include "codegear/alone.h"
#include "codegear/dispatch.h"
#include "cuda/launch/group.h"
#include "cuda/launch/launch.h"

#include <stdlib.h>

struct library_state {
    library_state *next;
    hash_entry entry; /* by the address of its gears_cuda_library */
    void (*close)(void *state);
    void *state;
};

static int as_status(int result) {
    if (result == GEARS_OK || result == STEP_EXIT) {
        return GEARS_OK;
    }
    if (result > 0 || !gears_can_report(result)) {
        return REFUSE(GEARS_ERROR_INVALID, "it must return GEARS_OK, gears_exit or gears_fail");
    }
    return REFUSE(result, "%s", gears_error_text_for(result));
}

static library_state *state_in(device_stream *stream, const gears_cuda_library *library) {
    hash_entry *known = gears_hash_table_find(&stream->libraries_by_address, (uintptr_t)library);
    return known ? CONTAINER_OF(known, library_state, entry) : NULL;
}

static void enter_state(library_state *added, device_stream *stream,
                        const gears_cuda_library *library, void *state) {
    *added = (library_state){stream->libraries, {.key = (uintptr_t)library}, library->close, state};
    stream->libraries = added;
    gears_hash_table_add(&stream->libraries_by_address, &added->entry);
}

void *gears_library_find(device_stream *stream, const gears_cuda_library *library) {
    const library_state *known = state_in(stream, library);
    return known ? known->state : NULL;
}

bool gears_library_add(device_stream *stream, const gears_cuda_library *library, void *state) {
    library_state *added = malloc(sizeof *added);
    if (added) {
        enter_state(added, stream, library, state);
    }
    return added != NULL;
}

static int find_state(gears_context *context, gears_cuda_call *call, device_stream *stream) {
    const gears_cuda_library *library = launch_of_call(call)->launch.library;
    const library_state *known = state_in(stream, library);
    if (known) {
        call->state = known->state;
        return GEARS_OK;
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
    call->state = state;
    enter_state(added, stream, library, state);
    return GEARS_OK;
}

typedef struct {
    gears_cuda_call call;
    device_stream *stream;
} pending_call;

static int open_library(gears_context *context, void *argument) {
    pending_call *pending = argument;
    bool has_library = launch_of_call(&pending->call)->launch.library != NULL;
    return has_library ? find_state(context, &pending->call, pending->stream) : GEARS_OK;
}

static int open_and_call(gears_context *context, void *argument) {
    pending_call *pending = argument;
    const gears_cuda_task *launch = &launch_of_call(&pending->call)->launch;
    int status = open_library(context, pending);
    return status == GEARS_OK ? as_status(launch->function(context, &pending->call)) : status;
}

/* The function gets a stand-in for the task's Context, so that nothing it does with a Context harms
 * the task. */
static int call_for(task_record *task, device_stream *stream,
                    int (*body)(gears_context *, void *)) {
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
    gears_device_driver(gpu);
    int status = gpu->fault
                     ? gears_failure_report(gpu->fault, 0)
                     : gears_context_stand_in(&task->context, body, &(pending_call){call, stream});
    gpu->engine->current = NULL; /* it may have made another context current */
    return status;
}

int gears_function_open(task_record *task, device_stream *stream) {
    return call_for(task, stream, open_library);
}

int gears_function_call(task_record *task, device_stream *stream) {
    return call_for(task, stream, open_and_call);
}

void gears_libraries_close(device_stream *stream) {
    gears_hash_table_take_all(&stream->libraries_by_address);
    while (stream->libraries) {
        library_state *closed = stream->libraries;
        stream->libraries = closed->next;
        if (closed->close) {
            gears_call_back(closed->close, closed->state);
        }
        free(closed);
    }
}
