/* Keeping idle workers off the heels of a fast submitter.
 *
 * A worker that takes each task as it comes also takes the cache lines that the submitter needs for
 * the next, and so makes it several times slower. A slow submitter never gets ahead again. So while
 * an outside thread submits in a *rush*, the workers look for its new tasks only now and then, and
 * find a backlog whose lines it is done with. No task waits longer than that interval for it, nor
 * at all once the submitter waits.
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
    LOOK_INTERVAL_NS = 50000
};

typedef struct {
    alignas(CACHE_PAIR) _Atomic int64_t until; /* 0 if it is known to be over */
    _Atomic int64_t next_look;
} rush_state;

/* For a submitter, after each RUSH_TASKS. `last_time` is that of the call before, for its scope. */
static inline void rush_note_tasks(rush_state *rush, _Atomic int64_t *last_time) {
    int64_t now = gears_clock_ns();
    if (now - atomic_load_explicit(last_time, memory_order_relaxed) < RUSH_NS) {
        atomic_store_explicit(&rush->until, now + RUSH_NS, memory_order_relaxed);
    }
    atomic_store_explicit(last_time, now, memory_order_relaxed);
}

/* For a thread that is about to wait. */
static inline void rush_end(rush_state *rush) {
    if (atomic_load_explicit(&rush->until, memory_order_relaxed) != 0) {
        atomic_store_explicit(&rush->until, 0, memory_order_relaxed);
    }
}

static inline bool rush_is_on(rush_state *rush) {
    int64_t until = atomic_load_explicit(&rush->until, memory_order_relaxed);
    return until != 0 && gears_clock_ns() < until;
}

/* In a rush it is true for one worker in each interval. */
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
