/* The worker threads: starting and stopping them, their loop, and how they find tasks. The state of
 * each is in task/worker.h. */
#ifndef GEARS_TASK_RUN_WORKERS_H
#define GEARS_TASK_RUN_WORKERS_H

#include "task/run/run.h"

enum {
    TICKS_PER_POLL = 64
};

/* ---- worker.c */

int gears_workers_start(gears_runtime *runtime);

void gears_workers_stop(gears_runtime *runtime);

/* ---- search.c */

/* Blocks until there is a task. Returns NULL when the runtime stops. */
task_record *gears_find_work(worker *self);

/* Returns a task that should run before the worker's own, or NULL. Call it at every
 * TICKS_PER_POLL-th tick, and whenever a task of high priority waits. */
task_record *gears_take_preempting(worker *self);

/* ---- serial.c */

/* The loop of the one worker of a serial run. */
void *gears_serial_work(void *argument);

#endif
