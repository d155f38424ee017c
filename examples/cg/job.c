/* A job's vectors and gears. */
#include "cg/job.h"

#include <stdlib.h>

cg_vectors cg_vectors_allocate(size_t rows) {
    cg_vectors made = {
        program_allocate(rows, sizeof(double)), program_allocate(rows, sizeof(double)),
        program_allocate(rows, sizeof(double)), program_allocate(rows, sizeof(double))};
    cg_vectors_reset(&made, rows);
    return made;
}

/* With no earlier direction, the first is r whatever beta is. */
void cg_vectors_reset(const cg_vectors *vectors, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        vectors->x[row] = 0;
        vectors->r[row] = 1;
        vectors->p[row] = 0;
    }
}

void cg_vectors_free(cg_vectors *vectors) {
    free(vectors->x);
    free(vectors->r);
    free(vectors->p);
    free(vectors->q);
}

void cg_borrow(cg_job *job, const sparse_matrix *matrix, const cg_vectors *vectors) {
    gears_scope *scope = job->scope;
    size_t rows = matrix->rows;
    size_t entries = matrix->starts[rows];
    job->rows = rows;
    job->matrix = matrix;
    job->starts = spread_borrow(scope, "starts", GEARS_VECTOR(size_t, matrix->starts, rows + 1));
    job->columns =
        spread_borrow(scope, "columns", GEARS_VECTOR(uint32_t, matrix->columns, entries));
    job->values = spread_borrow(scope, "values", GEARS_VECTOR(double, matrix->values, entries));
    job->x = spread_borrow(scope, "x", GEARS_VECTOR(double, vectors->x, rows));
    job->r = spread_borrow(scope, "r", GEARS_VECTOR(double, vectors->r, rows));
    job->p = spread_borrow(scope, "p", GEARS_VECTOR(double, vectors->p, rows));
    job->q = spread_borrow(scope, "q", GEARS_VECTOR(double, vectors->q, rows));
    job->rr = spread_value(scope, "rr", GEARS_VALUE(double, &job->progress->rr));
    job->pq = spread_value(scope, "pq", GEARS_VALUE(double, NULL));
    job->scalars = spread_value(scope, "scalars", GEARS_VECTOR(double, NULL, SCALAR_COUNT));
    cg_spread(job);
}

void cg_give_back(cg_job *job) {
    gears_gear *gears[] = {job->starts, job->columns, job->values, job->x,  job->r,
                           job->p,      job->q,       job->rr,     job->pq, job->scalars};
    for (size_t index = 0; index < sizeof gears / sizeof(gears_gear *); index++) {
        program_check(gears_destroy(job->scope, gears[index]));
    }
    program_check(gears_wait(job->scope, GEARS_FOREVER));
    free(job->blocks);
}
