/* An iteration, with a thread for each row. The blocks' parts of a dot product are added up in one
 * of two ways: by the last block to finish, for three kernels in all; or by a kernel of its own,
 * for five. */
#include "cg/matrix.h"
#include "gpu/cg/sums.h"

#include <gears/reduce.cuh>

static __device__ size_t own_row() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ void store_part(double value, double *parts) {
    double part = gears::block_reduce<gears::sum>(value);
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = part;
    }
}

static __device__ bool is_last_block(cg_sums *sums) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        __threadfence(); /* the count publishes the part */
        is_last = atomicAdd(&sums->finished_blocks, 1U) == gridDim.x - 1;
        if (is_last) {
            __threadfence();
            sums->finished_blocks = 0;
        }
    }
    __syncthreads();
    return is_last;
}

template <class Part>
static __device__ double sum_of(const Part *parts, unsigned count) {
    constexpr unsigned at_once = 4; /* loads that are under way together */
    double sum = 0;
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < count; first += at_once * blockDim.x) {
        double loaded[at_once];
        for (unsigned turn = 0; turn < at_once; turn++) {
            unsigned block = first + turn * blockDim.x;
            loaded[turn] = block < count ? parts[block] : 0;
        }
        for (double part : loaded) {
            sum += part;
        }
    }
    return gears::block_reduce<gears::sum>(sum);
}

static __device__ void keep_pq(cg_sums *sums, double pq) {
    if (threadIdx.x == 0) {
        sums->pq = pq;
    }
}

static __device__ void keep_rr(cg_sums *sums, double rr) {
    if (threadIdx.x == 0) {
        sums->old_rr = sums->rr;
        sums->rr = rr;
    }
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
                                            double *values, int adds_up) {
    size_t i = own_row();
    double pq = 0;
    if (i < rows) {
        q[i] = row_times({starts, columns, values, rows}, i, p);
        pq = p[i] * q[i];
    }
    store_part(pq, parts);
    if (adds_up && is_last_block(sums)) {
        keep_pq(sums, sum_of<volatile double>(parts, gridDim.x));
    }
}

extern "C" __global__ void advance_by_hand(size_t rows, cg_sums *sums, double *parts, double *x,
                                           double *r, const double *p, const double *q,
                                           int adds_up) {
    size_t i = own_row();
    double alpha = sums->rr / sums->pq;
    double rr = 0;
    if (i < rows) {
        x[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        rr = r[i] * r[i];
    }
    store_part(rr, parts);
    if (adds_up && is_last_block(sums)) {
        keep_rr(sums, sum_of<volatile double>(parts, gridDim.x));
    }
}

extern "C" __global__ void add_pq_by_hand(cg_sums *sums, const double *parts, unsigned count) {
    keep_pq(sums, sum_of(parts, count));
}

extern "C" __global__ void add_rr_by_hand(cg_sums *sums, const double *parts, unsigned count) {
    keep_rr(sums, sum_of(parts, count));
}
