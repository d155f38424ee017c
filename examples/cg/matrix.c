#include "cg/matrix.h"

#include "common/program.h"

#include <stdlib.h>

enum {
    VECTORS = 8 /* those of the solver, and of its check */
};

double multiply_rows(sparse_matrix matrix, const double *p, double *q, gears_range rows) {
    double pq = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        q[row] = row_times(matrix, row, p);
        pq += p[row] * q[row];
    }
    return pq;
}

sparse_matrix matrix_allocate(size_t rows, size_t entries) {
    program_need_memory((double)rows * (sizeof(size_t) + VECTORS * sizeof(double)) +
                        (double)entries * (sizeof(uint32_t) + sizeof(double)));
    return (sparse_matrix){program_allocate(rows + 1, sizeof(size_t)),
                           program_allocate(entries, sizeof(uint32_t)),
                           program_allocate(entries, sizeof(double)), rows};
}

static void append(sparse_matrix *matrix, size_t row, size_t column, double value) {
    size_t entry = matrix->starts[row + 1]++;
    matrix->columns[entry] = (uint32_t)column;
    matrix->values[entry] = value;
}

sparse_matrix matrix_of_poisson(size_t side) {
    const size_t steps[] = {1, side, side * side};
    size_t rows = side * side * side;
    sparse_matrix matrix = matrix_allocate(rows, 7 * rows);
    for (size_t row = 0; row < rows; row++) {
        matrix.starts[row + 1] = matrix.starts[row];
        for (size_t axis = 3; axis-- > 0;) {
            if (row / steps[axis] % side > 0) {
                append(&matrix, row, row - steps[axis], -1);
            }
        }
        append(&matrix, row, row, 6);
        for (size_t axis = 0; axis < 3; axis++) {
            if (row / steps[axis] % side + 1 < side) {
                append(&matrix, row, row + steps[axis], -1);
            }
        }
    }
    return matrix;
}

void matrix_free(sparse_matrix *matrix) {
    free(matrix->starts);
    free(matrix->columns);
    free(matrix->values);
}
