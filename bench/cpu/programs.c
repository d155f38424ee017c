#include "cpu/programs.h"

#include <stdlib.h>

enum {
    DENSITY = 32
};

struct cg_workload cg;
static struct cg_workload plain_cg;

static cg_progress cg_first_progress(void) {
    return cg_start(cg.matrix.rows, 1e-8, INT32_MAX);
}

void cg_create(bench_job *job) {
    cg.matrix = matrix_of_poisson(job->size);
    cg.vectors = cg_vectors_allocate(cg.matrix.rows);
    cg.progress = cg_first_progress();
    plain_cg = (struct cg_workload){cg.matrix, cg_vectors_allocate(cg.matrix.rows), cg.progress};
    cg_serially(&cg.matrix, &plain_cg.vectors, &plain_cg.progress);
    job->tasks = plain_cg.progress.iterations;
}

/* The order of the sums may cost an iteration, or save one. */
bool cg_check(const bench_job *job, unsigned runs_done, bool is_last) {
    (void)runs_done;
    (void)is_last;
    bool is_right = cg_agrees(&cg.matrix, cg.vectors.x, plain_cg.vectors.x, &plain_cg.progress) &&
                    llabs((long long)(cg.progress.iterations - job->tasks)) <= 1;
    cg_vectors_reset(&cg.vectors, cg.matrix.rows);
    cg.progress = cg_first_progress();
    return is_right;
}

struct nbody_workload nbody;
static struct nbody_workload plain_nbody;

void nbody_create(bench_job *job) {
    nbody.cells = cells_make(job->size, DENSITY, job->seed);
    plain_nbody.cells = cells_make(job->size, DENSITY, job->seed);
    plain_nbody.sum = cells_interact_serially(&plain_nbody.cells);
    for (size_t cell = 0; cell < nbody.cells.cell_count; cell++) {
        job->tasks += cells_partners(&nbody.cells, cell, (size_t[MOST_PARTNERS]){0});
    }
}

bool nbody_check(const bench_job *job, unsigned runs_done, bool is_last) {
    (void)job;
    (void)runs_done;
    (void)is_last;
    bool is_right = cells_agree(&nbody.cells, nbody.sum, &plain_nbody.cells, plain_nbody.sum);
    cells_clear_forces(&nbody.cells);
    nbody.sum = (totals){0};
    return is_right;
}

double *heat_grids[2];
static double *plain_heat;

void heat_create(bench_job *job) {
    program_need_memory(3.0 * sizeof(double) * (double)job->size * (double)job->size);
    job->tasks += job->tasks % 2;
    heat_grids[0] = plate_allocate(job->size);
    heat_grids[1] = plate_allocate(job->size);
    plain_heat = plate_allocate(job->size);
    plate_heat_up(plain_heat, job->size);
    step_serially((double *[]){plain_heat, heat_grids[1]}, job->size, job->tasks);
    plate_heat_up(heat_grids[0], job->size);
}

bool heat_check(const bench_job *job, unsigned runs_done, bool is_last) {
    (void)runs_done;
    (void)is_last;
    bool is_right = temperatures_agree(heat_grids[0], plain_heat, job->size * job->size);
    plate_heat_up(heat_grids[0], job->size);
    return is_right;
}

void heat_step_rows(size_t size, uint64_t step, size_t begin, size_t end) {
    gears_array from = {heat_grids[step % 2], sizeof(double), size, size, size, GEARS_HOST};
    gears_array to = {heat_grids[1 - step % 2] + begin * size,
                      sizeof(double),
                      end - begin,
                      size,
                      size,
                      GEARS_HOST};
    step_rectangle(&to, &from, begin, 0);
}
