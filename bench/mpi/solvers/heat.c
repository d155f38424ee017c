#include "solvers.h"

#include "heat/plate.h"

#include <stdlib.h>

static void step_rows(double *to, double *from, size_t size, size_t begin, size_t end) {
    size_t top = begin > 0;
    size_t bottom = end < size;
    gears_array rows = {to + begin * size, sizeof(double), end - begin, size, size, GEARS_HOST};
    gears_array halo = rows;
    halo.pointer = from + (begin - top) * size;
    halo.rows += top + bottom;
    step_rectangle(&rows, &halo, top, 0);
}

static double step_by_hand(const solver_job *job, double *const grids[2], bool sends) {
    size_t size = job->size;
    gears_range rows = own_rows(job, size);
    gears_range points = {rows.begin * size, rows.end * size, 0};
    gears_time time = start_timing();
    for (uint64_t step = 0; step < job->steps; step++) {
        double *from = grids[step % 2];
        double *to = grids[1 - step % 2];
        MPI_Request requests[4];
        if (sends) {
            begin_halos(job, from, points, size, requests);
        }
        step_rows(to, from, size, rows.begin + 1, rows.end - 1);
        if (sends) {
            end_halos(requests);
        }
        step_rows(to, from, size, rows.begin, rows.begin + 1);
        step_rows(to, from, size, rows.end - 1, rows.end);
    }
    double us = stop_timing(time);
    gather(grids[job->steps % 2], size * size, points);
    return us;
}

/* The time includes the recording. */
static double step_on_gears(const solver_job *job, double *const grids[2]) {
    plate heated = {job->scope, GEARS_CPU, .size = job->size};
    plate_tile_for_cores(&heated);
    plate_borrow(&heated, grids);
    program_check(gears_wait(job->scope, GEARS_FOREVER));
    gears_time time = start_timing();
    plate_step(&heated, job->steps);
    program_check(gears_wait(job->scope, GEARS_FOREVER));
    double us = stop_timing(time);
    plate_give_back(&heated);
    return us;
}

solver_run run_heat(const solver_job *job, solver_side side) {
    static double *expected[2];
    size_t size = job->size;
    if (!expected[0]) {
        expected[0] = plate_allocate(size);
        expected[1] = plate_allocate(size);
        plate_heat_up(expected[0], size);
        step_serially(expected, size, job->steps);
    }
    double *grids[] = {plate_allocate(size), plate_allocate(size)};
    plate_heat_up(grids[0], size);
    double us =
        side == ON_GEARS ? step_on_gears(job, grids) : step_by_hand(job, grids, side == BY_HAND);
    solver_run run = {
        us / (double)job->steps,
        temperatures_agree(grids[job->steps % 2], expected[job->steps % 2], size * size)};
    free(grids[0]);
    free(grids[1]);
    return run;
}
