/* The graph of Jacobi's method: a recorded round of sweeps that is replayed, and after each a
 * segment on the CPU that reads the residual and decides whether to go on. It is the same on cores
 * and on the GPU. */
#ifndef EXAMPLES_JACOBI_SOLVE_H
#define EXAMPLES_JACOBI_SOLVE_H

#include <gears/gears.h>

enum {
    MAX_STRIPS = 1024
};

typedef struct {
    gears_processor on;
    size_t strip_count;
    double tolerance;
    uint64_t most_sweeps;
    gears_gear *grids[2]; /* after n sweeps, the values are in grids[n % 2] */

    /* The results. The residual is the largest change of the last sweep. */
    uint64_t sweeps;
    double residual;

    gears_gear *strips[2][MAX_STRIPS];
    gears_gear *changes[MAX_STRIPS];
    gears_graph *round;
} jacobi_job;

/* Cuts the grids into strips, sweeps, and waits. The grids stay where they were swept. */
int jacobi_solve(gears_scope *scope, jacobi_job *job);

#endif
