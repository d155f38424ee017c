/* Dealing the shares of a loop (loop/shares.h) to the workers.
 *
 * A short loop costs what its cache misses do. So the *dealer* writes one cache line, the runtime's
 * `deal`, which idle workers poll. It makes no task for a share: whoever *takes* the share does.
 * That is its worker, or any other once the share is overdue (inbox.h). Each worker's `taken` is
 * the number of the last deal in which its share was taken.
 *
 * Invariant: the deal is overwritten only when all its shares are taken. So a thread that finds a
 * share untaken, under that share's lock, may read all of the deal. Until then it reads only the
 * atomic members. Those are a sequence lock: `number` is odd while they change. */
#ifndef GEARS_TASK_SCHED_DEAL_H
#define GEARS_TASK_SCHED_DEAL_H

#include "task/worker.h"

typedef struct {
    task_record *loop; /* the loop's own task */
    loop_plan plan;
    size_t index;
} loop_share;

/* Deals share 0 to the worker `first`, and each other share to the next worker. The caller counts
 * them as children of the loop. Returns false if an earlier deal is in the way. */
bool gears_deal(task_record *loop, const loop_plan *plan, size_t first, int64_t now);

/* For a loop whose shares have all ended. It spares the next dealer a look at each share, and tells
 * idle workers that the loop is over. To leave it out costs only time. */
void gears_deal_forget(const task_record *loop);

/* For any worker: takes the share of `owner`, or returns false. */
bool gears_deal_take(worker *owner, loop_share *share);

/* Which share of the deal is that worker's. It has none if this is beyond the last. */
static inline size_t deal_index_for(const worker *owner, size_t first) {
    return owner->index - first + (owner->index < first ? owner->runtime->worker_count : 0);
}

/* A hint: whether the worker has a share that nobody has taken. A worker that goes to sleep
 * supplies its own barrier, and a dealer that is not done has yet to look for sleepers. */
static inline bool deal_has_share_for(const worker *owner) {
    const loop_deal *deal = &owner->runtime->sched.deal;
    uint64_t number = atomic_load_explicit(&deal->number, memory_order_acquire);
    return number != atomic_load_explicit(&owner->inbox.share.taken, memory_order_relaxed) &&
           number % 2 == 0 &&
           deal_index_for(owner, atomic_load_explicit(&deal->first, memory_order_relaxed)) <
               atomic_load_explicit(&deal->count, memory_order_relaxed);
}

/* Relaxed: these are hints. */
static inline bool deal_is_unfinished(const gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->sched.unfinished_loop, memory_order_relaxed) != NULL;
}

static inline int64_t deal_time(const gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->sched.deal.dealt_ns, memory_order_relaxed);
}

static inline const task_record *deal_loop(const gears_runtime *runtime) {
    return atomic_load_explicit(&runtime->sched.deal.loop, memory_order_relaxed);
}

#endif
