/* The jobs that share a worker's deque. A *job* is a task of an outer scope, with its descendants.
 *
 * A worker pops its newest task. So when it goes on to another job, the tasks that are on its deque
 * are *buried* until that job has ended, unless run/fairness.c gives them a turn. The deque is thus
 * a stack of *layers*: the current job's, and below it one for each interrupted job.
 *
 * A turn moves the lowest layer to the top, in its order, so its job goes on from its newest task.
 * To run the oldest would unfold a tree of spawns breadth first, with no bound on its memory.
 *
 * The bounds of layers are places on the deque (queue/deque.h). They are hints: a wrong one changes
 * only the order of tasks. The struct is in task/worker.h. */
#ifndef GEARS_TASK_SCHED_JOBS_H
#define GEARS_TASK_SCHED_JOBS_H

#include "task/worker.h"

/* Relaxed, here and below: only the owner stores it. */
static inline int64_t jobs_buried_below(worker *owner) {
    return atomic_load_explicit(&owner->jobs.buried_below, memory_order_relaxed);
}

static inline void jobs_bury_below(worker *self, int64_t place) {
    atomic_store_explicit(&self->jobs.buried_below, place, memory_order_relaxed);
}

static inline bool jobs_has_buried(worker *owner) {
    return deque_oldest_place(&owner->deque) < jobs_buried_below(owner);
}

/* Buries all that is on the deque, and starts a layer. */
void gears_jobs_start_layer(worker *self);

/* The current job has ended. Its successors are jobs of their own, and need a layer only to keep
 * them apart from an interrupted job. */
static inline void jobs_note_end(worker *self) {
    if (UNLIKELY(self->jobs.count > 0)) {
        gears_jobs_start_layer(self);
    } else {
        jobs_bury_below(self, deque_next_place(&self->deque));
    }
}

/* For a task that the worker has popped, whose job is the current one now. */
static inline void jobs_note_pop(worker *self, const task_record *task) {
    job_layers *jobs = &self->jobs;
    int64_t place = deque_next_place(&self->deque);
    if (place >= jobs_buried_below(self)) {
        if (place > jobs_buried_below(self) && task_is_outer(task)) {
            gears_jobs_start_layer(self); /* the job before has submitted it */
        }
        return;
    }
    while (jobs->count > 0 && jobs->starts[jobs->count - 1] > place) {
        jobs->count--;
    }
    if (!task_is_outer(task) || (jobs->count > 0 && jobs->starts[jobs->count - 1] == place)) {
        place = jobs->count > 0 ? jobs->starts[--jobs->count] : 0;
    }
    jobs_bury_below(self, place);
}

/* How many layers are buried. */
size_t gears_jobs_count(worker *self);

/* The worker goes on to another job. Its `next` task is buried too. */
void gears_jobs_interrupt(worker *self);

/* Interrupts the current job for the lowest buried one, and returns the task to run. Returns NULL
 * if there is none, or a layer has only just been moved. */
task_record *gears_jobs_take_buried(worker *self, int64_t now);

#endif
