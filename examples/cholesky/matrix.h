/* The seeded matrix, and the check of its factor. Both go tile by tile, so no process needs it all.
 */
#ifndef EXAMPLES_CHOLESKY_MATRIX_H
#define EXAMPLES_CHOLESKY_MATRIX_H

#include "common/spread.h"

typedef struct {
    size_t size;
    uint64_t seed;
    spread_array tiles; /* only those on and below the diagonal have contents */
} seeded_matrix;

/* It has `count` by `count` tiles, and is positive definite. */
seeded_matrix matrix_create(gears_scope *scope, size_t size, size_t count, uint64_t seed,
                            gears_place place);

/* Gives it its first contents again. */
void matrix_fill(gears_scope *scope, const seeded_matrix *matrix);

/* Once the tiles hold L: |A x - L L^T x| / |A x| for a seeded x, which costs no more than reading
 * L. */
double matrix_residual(gears_scope *scope, const seeded_matrix *matrix);

bool residual_is_small(double residual, const seeded_matrix *matrix);

#endif
