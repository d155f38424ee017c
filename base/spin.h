/* A lock for sections of a few instructions. Unlocking is a plain store, where a mutex pays for a
 * second atomic exchange. Zero is unlocked. */
#ifndef GEARS_BASE_SPIN_H
#define GEARS_BASE_SPIN_H

#include "base/assert.h"
#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_bool held;
} spin_lock;

static inline void spin_pause(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* The acquire pairs with the release in spin_give. */
static inline bool spin_try(spin_lock *lock) {
    return !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

void gears_spin_wait(spin_lock *lock);

static inline void spin_take(spin_lock *lock) {
    if (UNLIKELY(!spin_try(lock))) {
        gears_spin_wait(lock);
    }
}

static inline void spin_give(spin_lock *lock) {
    GEARS_ASSERT(PEEK(lock->held));
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

#endif
