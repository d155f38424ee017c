/* Pausing between two polls.
 *
 * A yield takes longer than a cache line does from core to core, so a thread that has its core to
 * itself answers sooner if it only spins. But the thread that it waits for may need that very core.
 * So a poller yields now and then, and learns from how long that takes whether another thread ran.
 * While one does, it yields at every poll.
 *
 * A yield to a thread that never blocks loses the core for a whole time slice, whereas a sleeper
 * that is woken gets it back at once. A core where that keeps happening is *crowded*. A waiter
 * there does not poll, and a worker there waits for no task of its own. */
#ifndef GEARS_TASK_IDLE_POLL_H
#define GEARS_TASK_IDLE_POLL_H

#include "base/clock.h"
#include "base/spin.h"

#include <sched.h>

enum {
    LONG_POLL_NS = 1000000, /* after so long, to sleep and be woken adds only a few percent */
    YIELD_INTERVAL_NS = 4000,
    LONE_YIELD_NS = 1200, /* a yield that returns sooner has run no other thread */
    YIELDS_WHILE_SHARED = 8,
    LOST_SLICE_NS = 500000,
    CROWDED_AFTER_SLICES = 3,
    CROWDED_NS = 250000000 /* so long that the slices lost in finding out again hardly count */
};

/* What a thread has learnt of its core. Zero will do for a start. */
typedef struct {
    int64_t yield_at;
    unsigned yields_left; /* at every poll, since another thread last ran */
    unsigned lost_slices; /* in close succession */
    int64_t last_loss_ns; /* when the last of those ended */
    int64_t crowded_until;
} poller;

static inline bool poller_is_crowded(const poller *self, int64_t now) {
    return now < self->crowded_until;
}

/* For the start of a wait at the time `now`. */
static inline void poller_start(poller *self, int64_t now) {
    self->yield_at = now + YIELD_INTERVAL_NS;
}

static inline void poller_note_yield(poller *self, int64_t before, int64_t after) {
    if (after - before > LONE_YIELD_NS) {
        self->yields_left = YIELDS_WHILE_SHARED;
    } else if (self->yields_left > 0) {
        self->yields_left--;
    }
    if (after - before >= LOST_SLICE_NS) {
        bool is_close = before - self->last_loss_ns < 4 * (after - before);
        self->lost_slices = is_close ? self->lost_slices + 1 : 1;
        self->last_loss_ns = after;
        if (self->lost_slices >= CROWDED_AFTER_SLICES) {
            self->crowded_until = after + CROWDED_NS;
        }
    }
}

/* These two take the time of the last pause, or of the start, and return the time. */
static inline int64_t poller_yield(poller *self, int64_t now) {
    sched_yield();
    int64_t later = gears_clock_ns();
    poller_note_yield(self, now, later);
    poller_start(self, later);
    return later;
}

static inline int64_t poller_pause(poller *self, int64_t now) {
    if (self->yields_left > 0 || now >= self->yield_at) {
        return poller_yield(self, now);
    }
    spin_pause();
    return gears_clock_ns();
}

#endif
