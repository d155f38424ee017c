/* Checks that the items 1 to ITEMS each come out of a queue exactly once. */
#ifndef TESTS_QUEUE_TALLY_H
#define TESTS_QUEUE_TALLY_H

#include "support/test.h"

enum {
    ITEMS = 300000
};

static atomic_int taken;
static char was_taken[ITEMS + 1];

/* Relaxed, so that the tally hides no race from ThreadSanitizer. */
static inline void tally_take(size_t number) {
    REQUIRE(number >= 1 && number <= ITEMS && was_taken[number]++ == 0);
    atomic_fetch_add_explicit(&taken, 1, memory_order_relaxed);
}

static inline bool tally_is_complete(void) {
    return atomic_load_explicit(&taken, memory_order_relaxed) == ITEMS;
}

#endif
