/* Where a worker finds its next task, when it has none of its own or others are due a turn. */
#ifndef GEARS_TASK_RUN_SEARCH_H
#define GEARS_TASK_RUN_SEARCH_H

#include "task/worker.h"

enum {
    TICKS_PER_POLL = 64
};

/* Blocks until there is a task. Returns NULL when the runtime stops. */
task_record *gears_find_work(worker *self);

/* A task that goes before the worker's own, or NULL. It is for each TICKS_PER_POLL-th tick, and for
 * when one of high priority waits. */
task_record *gears_take_preempting(worker *self);

#endif
