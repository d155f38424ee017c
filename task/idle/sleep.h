/* Putting idle workers to sleep, and waking them when there is work. A worker sleeps in
 * gears_sleep_wait, which run/search.c calls when a search has found nothing.
 *
 * A worker is busy, searching or asleep. Whoever queues a task wakes a sleeper, unless somebody is
 * searching. No wake-up is lost, because a searcher does one of two things:
 *   - it finds work, and if it was the last searcher wakes another to take its place; or
 *   - it counts itself asleep, and then looks at the queues once more.
 *
 * A task that is sent to one worker's inbox wakes that worker if it sleeps. Any worker may steal
 * the task in the end, so no more than the above is needed for it to run.
 *
 * So the queuer stores a task and loads the counts, while the sleeper stores the counts and loads
 * the queues. One of them must see the other, which takes a barrier on both sides. The sleeper pays
 * for both: membarrier(2) runs one on every thread of the process. Where the kernel refuses that
 * call, the queuer reads the counts by an atomic addition.
 *
 * A sleeper is *settled* once it has had that look. While all are, every inbox is empty, but for a
 * task whose sender has yet to wake one of them. Stall detection relies on that.
 *
 * A sandbox may start to refuse membarrier later on. The sleeper that finds this out sets
 * NO_MEMBARRIER. A queuer that did not yet see the flag had stored its task before, so the sleeper
 * naps for far longer than a store takes to reach it, and only then looks. tests/models/sleep.pml
 * checks all this. */
#ifndef GEARS_TASK_IDLE_SLEEP_H
#define GEARS_TASK_IDLE_SLEEP_H

#include "base/list.h"
#include "base/spin.h"

#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Both counts are in one word, so that a worker moves between them in one step. With the flag there
 * too, a queuer needs one load to see that it has nothing to do. */
enum {
    ONE_SEARCHER = 1,
    ONE_SLEEPER = 1 << 15,
    NO_MEMBARRIER = 1 << 30
};

/* What each worker has for sleeping. */
typedef struct {
    list_link link;        /* in `sleepers`, while it is asleep */
    atomic_bool is_asleep; /* changed with `counts`, and ordered by that */
    bool is_settled;       /* under the lock */
    sem_t wake_up;         /* the waker has already counted it as searching */
} sleeper;

typedef struct {
    alignas(CACHE_LINE) atomic_uint counts; /* every change is sequentially consistent */
    spin_lock lock;                         /* guards `sleepers`, and each change of their count */
    atomic_uint settled; /* changed under the lock, and sequentially consistent */
    list_link sleepers;  /* the latest is woken first, since its cache is the warmest */

    alignas(CACHE_LINE) atomic_bool is_stopping; /* sequentially consistent, as `counts` is */
    atomic_bool skips_search; /* somebody waits for the workers to sleep; relaxed, as a hint */
} sleep_state;

static inline unsigned searchers_in(unsigned counts) {
    return counts % ONE_SLEEPER;
}

static inline unsigned sleepers_in(unsigned counts) {
    return counts % NO_MEMBARRIER / ONE_SLEEPER;
}

/* Relaxed: see above. */
static inline bool sleep_has_membarrier(sleep_state *state) {
    return !(atomic_load_explicit(&state->counts, memory_order_relaxed) & NO_MEMBARRIER);
}

void gears_sleep_init(sleep_state *state);

/* Runs a memory barrier on every thread; or, if the system refuses, naps as described above. */
void gears_fence_all_threads(sleep_state *state);

/* Wakes one sleeper, if there is one and fewer than `enough` workers are searching. */
void gears_sleep_wake(sleep_state *state, unsigned enough);

/* Wakes that worker and returns true, if it is asleep. */
bool gears_sleep_wake_this(sleep_state *state, sleeper *which);

/* The counts, for a thread that has just queued a task. A worker that they do not show as asleep
 * will see that task before it sleeps. */
static inline unsigned sleep_counts_after_queuing(sleep_state *state) {
    atomic_signal_fence(memory_order_seq_cst); /* membarrier does not restrain the compiler */
    unsigned counts = atomic_load_explicit(&state->counts, memory_order_relaxed);
    return LIKELY(counts == 0) || !(counts & NO_MEMBARRIER) ? counts
                                                            : atomic_fetch_add(&state->counts, 0);
}

/* Call this after queuing a task. */
static inline void sleep_notify(sleep_state *state) {
    unsigned counts = sleep_counts_after_queuing(state);
    if (UNLIKELY(counts != 0 && searchers_in(counts) == 0)) {
        gears_sleep_wake(state, 1);
    }
}

/* Relaxed: it is only a hint. */
static inline bool sleeper_is_asleep(sleeper *which) {
    return atomic_load_explicit(&which->is_asleep, memory_order_relaxed);
}

/* Relaxed: it is only a hint. */
static inline bool sleep_has_sleepers(sleep_state *state) {
    return sleepers_in(atomic_load_explicit(&state->counts, memory_order_relaxed)) > 0;
}

void gears_sleep_begin_search(sleep_state *state);

/* For a searcher that has found work. If it was the last searcher, it wakes a sleeper to take its
 * place. If more work is waiting it wakes two, so that a burst of tasks reaches all the workers in
 * logarithmic time. */
void gears_sleep_end_search(sleep_state *state, bool more_is_waiting);

/* Counts a searcher as asleep. The caller must then look at the queues, wake a worker if they hold
 * anything, and in any case call gears_sleep_settle and gears_sleep_wait. */
void gears_sleep_announce(sleep_state *state, sleeper *self);

/* Returns how many sleepers are settled now; or 0 if this one has been woken already. */
unsigned gears_sleep_settle(sleep_state *state, sleeper *self);

/* Sleeps. Returns with the worker counted as searching, or with `is_stopping` set. */
void gears_sleep_wait(sleeper *self);

#endif
