/* Scoring orders on a core. An order holds the number of each test once. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_FITNESS_H
#define EXAMPLES_PRIORITIZE_SEARCH_FITNESS_H

#include "prioritize/matrix.h"
#include "prioritize/search/birth.h"

/* Times are whole ticks, so that their sums are the same in any order. */
typedef struct {
    matrix coverage;
    uint64_t *ticks; /* by test; they lie in the memory of the matrix */
    double ticks_per_unit;
} problem;

/* It compacts the suite, and frees its bits. */
problem problem_make(coverage *suite);

/* What is still to be covered. */
typedef struct {
    const matrix *table;
    uint64_t *uncovered; /* by column */
    size_t open_words;   /* up to its last word that is not 0; so 0 once all is covered */
} progress;

/* It starts with nothing covered, and restarts so. */
progress progress_make(const matrix *table, arena *memory);
void progress_restart(progress *state);

/* The statements that a test would add; and the same, but they are covered from now on. */
uint32_t progress_gain(const progress *state, size_t test);
uint32_t progress_take(progress *state, size_t test);

void order_as_given(uint32_t *order, size_t tests);

/* With NULL ticks it gives no time. */
order_score score_order(const matrix *table, const uint64_t *ticks, const uint32_t *order);

/* Columns of one word that the test at a position is the first to cover. */
typedef struct {
    uint64_t bits;
    uint32_t word;
    uint32_t position;
} addition;

/* Room to tidy one order after another. */
typedef struct {
    const problem *job;
    progress state;
    addition *additions;
    uint32_t *gains; /* by position; all 0 between calls */
    uint32_t *raw;   /* for the caller to fill; it has room for one test more than an order has */
    arena memory;
} tidier;

tidier tidier_make(const problem *job);

/* Writes `raw` to `order` with the tests that add nothing moved behind the others, and returns the
 * score of that. It spoils `raw`. */
order_score tidy_order(tidier *room, uint32_t *order);

/* APSC, or APFD for a matrix of faults. */
double average_percentage(const matrix *table, order_score score);

#endif
