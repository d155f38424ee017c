/* The stencil over MPI: a ring of cells, of which each rank owns a run. A program is the front,
 * main.c, and one side. */
#ifndef BENCH_MPI_RING_H
#define BENCH_MPI_RING_H

#include "cpu/bodies.h"

#include <mpi.h>

typedef struct {
    int rank;
    int ranks;
    size_t each;    /* cells of a rank; at least 2 */
    size_t width;   /* of the ring */
    uint64_t steps; /* of a run; even */
    bool replays;   /* only Gears heeds it */
    cell *own[2];   /* step s reads own[s % 2], and writes the other */
} ring;

static inline int ring_owner(const ring *cells_of, size_t index) {
    return (int)(index / cells_of->each);
}

/* NULL for another rank's. */
static inline cell *ring_cell(const ring *cells_of, size_t half, size_t index) {
    return ring_owner(cells_of, index) == cells_of->rank
               ? &cells_of->own[half][index % cells_of->each]
               : NULL;
}

/* Each side has one worker on each rank. Only a run is timed, and the cells are checked after the
 * stop. */
extern const char side_program[];
void side_start(const ring *job);
void side_run(const ring *job);
void side_stop(const ring *job);

#endif
