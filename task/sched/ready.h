/* Queuing tasks that are ready: on a worker's deque, in the shared queues, for a blocking thread,
 * or for the engine. */
#ifndef GEARS_TASK_SCHED_READY_H
#define GEARS_TASK_SCHED_READY_H

#include "task/worker.h"

/* Settles the route of a ready task that has ROUTE_EITHER, and returns it. */
task_route gears_task_place(task_record *task);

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

/* Keeps a task that is ready, if the worker may run it, or else queues it. */
static inline task_record *keep_or_queue(worker *self, task_record *task) {
    if (task && UNLIKELY(!self || !may_keep(self, task))) {
        gears_schedule_shared(task);
        return NULL;
    }
    return task;
}

/* Queues a stack of ready tasks but for the first that was pushed, which it returns. */
static inline task_record *queue_all_but_one(worker *self, task_record *ready) {
    while (ready && UNLIKELY(ready->link)) {
        schedule(self, task_pop(&ready));
    }
    return ready;
}

static inline void schedule_successors(worker *self, task_record *ready) {
    ready = queue_all_but_one(self, ready);
    if (ready) {
        schedule_next(self, ready);
    }
}

#endif
