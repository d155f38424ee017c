/* The tiled Cholesky factorisation: its matrix, its tasks and its check. */
#ifndef BENCH_CPU_TILES_H
#define BENCH_CPU_TILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    TILE_ROWS = 128,
    TILE_LENGTH = TILE_ROWS * TILE_ROWS
};

typedef enum {
    TILE_FACTOR,
    TILE_SOLVE,
    TILE_SQUARE,
    TILE_MULTIPLY
} tile_kernel;

/* It updates the first tile, and reads the others. A tile that is read is never written again. */
typedef struct {
    tile_kernel kernel;
    size_t tile_count;
    size_t tiles[3]; /* the last is repeated if there are fewer */
} tile_task;

typedef struct {
    double (*tiles)[TILE_LENGTH]; /* of the lower half */
    size_t tile_count;
    tile_task *tasks; /* in the order of the textbook's three loops */
    size_t task_count;
} tiled_problem;

extern tiled_problem cholesky;

void tile_body(const tile_task *task);

/* Loads OpenBLAS and makes the problem, with its rows rounded up to whole tiles; or else exits. */
void cholesky_create(size_t rows, uint64_t seed);

/* Whether the tiles hold the factor. It puts the matrix back for another run. */
bool cholesky_check(void);

#ifdef __cplusplus
}
#endif

#endif
