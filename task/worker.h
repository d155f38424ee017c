/* Workers, and the queuing of ready tasks for them. */
#ifndef GEARS_TASK_WORKER_H
#define GEARS_TASK_WORKER_H

#include "queue/deque.h"
#include "task/runtime.h"

/* A thread that runs tasks. All but the deque is for that thread alone. */
struct worker {
    work_deque deque;

    alignas(CACHE_LINE) gears_runtime *runtime;
    gears_queue *urgent; /* the runtime's tasks of high priority */
    task_record *next;   /* runs directly after the current task, and goes through no queue */
    /* The counters of the outer scope that it works for are kept off the hot path. Completions
     * gather in `unflushed_done`, which is passed on before the worker idles or serves another
     * scope. Sequence numbers for submissions are drawn in batches, each for one task; what that
     * leaves unused becomes credit at the next draw or pass. */
    outer_scope *served;
    size_t unflushed_done;
    size_t unused_sequences;
    uint64_t next_sequence;
    unsigned reserved_at_tick; /* when they were drawn */
    unsigned ticks;
    bool ended_outer_task; /* since it last gave its oldest task a turn */
    bool has_no_deque;     /* of the blocking pool, or the hub: it has no deque, and no `next` */
    bool has_thread;
    bool has_stepped; /* in a serial run: the task that was chosen has had its segment */
    uint64_t steals;
    size_t victim;
    pthread_t thread;
    pool_cache cache;
};

/* The worker, of any runtime, that this thread is; or NULL. */
extern _Thread_local worker *gears_this_worker;

/* The first call on a thread that runs segments. */
void gears_worker_enter(worker *self);

int gears_workers_start(gears_runtime *runtime);
void gears_workers_stop(gears_runtime *runtime);

/* Whether a task waits that this worker could run, not counting those that it would steal. */
bool gears_worker_has_other_work(worker *self);

/* Whether the queues that all workers share are empty. */
bool gears_shared_is_empty(gears_runtime *runtime);

/* Queues a ready task where any worker may take it. Queuing never fails. */
void gears_schedule_shared(task_record *task);

/* Queues a list of ready tasks from any thread. Returns whether any is for the CPU. */
bool gears_schedule_all(task_record *ready);

/* Takes one task that found no place in a queue, or returns NULL. */
task_record *gears_take_spilled(gears_runtime *runtime);

static inline bool may_keep(const worker *self, task_record *task) {
    return !self->has_no_deque && (task->context.route == ROUTE_NORMAL ||
                                   UNLIKELY(task->context.route == ROUTE_EITHER &&
                                            gears_task_place(task) == ROUTE_NORMAL));
}

/* `self` is the calling thread's worker in the task's runtime, or NULL. */
static inline void schedule(worker *self, task_record *task) {
    if (self && may_keep(self, task) && deque_push(&self->deque, task)) {
        sleep_notify(&self->runtime->sched.sleep);
    } else {
        gears_schedule_shared(task);
    }
}

/* For a worker that is done with its current task. */
static inline void schedule_next(worker *self, task_record *task) {
    if (self && may_keep(self, task) && !self->next) {
        self->next = task;
    } else {
        schedule(self, task);
    }
}

static inline void worker_flush_done(worker *self) {
    self->unflushed_done += self->unused_sequences;
    self->unused_sequences = 0;
    if (self->unflushed_done > 0) {
        gears_scope_count_done(self->served, self->unflushed_done);
        self->unflushed_done = 0;
        self->ended_outer_task = true;
    }
}

/* Counts the completion of a task of an outer scope. */
static inline void worker_count_done(worker *self, outer_scope *outer) {
    if (!self || self->has_no_deque) {
        gears_scope_count_done(outer, 1);
        return;
    }
    if (++self->unflushed_done >= self->runtime->flush_batch) {
        worker_flush_done(self);
    }
}

#endif
