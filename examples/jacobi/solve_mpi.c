/* Under MPI no rank has all the changes. So the ranks' threads read the residual after each
 * round, and decide alike. */
#include "jacobi/solve.h"

int jacobi_solve(gears_scope *scope, jacobi_job *job) {
    do {
        uint64_t left = job->most_sweeps - job->sweeps;
        uint64_t sweeps = left < SWEEPS_PER_ROUND ? left : SWEEPS_PER_ROUND;
        jacobi_submit_round(scope, job, sweeps);
        job->sweeps += sweeps;
        job->residual = 0;
        for (size_t strip = 0; strip < job->strip_count; strip++) {
            gears_gear *changes = job->changes.parts[strip];
            program_acquire(scope, gears_read(changes));
            job->residual = jacobi_largest(&gears_data_of(changes)->array, job->residual);
            program_check(gears_release(scope, changes));
        }
    } while (!jacobi_is_done(job));
    return gears_wait(scope, GEARS_FOREVER);
}
