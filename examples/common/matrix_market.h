/* What the readers of Matrix Market's square, sparse matrices share. Each call exits with a message
 * if it fails. */
#ifndef EXAMPLES_COMMON_MATRIX_MARKET_H
#define EXAMPLES_COMMON_MATRIX_MARKET_H

#include "common/fields.h"

typedef struct {
    uint64_t rows;
    uint64_t entries;
} matrix_size;

/* The current line is the banner. Reads on to the line of sizes. */
matrix_size read_matrix_size(field_reader *in);

#endif
