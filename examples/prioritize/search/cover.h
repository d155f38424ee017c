/* The least EET is that of the cheapest tests that cover everything: a weighted set cover. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_COVER_H
#define EXAMPLES_PRIORITIZE_SEARCH_COVER_H

#include "prioritize/search/fitness.h"

typedef struct {
    uint32_t *items;
    uint32_t count;
    uint32_t column; /* in a list of tests: the one that they cover */
} number_list;

/* The columns that decide a cover, called elements here. To cover them is to cover the others,
 * unless the matrix is so large and dense that its commonest columns had to be left out. Their
 * order depends on nothing but the tests that cover them. */
typedef struct {
    size_t elements;
    size_t tests;
    number_list *tests_of;    /* by element; their items lie in `room` */
    number_list *elements_of; /* by test; each owns its items */
    uint32_t *room;
} cover_problem;

cover_problem cover_reduce(const matrix *table);
void cover_free(cover_problem *cover);

/* `chosen` comes with the tests that must be in the cover, by test, and gets the others. The work
 * is bounded by a count, not by a clock, so the result depends on the seed alone. */
void cover_search(const cover_problem *cover, const uint64_t *ticks, uint64_t seed, bool *chosen);

#endif
