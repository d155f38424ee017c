/* Solving A x = b by conjugate gradients, where b is all ones and x starts at 0. */
#ifndef EXAMPLES_CG_JOB_H
#define EXAMPLES_CG_JOB_H

#include "cg/matrix.h"
#include "cg/progress.h"
#include "common/gpu.h"
#include "common/spread.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The usual letters: r is the residual vector, p the direction, and q is A p. */
typedef struct {
    double *x;
    double *r;
    double *p;
    double *q;
} cg_vectors;

/* The frame of the solver's loops. They count rows as the whole vectors do. */
typedef struct {
    gears_range rows;
    size_t first; /* the row at which the block's parts start */
    size_t first_of_halo;
    const sparse_matrix *matrix; /* nothing writes it, so on the cores it need not be a gear */
} cg_frame;

/* The rows that one loop runs over, with their parts of the vectors. */
typedef struct {
    cg_frame frame;
    gears_gear *x, *r, *p, *q;
    gears_gear *halo; /* the part of p that those rows of the matrix read */
} cg_block;

typedef struct {
    gears_scope *scope;
    gears_processor on;
    size_t rows;
    cg_progress *progress;
    const sparse_matrix *matrix;
    gears_gear *starts, *columns, *values; /* the same, for a GPU */
    gears_gear *x, *r, *p, *q;
    gears_gear *rr, *pq; /* the two dot products */
    gears_gear *scalars;
    cg_block *blocks;
    size_t block_count;
    gears_gear *state, *goes_on; /* on a GPU: a cg_progress, and the flag of the loop */
} cg_job;

/* What the gear `scalars` holds. */
enum {
    BETA,
    LAST_RR,
    SCALAR_COUNT
};

/* ---- solve.c */

/* Submits or records an iteration. */
void cg_submit_loops(gears_scope *scope, const cg_job *j);

/* For the task that comes before each iteration, and whose first accesses are these. It prepares
 * the scalars, and returns whether to go on. */
#define CG_DECISION(j) gears_update((j)->rr), gears_write((j)->pq), gears_write((j)->scalars)
bool cg_decide(gears_context *ctx, cg_progress *progress);

/* ---- repeat.c, or repeat_mpi.c */

/* Makes the blocks, for free(). */
void cg_spread(cg_job *j);

/* On the cores: submits all the iterations. Wait for the job's scope. */
void cg_submit(const cg_job *j);

/* ---- job.c. These exit on an error. */

/* Both leave them as they are before the first iteration. */
cg_vectors cg_vectors_allocate(size_t rows);
void cg_vectors_reset(const cg_vectors *vectors, size_t rows);
void cg_vectors_free(cg_vectors *vectors);

/* Lends the matrix and the vectors to a job whose scope and progress are set. */
void cg_borrow(cg_job *job, const sparse_matrix *matrix, const cg_vectors *vectors);
void cg_give_back(cg_job *job);

/* ---- gpu_solve.c. These exit on an error. */

extern const char cg_ptx[]; /* empty in a build with no nvcc */

/* Solves, waits, and fills in the job's progress. */
void cg_solve_on_gpu(cg_job *j);

/* Its steps. The first makes `state` and `goes_on`, and the last waits and destroys them. An
 * iteration may go to any scope, or to a recorder. */
void cg_begin_on_gpu(cg_job *j);
void cg_submit_iteration(gears_scope *scope, const cg_job *j);
void cg_end_on_gpu(cg_job *j);

/* ---- serial.c */

/* The plain version. Returns false if it finds that the matrix is not positive definite. */
bool cg_serially(const sparse_matrix *matrix, const cg_vectors *vectors, cg_progress *progress);

/* Whether a solution is as good as the plain version's. */
bool cg_agrees(const sparse_matrix *matrix, const double *x, const double *plain_x,
               const cg_progress *plain);

#ifdef __cplusplus
}
#endif

#endif
