/* A square, sparse matrix in compressed rows (CSR). */
#ifndef EXAMPLES_CG_MATRIX_H
#define EXAMPLES_CG_MATRIX_H

#include "common/either.h"

#include <gears/task.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t *starts; /* of each row's entries, and then their end */
    uint32_t *columns;
    double *values;
    size_t rows;
} sparse_matrix;

ON_EITHER double entries_times(const size_t *starts, const uint32_t *columns, const double *values,
                               size_t row, const double *vector) {
    double sum = 0;
    for (size_t entry = starts[row]; entry < starts[row + 1]; entry++) {
        sum += values[entry] * vector[columns[entry]];
    }
    return sum;
}

ON_EITHER double row_times(sparse_matrix matrix, size_t row, const double *vector) {
    return entries_times(matrix.starts, matrix.columns, matrix.values, row, vector);
}

/* Sets those rows of q to A p, and returns their part of the dot product of p and q. */
double multiply_rows(sparse_matrix matrix, const double *p, double *q, gears_range rows);

/* These exit on an error, as when a solver's vectors would not fit in memory too. */

/* Its starts are all 0. */
sparse_matrix matrix_allocate(size_t rows, size_t entries);

/* Poisson's equation on a cube of points, by the stencil of 7. */
sparse_matrix matrix_of_poisson(size_t side);

/* In matrix_file.c: a symmetric matrix from a Matrix Market file; "-" is standard input. */
sparse_matrix matrix_read(const char *path);

void matrix_free(sparse_matrix *matrix);

#ifdef __cplusplus
}
#endif

#endif
