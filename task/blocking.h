/* The threads that run GEARS_BLOCKING tasks. They start as they are needed, and stay. */
#ifndef GEARS_TASK_BLOCKING_H
#define GEARS_TASK_BLOCKING_H

#include "task/task.h"

#include <pthread.h>

enum {
    MAX_BLOCKING_THREADS = 64
};

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    task_list queued;
    size_t unfinished; /* queued or running */
    size_t thread_count;
    worker *threads[MAX_BLOCKING_THREADS];
    bool is_stopping;
} blocking_pool;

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
