/* Jacobi's method: rounds of sweeps, until the residual is small. */
#ifndef EXAMPLES_JACOBI_SOLVE_H
#define EXAMPLES_JACOBI_SOLVE_H

#include "common/spread.h"

enum {
    MAX_STRIPS = 1024,
    SWEEPS_PER_ROUND = 100 /* even, so that every round starts from the same grid */
};

typedef struct {
    gears_processor on;
    size_t size;
    size_t strip_count;
    double tolerance;
    uint64_t most_sweeps;
    spread_array grids[2]; /* after n sweeps, the values are in grids[n % 2] */
    spread_array changes;

    /* The results. The residual is the largest change of the last sweep. */
    uint64_t sweeps;
    double residual;
} jacobi_job;

/* ---- plate.c. These exit on an error. */

/* Makes the gears in strips, with the plate cold. */
void jacobi_create(gears_scope *scope, jacobi_job *job);
void jacobi_destroy(gears_scope *scope, jacobi_job *job);

/* Whether a plain loop gets the same last sweep, and the same residual. It stores the mean. */
bool jacobi_check(gears_scope *scope, const jacobi_job *job, double *mean);

/* ---- round.c */

/* So many sweeps, and then the tasks that write the changes of the last. */
void jacobi_submit_round(gears_scope *scope, const jacobi_job *job, uint64_t sweeps);

/* The largest of these changes and `least`. */
double jacobi_largest(const gears_array *changes, double least);

static inline bool jacobi_is_done(const jacobi_job *job) {
    return job->residual < job->tolerance || job->sweeps == job->most_sweeps;
}

/* ---- solve.c, or solve_mpi.c */

/* Sweeps, and waits. The grids stay where they were swept. */
int jacobi_solve(gears_scope *scope, jacobi_job *job);

#endif
