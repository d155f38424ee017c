/* Inboxes: how a ready task is sent to one worker, whose cache has its data.
 *
 * A worker runs what is in its inbox, oldest first, when its deque is empty. Others may steal from
 * the inbox, but only once it is *overdue*. That is soon if its owner is busy. An idle owner, who
 * may have to wake first, is given the time that moving the data would take. If no worker is idle,
 * run/fairness.c sees that an owner in a long segment holds nothing up.
 *
 * A worker's share of a loop (deal.h) counts as being in its inbox. The struct is in task/worker.h.
 */
#ifndef GEARS_TASK_SCHED_INBOX_H
#define GEARS_TASK_SCHED_INBOX_H

#include "base/clock.h"
#include "task/sched/deal.h"

enum {
    BUSY_GRACE_NS = 2000, /* in which a worker that is ending a task gets to its inbox */
    SHARE_GRACE_NS = 8000 /* for a share of a loop, whose data is not known */
};

/* Relaxed, here and below: these are hints, and a worker that goes to sleep supplies its own
 * barrier. */
static inline bool inbox_is_empty(worker *owner) {
    return !atomic_load_explicit(&owner->inbox.first, memory_order_relaxed) &&
           !deal_has_share_for(owner);
}

static inline bool worker_is_idle(worker *owner) {
    return atomic_load_explicit(&owner->inbox.is_idle, memory_order_relaxed);
}

static inline bool inbox_has_waited(worker *owner, int64_t waited_ns, int64_t grace_ns) {
    return waited_ns >= grace_ns || (waited_ns >= BUSY_GRACE_NS && !worker_is_idle(owner));
}

static inline bool inbox_is_overdue(worker *owner, int64_t now) {
    task_inbox *inbox = &owner->inbox;
    if (deal_has_share_for(owner) &&
        inbox_has_waited(owner, now - deal_time(owner->runtime), SHARE_GRACE_NS)) {
        return true;
    }
    return atomic_load_explicit(&inbox->first, memory_order_relaxed) &&
           inbox_has_waited(owner,
                            now - atomic_load_explicit(&inbox->filled_ns, memory_order_relaxed),
                            atomic_load_explicit(&inbox->grace_ns, memory_order_relaxed));
}

/* From any thread: appends `count` tasks, and sees that a worker is awake for them. `grace_ns`
 * holds if the inbox was empty. */
void gears_inbox_send(worker *owner, task_list tasks, size_t count, int64_t grace_ns);

static inline void inbox_send_one(worker *owner, task_record *task, int64_t grace_ns) {
    task->link = NULL;
    gears_inbox_send(owner, (task_list){task, task}, 1, grace_ns);
}

/* For any worker: takes the oldest task, but not a share. Returns NULL if there is none. */
task_record *gears_inbox_take(task_inbox *inbox);

/* Wakes a few of the sleeping workers that have something in their inboxes. Each does the same, so
 * all are awake in logarithmic time. */
void gears_inbox_wake_owners(gears_runtime *runtime);

#endif
