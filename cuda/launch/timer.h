/* Timing by events. */
#ifndef GEARS_CUDA_LAUNCH_TIMER_H
#define GEARS_CUDA_LAUNCH_TIMER_H

#include "cuda/launch/segment.h"

/* Whether it is that of a timer segment, whose gears only order it. For any thread. */
bool gears_launch_is_timer(const gears_cuda_task *launch);

/* A launch has ended: adds to the timers that it stopped, unless the GPU is lost. */
int gears_timers_collect(launch_frame *frame);

/* For the thread that closes the GPU, in its context: frees those that were never stopped. */
void gears_timers_abandon(device *gpu);

#endif
