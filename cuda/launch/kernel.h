/* Launching a kernel: its signature, its geometry and its arguments. */
#ifndef GEARS_CUDA_LAUNCH_KERNEL_H
#define GEARS_CUDA_LAUNCH_KERNEL_H

#include "cuda/launch/segment.h"

/* All that can fail before memory is reserved. It sets the frame's kernel and geometry. Even after
 * an error, the caller must release the frame's module if that is set. */
int gears_kernel_prepare(task_record *task);

int gears_kernel_send(task_record *task, device_stream *stream);

/* A launch as the driver takes it. It points into itself, and into the task's frame. */
typedef struct {
    driver_kernel_node node;
    uint64_t values[GEARS_CUDA_MAX_PARAMETERS];
    void *addresses[GEARS_CUDA_MAX_PARAMETERS]; /* of the values */
} kernel_call;

/* For a task that is prepared, and whose views have their buffers. */
void gears_kernel_describe(task_record *task, kernel_call *call);

#endif
