#include <gears/reduce.cuh>

extern "C" __global__ void count(uint64_t *counter, size_t) {
    ++*counter;
}

static __device__ size_t own_index() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void fill_with_ones(uint32_t *values, size_t length) {
    if (own_index() < length) {
        values[own_index()] = 1;
    }
}

/* For any grid. */
extern "C" __global__ void count_equal(uint32_t *total, const uint32_t *values, size_t length,
                                       uint32_t expected) {
    uint32_t found = 0;
    for (size_t index = own_index(); index < length; index += (size_t)gridDim.x * blockDim.x) {
        found += values[index] == expected;
    }
    atomicAdd(total, found);
}

/* With many blocks it leaves a result for each; with one, the final result. */
extern "C" __global__ void minimum(int32_t *results, size_t, const int32_t *values, size_t length) {
    int32_t least = gears::block_reduce_share<gears::minimum>(values, length);
    if (threadIdx.x == 0) {
        results[blockIdx.x] = least;
    }
}

constexpr int genes_each = 10;

template <int exponent>
static __device__ int64_t power(int32_t base) {
    if constexpr (exponent == 0) {
        return 1;
    } else {
        int64_t root = power<exponent / 2>(base);
        return exponent % 2 ? root * root * base : root * root;
    }
}

/* The sum of gene[i] ^ (9 - i). */
template <int count = genes_each>
static __device__ int64_t power_sum(const int32_t *genes) {
    if constexpr (count == 0) {
        return 0;
    } else {
        return power<count - 1>(*genes) + power_sum<count - 1>(genes + 1);
    }
}

/* For an even count, and blocks of 256. A thread has two individuals, which are five words of 16
 * bytes. They pass through shared memory, so that neighbouring threads load neighbouring words. */
extern "C" __global__ void fitness(longlong2 *scores, size_t count, const int4 *genes, size_t) {
    constexpr int words = 5;
    __shared__ int4 staged[256 * words];
    size_t first_pair = (size_t)blockIdx.x * 256;
    for (int word = 0; word < words; word++) {
        size_t index = first_pair * words + word * 256 + threadIdx.x;
        staged[word * 256 + threadIdx.x] = index < count / 2 * words ? genes[index] : int4{};
    }
    __syncthreads();
    alignas(int4) int32_t own[2 * genes_each];
    for (int word = 0; word < words; word++) {
        memcpy(own + 4 * word, &staged[threadIdx.x * words + word], sizeof(int4));
    }
    if (first_pair + threadIdx.x < count / 2) {
        scores[first_pair + threadIdx.x] = {power_sum(own), power_sum(own + genes_each)};
    }
}

extern "C" __global__ void fitness_in_one_block(int64_t *scores, size_t count,
                                                const int32_t *genes) {
    for (size_t index = threadIdx.x; index < count; index += blockDim.x) {
        scores[index] = power_sum(genes + index * genes_each);
    }
}
