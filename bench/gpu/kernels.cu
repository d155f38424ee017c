#include <gears/reduce.cuh>

extern "C" __global__ void count(uint64_t *counter, size_t) {
    ++*counter;
}

/* With many blocks it leaves a result for each; with one, the final result. */
extern "C" __global__ void minimum(int32_t *results, size_t, const int32_t *values, size_t length) {
    int32_t least = gears::block_reduce_share<gears::minimum>(values, length);
    if (threadIdx.x == 0) {
        results[blockIdx.x] = least;
    }
}
