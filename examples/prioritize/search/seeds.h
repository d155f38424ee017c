/* The orders that the evolution starts from, and the two ways of making them. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_SEEDS_H
#define EXAMPLES_PRIORITIZE_SEARCH_SEEDS_H

#include "prioritize/search/fitness.h"

/* ---- Additional greedy: next comes the test that adds the most, and on a tie the earliest. */

typedef struct {
    const uint64_t *ticks; /* to divide each gain by the test's time; or NULL */
    const bool *preferred; /* by test: those to use up before any other; or NULL */
    /* Whenever no test adds anything, forget the coverage and go on, up to a bound on the work. It
     * goes with neither of the above. The tests that are left come by how much they cover. */
    bool goes_on;
} greedy_rule;

/* Keeps the first `kept` tests of `order`, and writes all the others after them. */
void greedy_complete(const matrix *table, greedy_rule rule, uint32_t *order, size_t kept);

/* ---- The least EET is that of the cheapest tests that cover everything: a weighted set cover. */

typedef LIST_OF(uint32_t) number_list;

/* The columns that decide a cover, called elements here. To cover them is to cover the others,
 * unless the matrix is so large and dense that its commonest columns had to be left out. Their
 * order depends on nothing but the tests that cover them. */
typedef struct {
    size_t elements;
    size_t tests;
    number_list *tests_of;    /* by element */
    number_list *elements_of; /* by test */
    arena memory;
} cover_problem;

cover_problem cover_reduce(const matrix *table);

/* `chosen` comes with the tests that must be in the cover, by test, and gets the others. The work
 * is bounded by a count, not by a clock, so the result depends on the seed alone. */
void cover_search(const cover_problem *cover, const uint64_t *ticks, uint64_t seed, bool *chosen);

/* ---- The seeds. */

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
    cover_problem cover; /* the tasks' own */
} seed_bed;

/* Fills in the orders, each tidied, and their scores. It blocks until its tasks have run. */
void grow_seeds(gears_scope *scope, seed_bed *bed);

#endif
