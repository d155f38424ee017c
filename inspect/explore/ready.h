/* The ready tasks of a schedule, as a binary heap in an array.
 *
 * Invariant: no task has a higher priority than its parent, which is at (index - 1) / 2. */
#ifndef GEARS_INSPECT_EXPLORE_READY_H
#define GEARS_INSPECT_EXPLORE_READY_H

#include "task/task.h"

typedef struct {
    task_record *task;
    uint64_t number;
    uint64_t priority;
} ready_task;

/* Adds a task to a heap of `count`, which has room for it. */
void gears_ready_push(ready_task *heap, size_t count, ready_task added);

/* Moves the task of the highest priority to the last place, and leaves a heap of `count` - 1. */
void gears_ready_pop(ready_task *heap, size_t count);

#endif
