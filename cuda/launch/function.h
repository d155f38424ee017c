/* Calling a host function with a stream, and the state that libraries keep for each stream. */
#ifndef GEARS_CUDA_LAUNCH_FUNCTION_H
#define GEARS_CUDA_LAUNCH_FUNCTION_H

#include "cuda/launch/segment.h"

static inline launch_frame *launch_of_call(const gears_cuda_call *call) {
    return call->internal;
}

int gears_function_call(task_record *task, device_stream *stream);

/* For the thread that closes the GPU, in its context. */
void gears_libraries_close(device_stream *stream);

#endif
