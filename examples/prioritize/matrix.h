/* Coverage in the form that the search uses. */
#ifndef EXAMPLES_PRIORITIZE_MATRIX_H
#define EXAMPLES_PRIORITIZE_MATRIX_H

#include "prioritize/input/coverage.h"

/* A bitset for each test. Statements that the same tests cover are one column with a weight, after
 * Epitropakis, Yoo, Harman and Burke (ISSTA 2015). Some test covers every column.
 *
 * Columns that about as many tests cover lie together, in the order of their statements. So words
 * of common columns are soon used up, and a test has bits in few of the others. No result depends
 * on that order. */
typedef struct {
    size_t tests;
    size_t statements; /* the sum of the weights */
    size_t columns;
    size_t words;         /* of a row */
    size_t summary_words; /* of a row's summary */
    uint64_t *rows;
    uint64_t *summaries; /* a bit for each word of a row that is not 0 */
    uint32_t *weights;   /* by column */
    uint32_t *counts;    /* by column: the tests that cover it */
} matrix;

matrix matrix_compact(const test_record *tests, size_t test_count, size_t statements);
void matrix_free(matrix *table);

static inline const uint64_t *matrix_row(const matrix *table, size_t test) {
    return table->rows + test * table->words;
}

#endif
