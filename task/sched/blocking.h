/* The *blocking threads*, which run GEARS_BLOCKING tasks so that those hold up no worker. The
 * threads start as they are needed, and stay until the runtime ends. Their state is the
 * blocking_pool of runtime.h. */
#ifndef GEARS_TASK_SCHED_BLOCKING_H
#define GEARS_TASK_SCHED_BLOCKING_H

#include "task/runtime.h"

#include <pthread.h>

/* Whether a task waits for a thread that the system has refused to start. */
static inline bool blocking_lacks_threads(blocking_pool *pool) {
    return atomic_load(&pool->lacks_threads);
}

/* For a pool that lacks threads: tries again to start them. Returns whether the pool still lacks
 * them, and has started no task for BLOCKING_STALL_MS. */
bool gears_blocking_is_stalled(gears_runtime *runtime);

typedef struct {
    size_t unfinished;
    size_t queued;              /* tasks that wait because every thread is busy */
    size_t of_scope;            /* how many of the queued tasks are of the given scope */
    char refusal[REFUSAL_SIZE]; /* why there are no more threads; empty if they are at the limit */
} blocking_backlog;

/* What the pool has left to do, for stall detection and reports. `outer` may be NULL. */
blocking_backlog gears_blocking_backlog(blocking_pool *pool, const outer_scope *outer);

/* The threads call `run_task`, which ends with gears_off_worker_end. */
void gears_blocking_init(blocking_pool *pool, void (*run_task)(worker *, task_record *));
void gears_blocking_stop(blocking_pool *pool);

/* Call this only after the workers have stopped too, since a worker may still be unlocking the
 * pool. */
void gears_blocking_clear(blocking_pool *pool);

/* Starts a thread if the pool has none, so that an accepted task is sure to run. */
int gears_blocking_prepare(gears_runtime *runtime);

/* Whether a task waits for a thread. */
bool gears_blocking_has_queue(blocking_pool *pool);

void gears_blocking_queue(gears_runtime *runtime, task_record *task);

#endif
