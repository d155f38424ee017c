/* Inboxes: how a ready task is sent to one worker, whose cache has its data.
 *
 * A worker runs what is in its inbox, oldest first, when its deque is empty. Others may steal from
 * the inbox, but only once it is *overdue*. That is soon if its owner is busy. An idle owner, who
 * may have to wake first, is given the time that moving the data would take. If no worker is idle,
 * run/fairness.c sees that an owner in a long segment holds nothing up.
 *
 * Beside the list, an inbox has a place for one share of a loop (shares.h). The struct is in
 * task/worker.h. */
#ifndef GEARS_TASK_SCHED_INBOX_H
#define GEARS_TASK_SCHED_INBOX_H

#include "base/clock.h"
#include "task/worker.h"

enum {
    BUSY_GRACE_NS = 2000, /* in which a worker that is ending a task gets to its inbox */
    SHARE_GRACE_NS = 8000 /* for a share of a loop, whose data is not known */
};

/* Relaxed: it is a hint, and a worker that goes to sleep supplies its own barrier. */
static inline bool inbox_is_empty(task_inbox *inbox) {
    return !atomic_load_explicit(&inbox->first, memory_order_relaxed) &&
           !atomic_load_explicit(&inbox->dealt.loop, memory_order_relaxed);
}

/* Relaxed, here and below: as above. */
static inline bool inbox_has_waited(task_inbox *inbox, int64_t waited_ns, int64_t grace_ns) {
    return waited_ns >= grace_ns || (waited_ns >= BUSY_GRACE_NS &&
                                     !atomic_load_explicit(&inbox->is_idle, memory_order_relaxed));
}

static inline bool inbox_is_overdue(task_inbox *inbox, int64_t now) {
    if (atomic_load_explicit(&inbox->dealt.loop, memory_order_relaxed)) {
        int64_t dealt_ns = atomic_load_explicit(&inbox->dealt.dealt_ns, memory_order_relaxed);
        return inbox_has_waited(inbox, now - dealt_ns, SHARE_GRACE_NS);
    }
    return atomic_load_explicit(&inbox->first, memory_order_relaxed) &&
           inbox_has_waited(inbox,
                            now - atomic_load_explicit(&inbox->filled_ns, memory_order_relaxed),
                            atomic_load_explicit(&inbox->grace_ns, memory_order_relaxed));
}

/* Whether the worker is idle, and has nothing to do next. The acquire pairs with the release in
 * gears_share_take, after which the last share may be overwritten. The rest is a hint. */
static inline bool inbox_wants_share(task_inbox *inbox) {
    return atomic_load_explicit(&inbox->is_idle, memory_order_relaxed) &&
           !atomic_load_explicit(&inbox->first, memory_order_relaxed) &&
           !atomic_load_explicit(&inbox->dealt.loop, memory_order_acquire);
}

/* From any thread: appends `count` tasks, and sees that a worker is awake for them. `grace_ns`
 * holds if the inbox was empty. */
void gears_inbox_send(worker *owner, task_list tasks, size_t count, int64_t grace_ns);

static inline void inbox_send_one(worker *owner, task_record *task, int64_t grace_ns) {
    task->link = NULL;
    gears_inbox_send(owner, (task_list){task, task}, 1, grace_ns);
}

/* For any worker: takes the share, or else the oldest task. Returns NULL if there is neither. */
task_record *gears_inbox_take(worker *self, task_inbox *inbox);

/* The same from its own inbox, for a worker that polls. */
task_record *gears_inbox_poll(worker *self);

/* Wakes a few of the sleeping workers that have something in their inboxes. Each does the same, so
 * all are awake in logarithmic time. */
void gears_inbox_wake_owners(gears_runtime *runtime);

#endif
