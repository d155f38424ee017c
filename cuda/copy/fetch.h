/* Readying a task's leaves for the CPU. */
#ifndef GEARS_CUDA_COPY_FETCH_H
#define GEARS_CUDA_COPY_FETCH_H

#include "cuda/copy/attempt.h"

/* Returns true when the task can go on with TASK_SKIPS_FETCH, which this sets: it has its data, or
 * the cause why not. Otherwise it has been put to wait. */
bool gears_fetch_advance(engine_attempt *attempt);

/* The step of a task that has come for nothing else. */
void gears_fetch_step(device_engine *engine, task_record *task);

#endif
