/* The examples cg, nbody and heat as workloads. Gears' side runs the examples' own tasks. Each
 * check compares with the plain version, and resets the data for another run. */
#ifndef BENCH_CPU_PROGRAMS_H
#define BENCH_CPU_PROGRAMS_H

#include "cg/job.h"
#include "cpu/side.h"
#include "heat/plate.h"
#include "nbody/forces.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Poisson's equation on a cube whose side is the job's size, to 8 digits. */
extern struct cg_workload {
    sparse_matrix matrix;
    cg_vectors vectors;
    cg_progress progress;
} cg;

void cg_create(bench_job *job);
bool cg_check(const bench_job *job, unsigned runs_done, bool is_last);

/* The forces in a box whose side is the job's size, with 32 particles a cell. */
extern struct nbody_workload {
    cell_list cells;
    totals sum;
} nbody;

void nbody_create(bench_job *job);
bool nbody_check(const bench_job *job, unsigned runs_done, bool is_last);

/* The job's `tasks` explicit steps, an even number, on a plate whose side is its size. */
extern double *heat_grids[2];

void heat_create(bench_job *job);
bool heat_check(const bench_job *job, unsigned runs_done, bool is_last);

/* One step of those rows, by the body that the tasks have. */
void heat_step_rows(size_t size, uint64_t step, size_t begin, size_t end);

#ifdef __cplusplus
}
#endif

#endif
