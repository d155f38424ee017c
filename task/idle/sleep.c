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
    atomic_init(&state->has_membarrier, call_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
    sem_init(&state->wake_ups, 0, 0);
}

void gears_sleep_clear(sleep_state *state) {
    sem_destroy(&state->wake_ups);
}

void gears_sleep_wake(sleep_state *state, unsigned enough) {
    unsigned counts = atomic_load(&state->counts);
    while (sleepers_in(counts) > 0 && searchers_in(counts) < enough) {
        if (atomic_compare_exchange_weak(&state->counts, &counts,
                                         counts - ONE_SLEEPER + ONE_SEARCHER)) {
            sem_post(&state->wake_ups);
            return;
        }
    }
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

unsigned gears_sleep_announce(sleep_state *state) {
    unsigned before = atomic_fetch_add(&state->counts, ONE_SLEEPER - ONE_SEARCHER);
    GEARS_ASSERT(searchers_in(before) > 0);
    if (atomic_load(&state->has_membarrier) && !call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
        atomic_store(&state->has_membarrier, false);
        gears_clock_nap(NS_PER_MS);
    }
    return sleepers_in(before) + 1;
}

void gears_sleep_wait(sleep_state *state) {
    while (sem_wait(&state->wake_ups) != 0) {
        /* A signal interrupted the wait. */
    }
}

void gears_sleep_stop(sleep_state *state, size_t workers) {
    atomic_store(&state->is_stopping, true);
    for (size_t index = 0; index < workers; index++) {
        sem_post(&state->wake_ups);
    }
}
