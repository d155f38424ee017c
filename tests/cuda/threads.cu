/* Kernels, right and wrong, for threads.c. They are for the double alone. */
#include <stdint.h>

static __device__ void reverse_block(int64_t *values, size_t length, bool has_barrier) {
    __shared__ int64_t staged[256];
    size_t first = (size_t)blockIdx.x * blockDim.x;
    size_t count = min(length - first, (size_t)blockDim.x);
    if (threadIdx.x >= count) {
        return;
    }
    staged[threadIdx.x] = values[first + threadIdx.x];
    if (has_barrier) {
        __syncthreads();
    }
    values[first + threadIdx.x] = staged[count - 1 - threadIdx.x];
}

extern "C" __global__ void reverse(int64_t *values, size_t length) {
    reverse_block(values, length, true);
}

extern "C" __global__ void reverse_without_barrier(int64_t *values, size_t length) {
    reverse_block(values, length, false);
}

extern "C" __global__ void peek_at_shared(int64_t *values, size_t) {
    __shared__ int64_t left_behind[256];
    values[blockIdx.x * blockDim.x + threadIdx.x] = left_behind[threadIdx.x];
    left_behind[threadIdx.x] = 0;
}

/* Each thread writes a row of six. Lanes from 30 on end at once. */
extern "C" __global__ void use_warps(int64_t *values, size_t) {
    int64_t own = threadIdx.x;
    int64_t *row = values + 6 * own;
    if (own % 32 >= 30) {
        return;
    }
    row[0] = __shfl_sync(~0U, own << 32, 3, 8);
    row[1] = __shfl_up_sync(~0U, own, 2);
    row[2] = __shfl_down_sync(~0U, own, 1, 2);
    row[3] = __shfl_xor_sync(~0U, own, 1);
    row[4] = __ballot_sync(own % 2 ? 0xaaaaaaaa : 0x55555555, own % 32 < 8);
    __syncwarp();
    row[5] = values[6 * (own ^ 1) + 4];
}

extern "C" __global__ void use_atomics(long long *values, size_t) {
    atomicAdd((unsigned long long *)&values[0], threadIdx.x);
    atomicMin(&values[1], -__popcll(threadIdx.x));
    atomicMax(&values[2], __ffs(threadIdx.x));
    atomicOr((unsigned long long *)&values[3], 1ULL << threadIdx.x % 40);
}

struct eight_numbers {
    int64_t numbers[8];
};

extern "C" __global__ void take_struct(int32_t factor, eight_numbers given, int64_t *values) {
    if (threadIdx.x < 8) {
        values[threadIdx.x] = factor * given.numbers[threadIdx.x];
    }
}

extern "C" __global__ void part_at_barriers(int64_t *values, size_t) {
    if (threadIdx.x == 7) {
        values[0] = 1;
        __syncthreads();
    }
    __syncthreads();
}

extern "C" __global__ void wait_for_each_other(int64_t *, size_t) {
    if (threadIdx.x == 7) {
        __syncwarp();
    }
    __syncthreads();
}
