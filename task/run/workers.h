/* The threads that are workers: their loop, and how they find tasks. */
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

/* A task that goes before the worker's own, or NULL. It is for each TICKS_PER_POLL-th tick, and for
 * when one of high priority waits. */
task_record *gears_take_preempting(worker *self);

/* ---- serial.c */

/* The thread of the one worker. */
void *gears_serial_work(void *argument);

#endif
