/* The scalars of the hand-written solver, which stay on the GPU. */
#ifndef BENCH_GPU_CG_SUMS_H
#define BENCH_GPU_CG_SUMS_H

typedef struct {
    double rr; /* first, since it alone is copied to the host */
    double old_rr;
    double pq;
    unsigned finished_blocks;
} cg_sums;

#endif
