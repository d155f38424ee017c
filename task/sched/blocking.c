/* The pool of blocking threads: one locked queue, and a thread for each unfinished task, up to
 * MAX_BLOCKING_THREADS. See blocking.h. */
#include "task/sched/blocking.h"

#include "allocator/memory.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "task/worker.h"

#include <stdio.h>
#include <stdlib.h>

static bool wants_a_thread(const blocking_pool *pool) {
    return pool->unfinished > pool->thread_count && pool->thread_count < MAX_BLOCKING_THREADS;
}

/* Returns NULL when the pool stops. */
static task_record *wait_for_task(blocking_pool *pool, bool finished_one) {
    pthread_mutex_lock(&pool->lock);
    pool->unfinished -= finished_one;
    while (!pool->queued.first && !pool->is_stopping) {
        pthread_cond_wait(&pool->has_work, &pool->lock);
    }
    task_record *task = task_list_take(&pool->queued);
    if (task) {
        task->scope.outer->blocking_queued--;
    }
    if (blocking_lacks_threads(pool)) {
        pool->last_progress_ns = gears_clock_ns();
        atomic_store(&pool->lacks_threads, wants_a_thread(pool));
    }
    pthread_mutex_unlock(&pool->lock);
    return task;
}

static void *serve(void *argument) {
    worker *self = argument;
    blocking_pool *pool = &self->runtime->blocking;
    gears_worker_enter(self);
    for (task_record *task = wait_for_task(pool, false); task; task = wait_for_task(pool, true)) {
        pool->run_task(self, task);
    }
    return NULL;
}

static int add_thread(gears_runtime *runtime) {
    worker *added = gears_memory_zeroed(1, sizeof *added);
    if (!added) {
        return no_memory_for("a blocking thread");
    }
    added->runtime = runtime;
    added->has_no_deque = true;
    added->cache.depot = &runtime->depot;
    int status =
        gears_thread_start(&added->thread, &runtime->threads, "gears-blocking", serve, added);
    if (status != GEARS_OK) {
        free(added);
        return status;
    }
    runtime->blocking.threads[runtime->blocking.thread_count++] = added;
    return GEARS_OK;
}

int gears_blocking_prepare(gears_runtime *runtime) {
    pthread_mutex_lock(&runtime->blocking.lock);
    int status = runtime->blocking.thread_count > 0 ? GEARS_OK : add_thread(runtime);
    pthread_mutex_unlock(&runtime->blocking.lock);
    return status;
}

/* With the pool locked. If the system refuses, the tasks wait for the threads that are there. */
static void add_wanted_threads(gears_runtime *runtime) {
    blocking_pool *pool = &runtime->blocking;
    while (wants_a_thread(pool) && add_thread(runtime) == GEARS_OK) {
        pool->last_progress_ns = gears_clock_ns();
    }
    bool is_newly_refused = wants_a_thread(pool) && !blocking_lacks_threads(pool);
    atomic_store(&pool->lacks_threads, wants_a_thread(pool));
    if (is_newly_refused) {
        snprintf(pool->refusal, sizeof pool->refusal, "%s", gears_last_error());
        pool->last_progress_ns = gears_clock_ns();
        gears_sleep_wake(&runtime->sched.sleep, 1);
    }
}

void gears_blocking_queue(gears_runtime *runtime, task_record *task) {
    blocking_pool *pool = &runtime->blocking;
    off_worker_begin(runtime);
    pthread_mutex_lock(&pool->lock);
    task_list_append(&pool->queued, task);
    task->scope.outer->blocking_queued++;
    pool->unfinished++;
    if (wants_a_thread(pool)) {
        add_wanted_threads(runtime);
    }
    pthread_cond_signal(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
}

bool gears_blocking_is_stalled(gears_runtime *runtime) {
    blocking_pool *pool = &runtime->blocking;
    pthread_mutex_lock(&pool->lock);
    add_wanted_threads(runtime);
    bool is_stalled = wants_a_thread(pool) &&
                      (gears_clock_ns() - pool->last_progress_ns) / NS_PER_MS >= BLOCKING_STALL_MS;
    pthread_mutex_unlock(&pool->lock);
    return is_stalled;
}

blocking_backlog gears_blocking_backlog(blocking_pool *pool, const outer_scope *outer) {
    pthread_mutex_lock(&pool->lock);
    blocking_backlog backlog = {.unfinished = pool->unfinished};
    backlog.queued = pool->unfinished - lesser(pool->unfinished, pool->thread_count);
    backlog.of_scope = outer ? lesser(outer->blocking_queued, backlog.queued) : 0;
    if (blocking_lacks_threads(pool)) {
        memcpy(backlog.refusal, pool->refusal, sizeof backlog.refusal);
    }
    pthread_mutex_unlock(&pool->lock);
    return backlog;
}

bool gears_blocking_has_queue(blocking_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    bool any = pool->queued.first != NULL;
    pthread_mutex_unlock(&pool->lock);
    return any;
}

void gears_blocking_init(blocking_pool *pool, void (*run_task)(worker *, task_record *)) {
    pool->run_task = run_task;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
}

void gears_blocking_stop(blocking_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t index = 0; index < pool->thread_count; index++) {
        pthread_join(pool->threads[index]->thread, NULL);
        worker_clear_caches(pool->threads[index]);
        free(pool->threads[index]);
    }
}

void gears_blocking_clear(blocking_pool *pool) {
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
}
