/* gears-heat-mpi's steps and gears-cg-mpi's solver, beside the same in plain MPI. By hand a rank
 * has a run of rows, and computes the inner ones while its halos travel. Both sides share their
 * inner loops. */
#ifndef BENCH_MPI_SOLVERS_H
#define BENCH_MPI_SOLVERS_H

#include "common/spread.h"

#include <mpi.h>

typedef struct {
    gears_scope *scope;
    int rank;
    int ranks;
    size_t size;
    uint64_t steps; /* of `heat` */
} solver_job;

typedef enum {
    BY_HAND,
    WITHOUT_MESSAGES, /* the same with no halos or sums, and so with a wrong result */
    ON_GEARS,
    SIDES
} solver_side;

/* What a run says is good on the first rank alone. */
typedef struct {
    double step_us;
    bool is_right;
} solver_run;

solver_run run_heat(const solver_job *job, solver_side side);
solver_run run_cg(const solver_job *job, solver_side side);

/* ---- main.c */

/* This rank's share of so many rows. */
gears_range own_rows(const solver_job *job, size_t rows);

/* Begins to send the `width` numbers at each end of a rank's `own`, and to receive those beyond. */
void begin_halos(const solver_job *job, double *numbers, gears_range own, size_t width,
                 MPI_Request requests[4]);
void end_halos(MPI_Request requests[4]);

/* Gives every rank each rank's `own` of the numbers. */
void gather(double *numbers, size_t count, gears_range own);

/* Both begin with a barrier. The second returns the microseconds since the first. */
gears_time start_timing(void);
double stop_timing(gears_time time);

#endif
