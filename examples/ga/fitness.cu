/* The kernels of the tasks in fitness.c. */
#include "ga/genes.h"

template <unsigned exponent>
static __device__ uint64_t power(uint32_t base) {
    if constexpr (exponent == 0) {
        return 1;
    } else {
        uint64_t root = power<exponent / 2>(base);
        return exponent % 2 ? root * root * base : root * root;
    }
}

/* It goes from the last gene to the first, so that each exponent is a constant for any length. */
template <unsigned most_genes, unsigned exponent = 0>
static __device__ uint64_t power_sum(const int32_t *genes, unsigned genes_each) {
    if constexpr (exponent < most_genes) {
        if (exponent < genes_each) {
            return power<exponent>(genes[genes_each - 1 - exponent]) +
                   power_sum<most_genes, exponent + 1>(genes, genes_each);
        }
    }
    return 0;
}

/* A block's genes pass through shared memory, so that neighbouring threads load neighbouring words
 * of 16 bytes. A thread loads up to five, and all before it stores one, to hide their latency. */
static __device__ const int32_t *stage(const int32_t *genes, unsigned length) {
    constexpr unsigned words_each = MAX_GENES / 4;
    __shared__ int4 staged_words[BLOCK_THREADS * words_each];
    int4 loaded[words_each];
#pragma unroll
    for (unsigned turn = 0; turn < words_each; turn++) {
        unsigned word = turn * BLOCK_THREADS + threadIdx.x;
        loaded[turn] = word < length / 4 ? ((const int4 *)genes)[word] : int4{};
    }
#pragma unroll
    for (unsigned turn = 0; turn < words_each; turn++) {
        unsigned word = turn * BLOCK_THREADS + threadIdx.x;
        if (word < length / 4) {
            staged_words[word] = loaded[turn];
        }
    }
    int32_t *staged = (int32_t *)staged_words;
    unsigned left_over = length / 4 * 4 + threadIdx.x;
    if (left_over < length) {
        staged[left_over] = genes[left_over];
    }
    __syncthreads();
    return staged;
}

template <unsigned rows_each>
static __device__ void score_block(int64_t *scores, size_t count, const int32_t *genes,
                                   unsigned genes_each) {
    constexpr size_t most_rows = rows_each * BLOCK_THREADS;
    size_t first = blockIdx.x * most_rows;
    unsigned rows = min(count - first, most_rows);
    const int32_t *staged = stage(genes + first * genes_each, rows * genes_each);
    for (unsigned row = threadIdx.x; row < rows; row += BLOCK_THREADS) {
        scores[first + row] =
            power_sum<MAX_GENES / rows_each>(staged + row * genes_each, genes_each);
    }
}

/* Up to half of MAX_GENES, there is room for two individuals a thread. */
extern "C" __global__ void power_sum_of_few(int64_t *scores, size_t count, const int32_t *genes,
                                            size_t genes_each) {
    score_block<2>(scores, count, genes, genes_each);
}

extern "C" __global__ void power_sum_of_many(int64_t *scores, size_t count, const int32_t *genes,
                                             size_t genes_each) {
    score_block<1>(scores, count, genes, genes_each);
}

extern "C" __global__ void exact_sum(int64_t *scores, size_t count, const int64_t *genes,
                                     size_t genes_each, int32_t *overflows) {
    size_t row = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (row < count) {
        overflows[row] = exact_power_sum(genes + row * genes_each, genes_each, &scores[row]);
    }
}
