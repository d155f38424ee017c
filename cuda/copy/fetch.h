/* A *fetch* readies a task's leaves for the CPU: it downloads what the task reads, and drops the
 * replicas of what it writes. */
#ifndef GEARS_CUDA_COPY_FETCH_H
#define GEARS_CUDA_COPY_FETCH_H

#include "cuda/copy/attempt.h"

/* Returns true, and sets TASK_SKIPS_FETCH, when the task has its data or the cause why not.
 * Otherwise the task has been put to wait. */
bool gears_fetch_advance(engine_attempt *attempt);

/* The step of a task that has come to the engine only for its data. */
void gears_fetch_step(device_engine *engine, task_record *task);

#endif
