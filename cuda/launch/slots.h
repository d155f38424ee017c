/* A task's slots as a launch sees them: which it has pointers to, and what their arguments are. */
#ifndef GEARS_CUDA_LAUNCH_SLOTS_H
#define GEARS_CUDA_LAUNCH_SLOTS_H

#include "cuda/launch/segment.h"

/* For the thread that has the task: checks a launch against the slots, and fills in a new frame. */
int gears_launch_describe(gears_context *context, const gears_cuda_task *launch,
                          launch_frame *frame);

static inline bool source_needs_memory(gears_cuda_source source) {
    return source == GEARS_CUDA_POINTER || source == GEARS_CUDA_STRIDE;
}

/* A slot's array or struct as it lies on the host. It is empty for any other slot. */
gears_array gears_launch_shape(const task_record *task, size_t slot);

/* The same on the GPU, once the slot's view is reserved. */
gears_array gears_launch_array(task_record *task, size_t slot);

/* The elements of the first array among the slots, or 0. */
size_t gears_launch_length(const task_record *task);

#endif
