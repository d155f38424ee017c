/* Affinity: running a task on the worker whose cache has its data.
 *
 * A leaf's *home* is the worker that last wrote it, and a task's is that of the largest leaf that
 * it writes. A task that becomes ready away from its home is sent to that worker's inbox
 * (sched/inbox.h). If it is stolen, the thief becomes the home, so work stays where balancing has
 * put it.
 *
 * A worker that has run a task at its home expects another, and so has some *patience*: once idle,
 * it waits that long before it steals. Without that, workers that are evenly loaded would keep
 * taking each other's data. */
#ifndef GEARS_TASK_RUN_AFFINITY_H
#define GEARS_TASK_RUN_AFFINITY_H

#include "task/sched/ready.h"

enum {
    /* A task with more claims than this works on a whole array, which no one cache keeps. */
    MOST_CLAIMS_AT_HOME = 16,
    SHARE_PATIENCE_NS = 8000 /* for a share of a loop, whose data is not known */
};

/* For a task that has run on this worker, and still holds its claims. */
void gears_affinity_note_writes(worker *self, const task_record *task);

/* Sends a ready task to its home, and returns true; unless it has none, or that is `self`, or the
 * task is better left to any worker. `self` is as for `schedule`. */
bool gears_affinity_send_home(worker *self, task_record *task);

/* The same for a stack of ready tasks. Returns those that are left, in their order. */
task_record *gears_affinity_send_all_home(worker *self, task_record *ready);

static inline void affinity_note_writes(worker *self, const task_record *task) {
    if (self && self->has_peers) {
        gears_affinity_note_writes(self, task);
    }
}

static inline task_record *affinity_keep_own(worker *self, task_record *ready) {
    return ready && self && self->has_peers ? gears_affinity_send_all_home(self, ready) : ready;
}

#endif
