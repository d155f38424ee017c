/* The kernels of gpu_solve.c and of examples/cpp/cg/, with a thread for each row. The first thread
 * also keeps the scalars: it changes only those that no other thread of its kernel reads. */
#include "cg/matrix.h"
#include "cg/progress.h"

#include <gears/reduce.cuh>

static __device__ size_t own_row() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* q = A p, and p q. The state keeps r r, which starts anew. */
extern "C" __global__ void cg_multiply(size_t rows, double *q, const double *p, double *pq,
                                       const size_t *starts, const uint32_t *columns,
                                       const double *values, double *rr, cg_progress *state) {
    size_t i = own_row();
    if (i < rows) {
        q[i] = entries_times(starts, columns, values, i, p);
    }
    if (i == 0) {
        state->iterations++;
        state->rr = *rr;
        *rr = 0;
    }
    gears::contribute<gears::sum>(pq, i < rows ? p[i] * q[i] : 0);
}

/* x += alpha p, r -= alpha q, and r r */
extern "C" __global__ void cg_advance(size_t rows, double *x, double *r, double *rr,
                                      const double *p, const double *q, const double *pq,
                                      const cg_progress *state) {
    size_t i = own_row();
    double alpha = state->rr / *pq;
    if (i < rows) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
    }
    gears::contribute<gears::sum>(rr, i < rows ? r[i] * r[i] : 0);
}

/* p = r + beta p. It says whether to go on, and p q starts anew. */
extern "C" __global__ void cg_turn(size_t rows, double *p, const double *r, const double *rr,
                                   const cg_progress *state, double *pq, uint32_t *goes_on) {
    size_t i = own_row();
    if (i < rows) {
        p[i] = r[i] + *rr / state->rr * p[i];
    }
    if (i == 0) {
        *pq = 0;
        *goes_on = *rr > state->goal;
    }
}
