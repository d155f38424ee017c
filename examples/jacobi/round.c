/* The graph of a round of sweeps. It is the same on cores, on the GPU and under MPI. */
#include "jacobi/solve.h"

#include "jacobi/sweep.h"

static void submit_sweep(gears_scope *scope, const jacobi_job *job, uint64_t sweep) {
    gears_gear *const *from = job->grids[sweep % 2].parts;
    gears_gear *const *to = job->grids[1 - sweep % 2].parts;
    for (size_t strip = 0; strip < job->strip_count; strip++) {
        sweep_frame edges = {.is_top = strip == 0, .is_bottom = strip + 1 == job->strip_count};
        gears_submit(scope, &(gears_task){
                                .code = &sweep_code,
                                .arguments = &edges,
                                .on = job->on,
                                GEARS_USES(gears_write(to[strip]),
                                           gears_read(from[edges.is_top ? strip : strip - 1]),
                                           gears_read(from[strip]),
                                           gears_read(from[edges.is_bottom ? strip : strip + 1]))});
    }
}

static void submit_measure(gears_scope *scope, const jacobi_job *job) {
    for (size_t strip = 0; strip < job->strip_count; strip++) {
        gears_submit(scope, &(gears_task){.code = &measure_code,
                                          .on = job->on,
                                          GEARS_USES(gears_write(job->changes.parts[strip]),
                                                     gears_read(job->grids[0].parts[strip]),
                                                     gears_read(job->grids[1].parts[strip]))});
    }
}

/* Refusals need no check: they fail the task, the recording or the next wait. */
void jacobi_submit_round(gears_scope *scope, const jacobi_job *job, uint64_t sweeps) {
    for (uint64_t sweep = 0; sweep < sweeps; sweep++) {
        submit_sweep(scope, job, sweep);
    }
    submit_measure(scope, job);
}

double jacobi_largest(const gears_array *changes, double least) {
    double largest = least;
    for (size_t index = 0; index < changes->columns; index++) {
        double change = ((const double *)changes->pointer)[index];
        largest = change > largest ? change : largest;
    }
    return largest;
}
