/* The slow path of a spin lock: waiting for it by spinning, then yielding, then sleeping. */
#include "base/spin.h"

#include "base/clock.h"

#include <sched.h>

enum {
    SPINS = 64,
    YIELDS = 64,
    NAP_NS = 50000
};

/* The lock's holder may have lost its core, perhaps to us. Yielding gives the core back; sleeping
 * does so even where our priority is the higher. */
static void back_off(unsigned attempt) {
    if (attempt < SPINS) {
        spin_pause();
    } else if (attempt < SPINS + YIELDS) {
        sched_yield();
    } else {
        gears_clock_nap(NAP_NS);
    }
}

void gears_spin_wait(spin_lock *lock) {
    unsigned attempt = 0;
    do {
        back_off(attempt++);
        /* Relaxed: the load only says when an exchange is worth trying. */
    } while (atomic_load_explicit(&lock->held, memory_order_relaxed) || !spin_try(lock));
}
