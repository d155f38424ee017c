/* Conjugate gradients through the Driver API. After each iteration the residual is copied to the
 * host, which decides whether there is to be another. */
#ifndef BENCH_GPU_CG_BY_HAND_H
#define BENCH_GPU_CG_BY_HAND_H

#include "cg/job.h"
#include "gpu/hand.h"

typedef struct hand_solver hand_solver;

/* Copies the matrix to the GPU. The result is for free(); its memory there is never given back.
 * by_hand.cu has the two ways of adding up a dot product. */
hand_solver *hand_solver_make(const sparse_matrix *matrix, bool adds_in_last_block);

/* Copies the first vectors to the GPU. `progress` is kept up to date from now on. */
void hand_solver_start(hand_solver *solver, const cg_vectors *vectors, cg_progress *progress);

/* Each takes a hand_solver, and solves: with a launch for each kernel, or a graph for each
 * iteration. */
contest_job solve_on_stream;
contest_job solve_by_graphs;

void hand_solver_download(const hand_solver *solver, double *x);

#endif
