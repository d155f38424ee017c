/* Keeping idle workers off the heels of a fast submitter.
 *
 * A worker that takes each task as it comes also takes the cache lines that the submitter needs for
 * the next, and so makes it several times slower. A slow submitter never gets ahead again. So while
 * an outside thread submits fast and its backlog is short, there is a *rush*: of the idle workers,
 * only one in each interval looks for new tasks or steals. Tasks of any weight soon make the
 * backlog long, which ends the rush, and so does a wait. Tasks of high priority are never held
 * back.
 *
 * Relaxed throughout: these times only say when to look, and no worker sleeps while there is work.
 */
#ifndef GEARS_TASK_RUSH_H
#define GEARS_TASK_RUSH_H

#include "base/clock.h"
#include "base/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    RUSH_TASKS = 64, /* submitted within RUSH_NS make a rush, which lasts as long again */
    RUSH_NS = 64000,
    RUSH_BACKLOG = 1024,
    LOOK_INTERVAL_NS = 50000
};

typedef struct {
    alignas(CACHE_PAIR) _Atomic int64_t until; /* 0 if it is known to be over */
    _Atomic int64_t next_look;
} rush_state;

static inline void rush_prolong(rush_state *rush, int64_t now) {
    atomic_store_explicit(&rush->until, now + RUSH_NS, memory_order_relaxed);
}

static inline void rush_end(rush_state *rush) {
    if (atomic_load_explicit(&rush->until, memory_order_relaxed) != 0) {
        atomic_store_explicit(&rush->until, 0, memory_order_relaxed);
    }
}

static inline bool rush_is_on(rush_state *rush) {
    int64_t until = atomic_load_explicit(&rush->until, memory_order_relaxed);
    return until != 0 && gears_clock_ns() < until;
}

static inline bool rush_allows_look(rush_state *rush) {
    if (!rush_is_on(rush)) {
        return true;
    }
    int64_t now = gears_clock_ns();
    int64_t due = atomic_load_explicit(&rush->next_look, memory_order_relaxed);
    return now >= due &&
           atomic_compare_exchange_strong_explicit(&rush->next_look, &due, now + LOOK_INTERVAL_NS,
                                                   memory_order_relaxed, memory_order_relaxed);
}

#endif
