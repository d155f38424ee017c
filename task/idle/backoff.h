/* Steal backoff: keeping idle workers from slowing a fast submitter.
 *
 * A worker that takes each task as soon as it is submitted also takes the cache lines that the
 * submitter needs for the next, and so makes the submitter several times slower. Once slowed, the
 * submitter never gets ahead again. So while an outside thread submits fast and its backlog is
 * short, the *steal backoff* is on: in each interval, only one of the idle workers may *look*, that
 * is, steal and take newly submitted tasks. Tasks of high priority are never held back.
 *
 * wait/throttle.c measures the submitter and turns the backoff on, and run/search.c obeys it. If
 * the tasks take any time to run, the backlog is soon long, which ends the backoff; so does a wait.
 * A stolen task that is not the submitter's shows that other work needs workers, and bars the
 * backoff for a while.
 *
 * Relaxed throughout: these times only say when to look, and no worker sleeps while there is
 * work. */
#ifndef GEARS_TASK_IDLE_BACKOFF_H
#define GEARS_TASK_IDLE_BACKOFF_H

#include <gears/runtime.h>

#include "base/clock.h"
#include "base/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    BACKOFF_TASKS = 64, /* so many within BACKOFF_NS turn the backoff on, for BACKOFF_NS */
    BACKOFF_NS = 64000,
    BACKOFF_BACKLOG = 1024,
    LOOK_INTERVAL_NS = 50000,
    BARRED_NS = 2000000
};

typedef struct {
    alignas(CACHE_PAIR) _Atomic int64_t until; /* when it ends; 0 if it is known to be over */
    _Atomic int64_t next_look;
    _Atomic int64_t barred_until;
    _Atomic(const gears_scope *) scope; /* the submitter's */
} steal_backoff;

static inline void backoff_prolong(steal_backoff *backoff, const gears_scope *scope, int64_t now) {
    if (now >= atomic_load_explicit(&backoff->barred_until, memory_order_relaxed)) {
        atomic_store_explicit(&backoff->scope, scope, memory_order_relaxed);
        atomic_store_explicit(&backoff->until, now + BACKOFF_NS, memory_order_relaxed);
    }
}

static inline void backoff_end(steal_backoff *backoff) {
    if (atomic_load_explicit(&backoff->until, memory_order_relaxed) != 0) {
        atomic_store_explicit(&backoff->until, 0, memory_order_relaxed);
    }
}

static inline bool backoff_is_on(steal_backoff *backoff) {
    int64_t until = atomic_load_explicit(&backoff->until, memory_order_relaxed);
    return until != 0 && gears_clock_ns() < until;
}

/* A direct child of `scope` was stolen during the backoff. Unless that is the submitter's scope,
 * this ends the backoff and bars it for a while. */
static inline void backoff_note_theft(steal_backoff *backoff, const gears_scope *scope) {
    if (scope != atomic_load_explicit(&backoff->scope, memory_order_relaxed)) {
        atomic_store_explicit(&backoff->barred_until, gears_clock_ns() + BARRED_NS,
                              memory_order_relaxed);
        backoff_end(backoff);
    }
}

/* Whether the calling worker may look now. During a backoff, true uses up this interval's look. */
static inline bool backoff_allows_look(steal_backoff *backoff) {
    if (!backoff_is_on(backoff)) {
        return true;
    }
    int64_t now = gears_clock_ns();
    int64_t due = atomic_load_explicit(&backoff->next_look, memory_order_relaxed);
    return now >= due && atomic_compare_exchange_strong_explicit(
                             &backoff->next_look, &due, now + LOOK_INTERVAL_NS,
                             memory_order_relaxed, memory_order_relaxed);
}

#endif
