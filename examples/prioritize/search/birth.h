/* What the host and the kernel share: how a child is made, and what it scores. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_BIRTH_H
#define EXAMPLES_PRIORITIZE_SEARCH_BIRTH_H

#include "common/either.h"

#include <stddef.h>
#include <stdint.h>

enum {
    BREED_THREADS = 256 /* of the block that makes one child */
};

/* Less is better in both objectives. */
typedef struct {
    uint64_t positions; /* summed over the statements: the position of the first test to cover it */
    uint64_t ticks;     /* the time of the first `length` tests */
    uint64_t length;    /* the tests that it takes to cover everything */
} order_score;

/* The child has its mother's first `cut` tests, and then the others in its father's order. Next,
 * the test at position `from` moves to `to`. Last, the tests that add no coverage where they stand
 * go behind all that do, which can only improve both objectives.
 *
 * The first three are rows of the pool. No other birth of the generation uses the child's. */
typedef struct {
    uint32_t mother;
    uint32_t father;
    uint32_t child;
    uint32_t cut;
    uint32_t from;
    uint32_t to;
} birth;

/* The 64-bit words that the kernel needs for each child: two bitsets, and then 32 bits for each
 * column and twice as many for each test. */
ON_EITHER size_t scratch_words(size_t tests, size_t columns) {
    return 2 * ((columns + 63) / 64) + (columns + 1) / 2 + tests;
}

/* Where the move puts what was at `position`. */
ON_EITHER uint32_t moved(const birth *plan, uint32_t position) {
    if (position == plan->from) {
        return plan->to;
    }
    if (position > plan->from && position <= plan->to) {
        return position - 1;
    }
    return position < plan->from && position >= plan->to ? position + 1 : position;
}

#endif
