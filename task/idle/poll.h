/* Pausing between two polls.
 *
 * A yield takes longer than a cache line does from core to core, so a thread that has its core to
 * itself answers sooner if it only spins. But the thread that it waits for may need that very core.
 * So a poller yields now and then, and learns from how long that takes whether another thread ran.
 * While one does, it yields at every poll. */
#ifndef GEARS_TASK_IDLE_POLL_H
#define GEARS_TASK_IDLE_POLL_H

#include "base/clock.h"
#include "base/spin.h"

#include <sched.h>

enum {
    YIELD_INTERVAL_NS = 4000,
    LONE_YIELD_NS = 1200, /* a yield that returns sooner has run no other thread */
    YIELDS_WHILE_SHARED = 8
};

/* What a thread has learnt of its core. Zero will do for a start. */
typedef struct {
    int64_t yield_at;
    unsigned yields_left; /* at every poll, since another thread last ran */
} poller;

/* For the start of a wait at the time `now`. */
static inline void poller_start(poller *self, int64_t now) {
    self->yield_at = now + YIELD_INTERVAL_NS;
}

/* `now` is the time of the last pause, or of the start. Returns the time. */
static inline int64_t poller_pause(poller *self, int64_t now) {
    if (self->yields_left == 0 && now < self->yield_at) {
        spin_pause();
        return gears_clock_ns();
    }
    sched_yield();
    int64_t later = gears_clock_ns();
    if (later - now > LONE_YIELD_NS) {
        self->yields_left = YIELDS_WHILE_SHARED;
    } else if (self->yields_left > 0) {
        self->yields_left--;
    }
    poller_start(self, later);
    return later;
}

#endif
