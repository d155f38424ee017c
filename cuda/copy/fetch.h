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

/* For a launch that has been sent to `stream`, and has released its gears. If its parent waits in a
 * join for it alone, puts the small downloads that the parent will need right behind it, which
 * saves them a round trip of their own. */
void gears_fetch_ahead_for_parent(task_record *task, device_stream *stream);

#endif
