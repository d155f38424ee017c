/* Polling by an outside thread, before it sleeps in a wait. To be woken takes tens of microseconds,
 * so a wait that is likely to be short polls first, without the wait lock. */
#ifndef GEARS_TASK_WAIT_POLLING_H
#define GEARS_TASK_WAIT_POLLING_H

#include "task/runtime.h"

typedef struct {
    gears_runtime *runtime;
    int64_t start_ns;
    int64_t last_wait_ns; /* how long the last such wait took */
    bool may_run_tasks;
    int64_t now; /* polling.c sets this */
} wait_poll;

void gears_poll_begin(wait_poll *poll);

/* Pauses between two polls. Returns false, and does not pause, if the thread had better sleep. */
bool gears_poll_pause(wait_poll *poll);

#endif
