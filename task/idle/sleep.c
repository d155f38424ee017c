/* Counting searching and sleeping workers, and waking sleepers. sleep.h explains why no wake-up is
 * lost. */
#include "task/idle/sleep.h"

#include "base/assert.h"
#include "base/clock.h"

#include <limits.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool call_membarrier(int command) {
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

void gears_sleep_init(sleep_state *state) {
    bool is_registered = call_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
    atomic_init(&state->counts, is_registered ? 0 : NO_MEMBARRIER);
    list_init(&state->sleepers);
}

void gears_fence_all_threads(sleep_state *state) {
    if (!sleep_has_membarrier(state) || !call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
        atomic_fetch_or(&state->counts, NO_MEMBARRIER);
        gears_clock_nap(NS_PER_MS);
    }
}

/* With the lock held: counts a sleeper as searching. The caller then posts its semaphore. */
static void take_sleeper(sleep_state *state, sleeper *which) {
    list_remove(&which->link);
    atomic_fetch_sub(&state->settled, which->is_settled);
    which->is_settled = false;
    atomic_store_explicit(&which->is_asleep, false, memory_order_relaxed);
    atomic_fetch_sub(&state->counts, ONE_SLEEPER - ONE_SEARCHER);
}

static bool needs_searcher(sleep_state *state, unsigned enough) {
    unsigned counts = atomic_load(&state->counts);
    return sleepers_in(counts) > 0 && searchers_in(counts) < enough;
}

void gears_sleep_wake(sleep_state *state, unsigned enough) {
    if (!needs_searcher(state, enough)) {
        return;
    }
    sleeper *woken = NULL;
    spin_take(&state->lock);
    if (needs_searcher(state, enough)) {
        woken = CONTAINER_OF(state->sleepers.previous, sleeper, link);
        take_sleeper(state, woken);
    }
    spin_give(&state->lock);
    if (woken) {
        sem_post(&woken->wake_up);
    }
}

bool gears_sleep_wake_this(sleep_state *state, sleeper *which) {
    if (!sleeper_is_asleep(which)) {
        return false;
    }
    spin_take(&state->lock);
    bool is_woken = sleeper_is_asleep(which);
    if (is_woken) {
        take_sleeper(state, which);
    }
    spin_give(&state->lock);
    if (is_woken) {
        sem_post(&which->wake_up);
    }
    return is_woken;
}

void gears_sleep_begin_search(sleep_state *state) {
    atomic_fetch_add(&state->counts, ONE_SEARCHER);
}

void gears_sleep_end_search(sleep_state *state, bool more_is_waiting) {
    atomic_fetch_sub(&state->counts, ONE_SEARCHER);
    if (more_is_waiting) {
        gears_sleep_wake(state, UINT_MAX);
        gears_sleep_wake(state, UINT_MAX);
    } else {
        gears_sleep_wake(state, 1);
    }
}

void gears_sleep_announce(sleep_state *state, sleeper *self) {
    spin_take(&state->lock);
    list_append(&state->sleepers, &self->link);
    atomic_store_explicit(&self->is_asleep, true, memory_order_relaxed);
    unsigned before = atomic_fetch_add(&state->counts, ONE_SLEEPER - ONE_SEARCHER);
    spin_give(&state->lock);
    GEARS_ASSERT(searchers_in(before) > 0);
    if (!(before & NO_MEMBARRIER)) {
        gears_fence_all_threads(state);
    }
}

unsigned gears_sleep_settle(sleep_state *state, sleeper *self) {
    spin_take(&state->lock);
    self->is_settled = sleeper_is_asleep(self);
    unsigned settled = self->is_settled ? atomic_fetch_add(&state->settled, 1) + 1 : 0;
    spin_give(&state->lock);
    return settled;
}

void gears_sleep_wait(sleeper *self) {
    while (sem_wait(&self->wake_up) != 0) {
        /* A signal interrupted the wait. */
    }
}
