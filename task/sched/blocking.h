/* The threads that run GEARS_BLOCKING tasks. They start as they are needed, and stay. */
#ifndef GEARS_TASK_SCHED_BLOCKING_H
#define GEARS_TASK_SCHED_BLOCKING_H

#include "task/runtime.h"

#include <pthread.h>

static inline bool blocking_lacks_threads(blocking_pool *pool) {
    return atomic_load(&pool->lacks_threads);
}

/* For a pool that lacks threads: tries again to start them. Returns whether it still lacks them,
 * and has started no task for BLOCKING_STALL_MS. */
bool gears_blocking_is_stalled(gears_runtime *runtime);

typedef struct {
    size_t unfinished;
    size_t queued;              /* with every thread busy */
    size_t of_scope;            /* of those */
    char refusal[REFUSAL_SIZE]; /* why there are no more threads; empty if they are at the limit */
} blocking_backlog;

/* `outer` may be NULL. */
blocking_backlog gears_blocking_backlog(blocking_pool *pool, const outer_scope *outer);

/* The threads call `run_task`, which ends with gears_off_worker_end. */
void gears_blocking_init(blocking_pool *pool, void (*run_task)(worker *, task_record *));
void gears_blocking_stop(blocking_pool *pool);

/* After the workers have stopped too: one may still be unlocking the pool. */
void gears_blocking_clear(blocking_pool *pool);

/* Sees that there is at least one thread, so that an accepted task is sure to run. */
int gears_blocking_prepare(gears_runtime *runtime);

/* Whether a task waits for a thread. */
bool gears_blocking_has_queue(blocking_pool *pool);

void gears_blocking_queue(gears_runtime *runtime, task_record *task);

#endif
