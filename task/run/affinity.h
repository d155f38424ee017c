/* Affinity: running a task on the worker whose cache has its data.
 *
 * A leaf's *home* is the worker that last wrote it, and a task's is that of the largest leaf that
 * it writes. A task that becomes ready away from its home is sent to that worker's inbox
 * (sched/inbox.h). If it is stolen, the thief becomes the home, so work stays where balancing has
 * put it. There are three exceptions:
 *   - A task that overwrites part i of one array from part i of another follows the input. So the
 *     two arrays of a stencil come to have the same homes.
 *   - A home lapses once its `bytes_written` have risen by more than a cache holds. The task then
 *     stays with the worker that made it ready, which has just written one of its inputs.
 *   - A send costs about a microsecond. So a worker *follows data* only if its tasks are not quick,
 *     since those cannot touch much. While they are short, it heeds only leaves of
 *     `least_home_bytes` or more.
 *
 * A worker that has rewritten a leaf expects to write it again, and so has some *patience*: once
 * idle, it waits that long before it steals. Without that, workers that are evenly loaded would
 * keep taking each other's data. A worker with no data to wait for steals first, and so evens out
 * the homes. So does one that is *relieving* a worker with a long inbox. */
#ifndef GEARS_TASK_RUN_AFFINITY_H
#define GEARS_TASK_RUN_AFFINITY_H

#include "task/sched/ready.h"

enum {
    /* A task with more claims than this works on a whole array, which no one cache keeps. */
    MOST_CLAIMS_AT_HOME = 16
};

/* For a task that has run on this worker, and still holds its claims. */
void gears_affinity_note_writes(worker *self, const task_record *task);

/* Sends a ready task to its home, and returns true; unless it has none, or that is `self`, or the
 * task is better left to any worker. `self` is as for `schedule`. */
bool gears_affinity_send_home(worker *self, task_record *task);

/* The same for a stack of ready tasks. Returns those that are left, in their order. */
task_record *gears_affinity_send_all_home(worker *self, task_record *ready);

/* Tells how long the worker's recent tasks took on average. */
void gears_affinity_note_task_time(worker *self, int64_t task_ns, int64_t now);

static inline bool affinity_is_on(const worker *self) {
    return self && self->follows_data;
}

static inline void affinity_note_writes(worker *self, const task_record *task) {
    if (affinity_is_on(self)) {
        gears_affinity_note_writes(self, task);
    }
}

static inline task_record *affinity_keep_own(worker *self, task_record *ready) {
    return ready && affinity_is_on(self) ? gears_affinity_send_all_home(self, ready) : ready;
}

#endif
