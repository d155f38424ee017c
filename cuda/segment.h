/* The frame of the CudaTask segment, which the device's thread launches from. */
#ifndef GEARS_CUDA_SEGMENT_H
#define GEARS_CUDA_SEGMENT_H

#include <gears/cuda.h>

#include "task/task.h"

typedef struct {
    task_hand_off *hand_off;
    gears_cuda_task launch; /* checked; its parameters are the ones below */
    gears_cuda_parameter parameters[GEARS_CUDA_MAX_PARAMETERS];
    char *caller_frame;
    bool is_first_step; /* the task was placed on the GPU, so nothing of it has run */
    bool ends_task;
    bool released_early;
} launch_frame;

#endif
