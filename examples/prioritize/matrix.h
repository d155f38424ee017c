/* Coverage in the form that the search uses. */
#ifndef EXAMPLES_PRIORITIZE_MATRIX_H
#define EXAMPLES_PRIORITIZE_MATRIX_H

#include "prioritize/input/coverage.h"

/* A bitset for each test, of which only the words that are not 0 are held. Statements that the same
 * tests cover are one column with a weight, after Epitropakis, Yoo, Harman and Burke (ISSTA 2015).
 * Some test covers every column.
 *
 * The rarest columns come first, and equally rare ones in the order of their statements. So a test
 * has bits in few words, and an order soon uses up the last ones. No result depends on this. */
typedef struct {
    size_t tests;
    size_t statements; /* the sum of the weights */
    size_t columns;
    size_t words;      /* of a whole bitset */
    size_t *starts;    /* test t has the entries from starts[t] up to starts[t + 1] */
    uint32_t *places;  /* by entry: which word it is; they rise within a test */
    uint64_t *bits;    /* by entry */
    uint32_t *totals;  /* by test: the statements that it covers */
    uint32_t *weights; /* by column */
    uint32_t *counts;  /* by column: the tests that cover it */
    arena memory;
} matrix;

matrix matrix_compact(const test_record *tests, size_t test_count, size_t statements);

#endif
