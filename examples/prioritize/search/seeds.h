/* The orders that the evolution starts from. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_SEEDS_H
#define EXAMPLES_PRIORITIZE_SEARCH_SEEDS_H

#include "prioritize/search/cover.h"

enum {
    GREEDY_SEED,
    THRIFTY_SEED, /* greedy by gain for each second */
    GIVEN_SEED,
    /* The others are cheap covers in greedy order. They differ in their random numbers, and in how
     * many of greedy's first tests they must keep: the more, the better the APSC. */
    FIRST_COVER_SEED,
    SEEDS = 16
};

typedef struct {
    const problem *job;
    uint64_t seed;
    uint32_t *orders; /* room for SEEDS of them */
    order_score scores[SEEDS];
    cover_problem cover; /* the task's own */
} seed_bed;

/* Its frame is a seed_bed *. It fills in the orders, each tidied, and their scores. */
extern gears_code *const grow_seeds;

#endif
