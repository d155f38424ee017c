/* Inboxes: how a ready task is sent to one worker, whose cache has its data.
 *
 * A worker runs what is in its inbox, oldest first, when its deque is empty. Others may steal from
 * the inbox, but only once it is *overdue*. That is soon if its owner is busy. An idle owner, who
 * may have to wake first, is given the time that moving the data would take. If no worker is idle,
 * run/fairness.c sees that an owner in a long segment holds nothing up.
 *
 * Beside the list, an inbox has a place for one *share* of a loop (submit/loop.c). One thread at a
 * time *deals* shares, so it fills those places with plain stores, whose cache misses overlap. A
 * lock for each would take them one after the other. For the same reason the dealer makes no task
 * for a share: whoever takes the share does. The struct is in task/worker.h. */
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
           !atomic_load_explicit(&inbox->loop, memory_order_relaxed);
}

/* Relaxed: as above. */
static inline bool inbox_is_overdue(task_inbox *inbox, int64_t now) {
    if (inbox_is_empty(inbox)) {
        return false;
    }
    int64_t waited_ns = now - atomic_load_explicit(&inbox->filled_ns, memory_order_relaxed);
    return waited_ns >= atomic_load_explicit(&inbox->grace_ns, memory_order_relaxed) ||
           (waited_ns >= BUSY_GRACE_NS &&
            !atomic_load_explicit(&inbox->is_idle, memory_order_relaxed));
}

/* From any thread: appends `count` tasks, and sees that a worker is awake for them. `grace_ns`
 * holds if the inbox was empty. */
void gears_inbox_send(worker *owner, task_list tasks, size_t count, int64_t grace_ns);

static inline void inbox_send_one(worker *owner, task_record *task, int64_t grace_ns) {
    task->link = NULL;
    gears_inbox_send(owner, (task_list){task, task}, 1, grace_ns);
}

/* For any worker: takes the share, or else the oldest task. Returns NULL if there is neither. The
 * frame of a share's task has SMALL_FRAME bytes, and starts with its loop_share. */
task_record *gears_inbox_take(worker *self, task_inbox *inbox);

/* Wakes a few of the sleeping workers that have something in their inboxes. Each does the same, so
 * all are awake in logarithmic time. */
void gears_inbox_wake_owners(gears_runtime *runtime);

/* ---- Dealing shares. */

/* Returns false if another thread is dealing. */
bool gears_deal_begin(gears_runtime *runtime);

/* Whether the worker is idle, and has nothing to do next. The acquire pairs with the release in
 * take_share, after which the last share may be overwritten. The rest is a hint. */
static inline bool inbox_wants_share(task_inbox *inbox) {
    return atomic_load_explicit(&inbox->is_idle, memory_order_relaxed) &&
           !atomic_load_explicit(&inbox->first, memory_order_relaxed) &&
           !atomic_load_explicit(&inbox->loop, memory_order_acquire);
}

/* For an inbox that wants a share. The caller counts it as a child of `loop`. The release
 * pairs with the acquire in take_share. */
static inline void inbox_put_share(task_inbox *inbox, task_record *loop, segment_id first,
                                   loop_share share, int64_t now) {
    GEARS_ASSERT(!PEEK(inbox->loop));
    inbox->share_segment = first;
    inbox->share = share;
    atomic_store_explicit(&inbox->filled_ns, now, memory_order_relaxed);
    atomic_store_explicit(&inbox->grace_ns, SHARE_GRACE_NS, memory_order_relaxed);
    atomic_store_explicit(&inbox->loop, loop, memory_order_release);
}

/* Also sees that workers are awake for the shares. */
void gears_deal_end(gears_runtime *runtime);

#endif
