/* An iteration in three kernels, with a thread for each row. The last block to finish adds up the
 * blocks' parts of a dot product, so those need no kernels of their own. */
#include "cg/matrix.h"
#include "gpu/cg/sums.h"

#include <gears/reduce.cuh>

static __device__ size_t own_row() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* Returns true in one thread of the grid, for which it sets `*value` to the sum of every thread's.
 */
static __device__ bool add_up(double *value, volatile double *parts, cg_sums *sums) {
    __shared__ bool is_last;
    double part = gears::block_reduce<gears::sum>(*value);
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = part;
        __threadfence(); /* the count publishes the part */
        is_last = atomicAdd(&sums->finished_blocks, 1U) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (!is_last) {
        return false;
    }
    part = 0;
    constexpr unsigned at_once = 4; /* loads that are under way together */
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < gridDim.x; first += at_once * blockDim.x) {
        double loaded[at_once];
        for (unsigned turn = 0; turn < at_once; turn++) {
            unsigned block = first + turn * blockDim.x;
            loaded[turn] = block < gridDim.x ? parts[block] : 0;
        }
        for (double other : loaded) {
            part += other;
        }
    }
    *value = gears::block_reduce<gears::sum>(part);
    if (threadIdx.x == 0) {
        sums->finished_blocks = 0;
    }
    return threadIdx.x == 0;
}

extern "C" __global__ void turn_by_hand(size_t rows, const cg_sums *sums, double *p,
                                        const double *r) {
    size_t i = own_row();
    if (i < rows) {
        p[i] = r[i] + sums->rr / sums->old_rr * p[i];
    }
}

extern "C" __global__ void multiply_by_hand(size_t rows, cg_sums *sums, double *parts, double *q,
                                            const double *p, size_t *starts, uint32_t *columns,
                                            double *values) {
    size_t i = own_row();
    double pq = 0;
    if (i < rows) {
        q[i] = row_times({starts, columns, values, rows}, i, p);
        pq = p[i] * q[i];
    }
    if (add_up(&pq, parts, sums)) {
        sums->pq = pq;
    }
}

extern "C" __global__ void advance_by_hand(size_t rows, cg_sums *sums, double *parts, double *x,
                                           double *r, const double *p, const double *q) {
    size_t i = own_row();
    double alpha = sums->rr / sums->pq;
    double rr = 0;
    if (i < rows) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        rr = r[i] * r[i];
    }
    if (add_up(&rr, parts, sums)) {
        sums->old_rr = sums->rr;
        sums->rr = rr;
    }
}
