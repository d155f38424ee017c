/* The ring and the dependency patterns. Each is a grid of tasks, with a task for each column at
 * each step. A task writes its column's cell, and reads the cells that some columns wrote in the
 * step before. There are two rows of cells, which the steps write in turn. In the ring, a task also
 * updates all of its column's tile.
 *
 * The patterns follow Slaughter and others' Task Bench, but their columns wrap around, and a task
 * of the butterfly has one partner. */
#ifndef BENCH_CPU_GRID_H
#define BENCH_CPU_GRID_H

#include "cpu/bodies.h"
#include "cpu/side.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    GRID_MOST_INPUTS = 5,
    GRID_PERIOD = 12 /* every pattern repeats after so many steps */
};

typedef enum {
    GRID_NEIGHBOURS_3,
    GRID_BUTTERFLY,
    GRID_NEIGHBOURS_5,
    GRID_SPREAD_5
} grid_pattern;

/* No column is named twice, and the task's own is among them. */
typedef struct {
    size_t count;
    size_t columns[GRID_MOST_INPUTS];
} grid_inputs;

typedef struct {
    size_t width;
    uint64_t steps;
    cell *cells;         /* two rows */
    grid_inputs *inputs; /* GRID_PERIOD rows */
    uint64_t **tiles;    /* one for each column; NULL except in the ring */
    size_t tile_length;
} grid_problem;

extern grid_problem grid;

static inline const grid_inputs *grid_inputs_of(uint64_t step, size_t column) {
    return &grid.inputs[step % GRID_PERIOD * grid.width + column];
}

/* The index of the cell that a column writes at `step`. */
static inline size_t grid_cell_written(uint64_t step, size_t column) {
    return step % 2 * grid.width + column;
}

/* The index of a column's cell for those who read it at `step`. */
static inline size_t grid_cell_read(uint64_t step, size_t column) {
    return grid_cell_written(step + 1, column);
}

void grid_body(uint64_t step, size_t column);

/* It rounds job->tasks up to whole steps. The tiles have job->size bytes, which may be none. */
void grid_create(bench_job *job, grid_pattern pattern, size_t width);

/* Runs the tasks one after another. */
void grid_run_plain(const bench_job *job);

/* Works out what grid_check compares with. It folds the stencil's body. */
void grid_expect(const bench_job *job);

/* Whether the last step's cells and all tiles are right. It resets them for another run. */
bool grid_check(void);

#ifdef __cplusplus
}
#endif

#endif
