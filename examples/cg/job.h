/* Solving A x = b by conjugate gradients, where b is all ones and x starts at 0. */
#ifndef EXAMPLES_CG_JOB_H
#define EXAMPLES_CG_JOB_H

#include "cg/matrix.h"
#include "common/gpu.h"

typedef struct {
    double goal; /* for `rr` */
    uint64_t most_iterations;
    uint64_t iterations;
    double rr; /* the residual vector times itself, by the method's own account */
} cg_progress;

/* To stop when |b - A x| <= tolerance |b|. */
static inline cg_progress cg_start(size_t rows, double tolerance, uint64_t most_iterations) {
    return (cg_progress){tolerance * tolerance * (double)rows, most_iterations, 0, (double)rows};
}

/* Notes the latest `rr`. If there is to be another iteration, counts it and returns true. */
static inline bool cg_goes_on(cg_progress *progress, double rr) {
    bool goes_on = rr > progress->goal && progress->iterations < progress->most_iterations;
    progress->rr = rr;
    progress->iterations += goes_on;
    return goes_on;
}

/* The usual letters: r is the residual vector, p the direction, and q is A p. */
typedef struct {
    double *x;
    double *r;
    double *p;
    double *q;
} cg_vectors;

typedef struct {
    gears_scope *scope;
    gears_processor on;
    size_t rows;
    cg_progress *progress;
    gears_gear *starts, *columns, *values;
    gears_gear *x, *r, *p, *q;
    gears_gear *rr, *pq; /* the two dot products */
} cg_job;

/* The frame of the solver's loops. */
typedef struct {
    gears_range rows;
    double scalar;
} cg_frame;

/* ---- solve.c */

/* Submits the first iteration, which submits the next. Wait for the job's scope. */
void cg_submit(const cg_job *j);

/* ---- job.c. These exit on an error. */

/* Both leave them as they are before the first iteration. */
cg_vectors cg_vectors_allocate(size_t rows);
void cg_vectors_reset(const cg_vectors *vectors, size_t rows);
void cg_vectors_free(cg_vectors *vectors);

/* Lends the matrix and the vectorsto a job whose scope and progress are set. */
void cg_borrow(cg_job *job, const sparse_matrix *matrix, const cg_vectors *vectors);
void cg_give_back(cg_job *job);

/* ---- launches.c */

extern const char cg_ptx[]; /* empty in a build with no nvcc */
extern const gears_cuda_task turn_on_gpu, multiply_on_gpu, advance_on_gpu;

/* ---- serial.c */

/* The plain version. Returns false if it finds that the matrix is not positive definite. */
bool cg_serially(const sparse_matrix *matrix, const cg_vectors *vectors, cg_progress *progress);

/* Whether a solution is as good as the plain version's. */
bool cg_agrees(const sparse_matrix *matrix, const double *x, const double *plain_x,
               const cg_progress *plain);

#endif
