#include "solvers.h"

#include "cg/job.h"

static const double tolerance = 1e-12;

static double sum_over_ranks(double own, bool sends) {
    if (sends) {
        MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return own;
}

/* A row of Poisson's matrix reads p as far as one plane of the cube away. */
static double multiply(const solver_job *job, const sparse_matrix *matrix, cg_vectors v,
                       gears_range own, bool sends) {
    size_t plane = job->size * job->size;
    MPI_Request requests[4];
    if (sends) {
        begin_halos(job, v.p, own, plane, requests);
    }
    double pq =
        multiply_rows(*matrix, v.p, v.q, (gears_range){own.begin + plane, own.end - plane, 0});
    if (sends) {
        end_halos(requests);
    }
    pq += multiply_rows(*matrix, v.p, v.q, (gears_range){own.begin, own.begin + plane, 0});
    return pq + multiply_rows(*matrix, v.p, v.q, (gears_range){own.end - plane, own.end, 0});
}

static double solve_by_hand(const solver_job *job, const sparse_matrix *matrix, cg_vectors v,
                            cg_progress *progress, bool sends) {
    gears_range own = own_rows(job, matrix->rows);
    double rr = progress->rr;
    double beta = 0;
    gears_time time = start_timing();
    while (cg_goes_on(progress, rr)) {
        for (size_t i = own.begin; i < own.end; i++) {
            v.p[i] = v.r[i] + beta * v.p[i];
        }
        double alpha = rr / sum_over_ranks(multiply(job, matrix, v, own, sends), sends);
        double own_rr = 0;
        for (size_t i = own.begin; i < own.end; i++) {
            v.x[i] += alpha * v.p[i];
            v.r[i] -= alpha * v.q[i];
            own_rr += v.r[i] * v.r[i];
        }
        rr = sum_over_ranks(own_rr, sends);
        beta = rr / progress->rr;
    }
    double us = stop_timing(time);
    gather(v.x, matrix->rows, own);
    return us;
}

/* The time includes the recording. */
static double solve_on_gears(const solver_job *job, const sparse_matrix *matrix,
                             const cg_vectors *vectors, cg_progress *progress) {
    cg_job solver = {job->scope, GEARS_CPU, .progress = progress};
    cg_borrow(&solver, matrix, vectors);
    program_check(gears_wait(job->scope, GEARS_FOREVER));
    gears_time time = start_timing();
    cg_submit(&solver);
    program_check(gears_wait(job->scope, GEARS_FOREVER));
    double us = stop_timing(time);
    cg_give_back(&solver);
    return us;
}

solver_run run_cg(const solver_job *job, solver_side side) {
    sparse_matrix matrix = matrix_of_poisson(job->size);
    cg_progress progress = cg_start(matrix.rows, tolerance, matrix.rows);
    cg_progress plain = progress;
    cg_vectors expected = cg_vectors_allocate(matrix.rows);
    cg_vectors vectors = cg_vectors_allocate(matrix.rows);
    cg_serially(&matrix, &expected, &plain);
    progress.most_iterations = side == WITHOUT_MESSAGES ? plain.iterations : matrix.rows;
    double us = side == ON_GEARS ? solve_on_gears(job, &matrix, &vectors, &progress)
                                 : solve_by_hand(job, &matrix, vectors, &progress, side == BY_HAND);
    solver_run run = {us / (double)progress.iterations,
                      cg_agrees(&matrix, vectors.x, expected.x, &plain)};
    cg_vectors_free(&vectors);
    cg_vectors_free(&expected);
    matrix_free(&matrix);
    return run;
}
