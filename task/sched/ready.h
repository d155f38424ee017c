/* Queuing tasks that are ready, by their route (task.h).
 *
 * A worker keeps a task of normal priority for itself: in `next`, to run directly, or on its deque,
 * where other workers may steal it. Any other task, and any task that a thread other than a worker
 * made ready, goes to the shared queue of its priority, to the blocking threads, or to the engine.
 * run/affinity.h may first send a task to the worker that has its data. run/search.c takes tasks
 * out again. */
#ifndef GEARS_TASK_SCHED_READY_H
#define GEARS_TASK_SCHED_READY_H

#include <gears/cuda.h>

#include "task/worker.h"

/* Chooses the CPU or a GPU for a ready task that has ROUTE_EITHER, and returns its route. */
task_route gears_task_place(task_record *task);

/* The GPU implementation of a library segment that is brief, and needs no worker. Placed on a GPU,
 * such a task launches nothing: the engine's thread runs its CPU function. */
extern const gears_cuda_task gears_no_launch;

/* As gears_task_place, for the GPU of that number or THE_HOST. */
task_route gears_task_set_place(task_record *task, size_t place);

/* Whether a task waits that this worker could run, not counting those that it would steal. */
bool gears_worker_has_other_work(worker *self);

/* Whether the queues that all workers share are empty. */
bool gears_shared_is_empty(gears_runtime *runtime);

/* From any thread: queues a ready task in a shared queue, or for the blocking threads or the
 * engine. Queuing never fails. */
void gears_schedule_shared(task_record *task);

/* The same for a stack of ready tasks, oldest first. Returns whether any may be for the CPU. */
bool gears_schedule_all(task_record *ready);

/* Takes one task for which a shared queue had no memory, or returns NULL. */
task_record *gears_take_spilled(gears_runtime *runtime);

static inline priority_queue *queue_of_route(gears_runtime *runtime, task_route route) {
    return &runtime->sched.ordered[route - ROUTE_HIGH];
}

/* A task is *urgent* if it comes before the normal ones: by its priority, or its precedence. */
static inline bool urgent_task_waits(gears_runtime *runtime) {
    return (priority_count(queue_of_route(runtime, ROUTE_HIGH)) |
            priority_count(queue_of_route(runtime, ROUTE_PRECEDING))) != 0;
}

/* Whether a task of high priority waits for the worker that runs this lesser one. */
static inline bool task_is_outranked(const task_record *task) {
    return UNLIKELY(!priority_is_empty(queue_of_route(task_runtime(task), ROUTE_HIGH))) &&
           task->context.route != ROUTE_HIGH && task->runner && !task->runner->has_no_deque;
}

/* These return NULL if there is no such task. The second takes one of low priority, or one that was
 * spilled. */
task_record *gears_take_urgent(gears_runtime *runtime);
task_record *gears_take_last_resort(gears_runtime *runtime);

/* Whether the task may go on this worker's deque, or in its `next`. */
static inline bool may_run_locally(const worker *self, task_record *task) {
    return !self->has_no_deque && (task->context.route == ROUTE_NORMAL ||
                                   UNLIKELY(task->context.route == ROUTE_EITHER &&
                                            gears_task_place(task) == ROUTE_NORMAL));
}

/* Queues a ready task, on the worker's own deque if possible. `self` is the calling thread's worker
 * in the task's runtime, or NULL. */
static inline void schedule(worker *self, task_record *task) {
    if (self && may_run_locally(self, task) && deque_push(&self->deque, task)) {
        sleep_notify(&self->runtime->sched.sleep);
    } else {
        gears_schedule_shared(task);
    }
}

/* As `schedule`, for a worker that is done with its current task: `task` runs next if it can. */
static inline void schedule_next(worker *self, task_record *task) {
    if (self && may_run_locally(self, task) && !self->next) {
        self->next = task;
    } else {
        schedule(self, task);
    }
}

/* Returns a ready task if the worker may run it now. Otherwise queues it and returns NULL. */
static inline task_record *take_or_queue(worker *self, task_record *task) {
    if (task && UNLIKELY(!self || !may_run_locally(self, task))) {
        gears_schedule_shared(task);
        return NULL;
    }
    return task;
}

/* Queues a stack of ready tasks, except the first that was pushed, which it returns. */
static inline task_record *queue_all_but_one(worker *self, task_record *ready) {
    while (ready && UNLIKELY(ready->link)) {
        schedule(self, task_pop(&ready));
    }
    return ready;
}

/* Queues the tasks that a finished task made ready. The first of them runs next if it can. */
static inline void schedule_successors(worker *self, task_record *ready) {
    ready = queue_all_but_one(self, ready);
    if (ready) {
        schedule_next(self, ready);
    }
}

#endif
