/* The threads that run GEARS_BLOCKING tasks. They start as they are needed, and stay. */
#ifndef GEARS_TASK_SCHED_BLOCKING_H
#define GEARS_TASK_SCHED_BLOCKING_H

#include "task/task.h"

#include <pthread.h>

enum {
    MAX_BLOCKING_THREADS = 64,
    BLOCKING_STALL_MS = 2000,
    REFUSAL_SIZE = 160
};

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    task_list queued;
    size_t unfinished; /* queued or running */
    size_t thread_count;
    worker *threads[MAX_BLOCKING_THREADS];
    bool is_stopping;

    /* Set while a task waits for a thread that the system has refused. Threads that wait in the
     * lobby then try again now and then, and report a stall if that does not help. It is set before
     * a worker is woken, whose going to sleep again wakes those; all sequentially consistent. */
    atomic_bool lacks_threads;
    int64_t last_progress_ns; /* meanwhile: when it was set, or a task last started */
    char refusal[REFUSAL_SIZE];
} blocking_pool;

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

void gears_blocking_init(blocking_pool *pool);
void gears_blocking_stop(blocking_pool *pool);

/* After the workers have stopped too: one may still be unlocking the pool. */
void gears_blocking_clear(blocking_pool *pool);

/* Sees that there is at least one thread, so that an accepted task is sure to run. */
int gears_blocking_prepare(gears_runtime *runtime);

/* Whether a task waits for a thread. */
bool gears_blocking_has_queue(blocking_pool *pool);

void gears_blocking_queue(gears_runtime *runtime, task_record *task);

#endif
