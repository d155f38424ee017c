/* Launching a kernel: its signature, its geometry and its arguments. */
#ifndef GEARS_CUDA_KERNEL_H
#define GEARS_CUDA_KERNEL_H

#include "cuda/segment.h"

/* All that can fail before memory is reserved. It sets the frame's kernel and geometry. */
int gears_kernel_prepare(task_record *task);

int gears_kernel_send(task_record *task, device_stream *stream);

#endif
