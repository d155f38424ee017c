#include <gears/reduce.cuh>

/* These come after the header, which must do without them. */
#ifdef __CUDACC_RTC__
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;
#endif

template <class T>
struct reductions {
    T minimum;
    T maximum;
    T sum;
    T value_at;
    uint64_t index;
};

/* The last thread stores them, which shows that every thread has them. */
template <class T>
static __device__ void store(reductions<T> *to, T minimum, T maximum, T sum, gears::indexed<T> at) {
    if (threadIdx.x + 1 == blockDim.x && threadIdx.y + 1 == blockDim.y &&
        threadIdx.z + 1 == blockDim.z) {
        *to = {minimum, maximum, sum, at.value, at.index};
    }
}

/* results[0] is of the whole array, and results[1 + b] of block b's share. */
template <class T>
static __device__ void reduce(reductions<T> *results, const T *values, size_t length) {
    using namespace gears;
    store(&results[1 + blockIdx.x + gridDim.x * blockIdx.y],
          block_reduce_share<minimum>(values, length), block_reduce_share<maximum>(values, length),
          block_reduce_share<sum>(values, length), block_reduce_share<arg_min>(values, length));
    if (blockIdx.x == 0 && blockIdx.y == 0) {
        store(results, block_reduce<minimum>(values, length), block_reduce<maximum>(values, length),
              block_reduce<sum>(values, length), block_reduce<arg_min>(values, length));
    }
}

#define KERNEL(T)                                                                                  \
    extern "C" __global__ void __launch_bounds__(1024)                                             \
        reduce_##T(reductions<T> *results, const T *values, size_t start, size_t length) {         \
        reduce(results, values + start, length);                                                   \
    }

KERNEL(int32_t)
KERNEL(uint32_t)
KERNEL(int64_t)
KERNEL(uint64_t)
KERNEL(float)
KERNEL(double)

extern "C" __global__ void finish_arg_min(uint64_t *index, size_t,
                                          const gears::indexed<float> *partial, size_t length) {
    gears::indexed<float> least = gears::block_reduce<gears::arg_min>(partial, length);
    if (threadIdx.x == 0) {
        *index = least.index;
    }
}
