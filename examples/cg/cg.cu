/* The twins of the loops in solve.c, with a thread for each row. */
#include "cg/matrix.h"

#include <gears/reduce.cuh>

static __device__ size_t own_row() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void cg_turn(size_t rows, double beta, double *p, const double *r) {
    size_t i = own_row();
    if (i < rows) {
        p[i] = r[i] + beta * p[i];
    }
}

extern "C" __global__ void cg_multiply(size_t rows, double *q, const double *p, double *pq,
                                       size_t *starts, uint32_t *columns, double *values) {
    size_t i = own_row();
    if (i < rows) {
        q[i] = row_times({starts, columns, values, rows}, i, p);
    }
    gears::contribute<gears::sum>(pq, i < rows ? p[i] * q[i] : 0);
}

extern "C" __global__ void cg_advance(size_t rows, double old_rr, double *x, double *r, double *rr,
                                      const double *p, const double *q, const double *pq) {
    size_t i = own_row();
    double alpha = old_rr / *pq;
    if (i < rows) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
    gears::contribute<gears::sum>(rr, i < rows ? r[i] * r[i] : 0);
}
