#include "cholesky/matrix.h"
#include "common/random.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* A tile's place in the matrix. */
typedef struct {
    size_t size;
    uint64_t seed;
    size_t first_row;
    size_t first_column;
} tile_place;

/* From -0.5 to 0.5. */
static double random_at(uint64_t seed, size_t row, size_t column) {
    uint64_t state = seed ^ ((uint64_t)row << 32 | column) * UINT64_C(0xd1342543de82ef95);
    return random_fraction(&state) - 0.5;
}

/* In the lower half. The diagonal outweighs its row, so the matrix is positive definite. */
static double element(uint64_t seed, size_t size, size_t row, size_t column) {
    return random_at(seed, row, column) + (row == column ? (double)size : 0);
}

/* The first tiles are the longer ones. */
static size_t start_of(const seeded_matrix *matrix, size_t index) {
    size_t longer = matrix->size % matrix->tiles.down;
    return index * (matrix->size / matrix->tiles.down) + (index < longer ? index : longer);
}

static tile_place place_of(const seeded_matrix *matrix, size_t row, size_t column) {
    return (tile_place){matrix->size, matrix->seed, start_of(matrix, row),
                        start_of(matrix, column)};
}

GEARS_CODE(fill, tile_place, at) {
    const gears_array *tile = &gears_slot(ctx, 0)->array;
    for (size_t down = 0; down < tile->rows; down++) {
        double *values = (double *)tile->pointer + down * tile->stride;
        size_t row = at->first_row + down;
        for (size_t across = 0; across < tile->columns; across++) {
            size_t column = at->first_column + across;
            values[across] = column <= row ? element(at->seed, at->size, row, column) : 0;
        }
    }
    return gears_exit(ctx);
}

void matrix_fill(gears_scope *scope, const seeded_matrix *matrix) {
    for (size_t row = 0; row < matrix->tiles.down; row++) {
        for (size_t column = 0; column <= row; column++) {
            tile_place at = place_of(matrix, row, column);
            gears_gear *tile = spread_part(&matrix->tiles, row, column);
            program_check(gears_submit(
                scope,
                &(gears_task){.code = &fill, .arguments = &at, GEARS_USES(gears_write(tile))}));
        }
    }
    program_check(gears_wait(scope, GEARS_FOREVER));
}

seeded_matrix matrix_create(gears_scope *scope, size_t size, size_t count, uint64_t seed,
                            gears_place place) {
    gears_data data = *gears_named("A", GEARS_MATRIX(double, NULL, size, size));
    data.array.place = place;
    seeded_matrix matrix = {size, seed, spread_create(scope, &data, count, count, SPREAD_CYCLIC)};
    matrix_fill(scope, &matrix);
    return matrix;
}

/* ---- The check. */

/* Adds the tile times `from` to `to`, or with `is_transposed` its transpose. Nothing above the
 * diagonal counts. */
static void add_product(gears_gear *gear, tile_place at, bool is_transposed, const double *from,
                        double *to) {
    const gears_array *tile = &gears_data_of(gear)->array;
    for (size_t row = at.first_row; row < at.first_row + tile->rows; row++) {
        const double *values = (const double *)tile->pointer + (row - at.first_row) * tile->stride;
        for (size_t column = at.first_column;
             column < at.first_column + tile->columns && column <= row; column++) {
            to[is_transposed ? column : row] +=
                values[column - at.first_column] * from[is_transposed ? row : column];
        }
    }
}

/* A column of tiles gives its share of L^T x whole, and so can be used again at once. */
static void add_column(gears_scope *scope, const seeded_matrix *matrix, size_t column,
                       const double *x, double *halfway, double *product) {
    for (size_t row = column; row < matrix->tiles.down; row++) {
        gears_gear *tile = spread_part(&matrix->tiles, row, column);
        program_acquire(scope, gears_read(tile));
        add_product(tile, place_of(matrix, row, column), true, x, halfway);
    }
    for (size_t row = column; row < matrix->tiles.down; row++) {
        gears_gear *tile = spread_part(&matrix->tiles, row, column);
        add_product(tile, place_of(matrix, row, column), false, halfway, product);
        program_check(gears_release(scope, tile));
        spread_forget(scope, tile);
    }
}

double matrix_residual(gears_scope *scope, const seeded_matrix *matrix) {
    size_t size = matrix->size;
    double *x = program_allocate(4 * size, sizeof *x);
    double *wanted = x + size;
    double *product = x + 2 * size;
    for (size_t row = 0; row < size; row++) {
        x[row] = random_at(~matrix->seed, row, 0);
        for (size_t column = 0; column <= row; column++) {
            double value = element(matrix->seed, size, row, column);
            wanted[row] += value * x[column];
            wanted[column] += column < row ? value * x[row] : 0;
        }
    }
    for (size_t column = 0; column < matrix->tiles.across; column++) {
        add_column(scope, matrix, column, x, x + 3 * size, product);
    }
    double error = 0;
    double length = 0;
    for (size_t row = 0; row < size; row++) {
        error += (product[row] - wanted[row]) * (product[row] - wanted[row]);
        length += wanted[row] * wanted[row];
    }
    free(x);
    return sqrt(error / length);
}

bool residual_is_small(double residual, const seeded_matrix *matrix) {
    return residual < 30 * sqrt((double)matrix->size) * DBL_EPSILON;
}
