/* The examples' own tasks, as workloads. */
#include "cpu/programs.h"
#include "sides/gears/methods.h"

/* As in gears-cg, the time does not include making the gears. Each run has new ones, since the
 * solver leaves its last dot product in one. */
static cg_job solver;
static cg_progress progress;
static cg_progress first_progress;

void borrow_cg(const bench_job *job) {
    (void)job;
    first_progress = solver.scope ? first_progress : cg.progress;
    progress = first_progress;
    solver = (cg_job){scope, GEARS_CPU, .progress = &progress};
    cg_borrow(&solver, &cg.matrix, &cg.vectors);
}

void run_cg(const bench_job *job) {
    (void)job;
    cg_submit(&solver);
    wait_for_all();
}

void renew_cg(const bench_job *job) {
    cg.progress = progress;
    cg_give_back(&solver);
    borrow_cg(job);
}

void run_nbody(const bench_job *job) {
    (void)job;
    nbody.sum = forces_compute(scope, GEARS_CPU, &nbody.cells);
}

static plate heated;

void borrow_heat(const bench_job *job) {
    heated = (plate){scope, GEARS_CPU, .size = job->size};
    plate_tile_for_cores(&heated);
    plate_borrow(&heated, heat_grids);
}

void run_heat(const bench_job *job) {
    plate_step(&heated, job->tasks);
    wait_for_all();
}
