/* The kernels of contributions.c. */
#include <gears/reduce.cuh>

template <class T>
static __device__ void contribute_all(T *sum, T *least, T *most, const T *values, size_t length) {
    using namespace gears::detail;
    size_t index = block_in_grid() * block_size() + thread_in_block();
    gears::contribute<gears::sum>(sum, index < length ? values[index] : T(0));
    gears::contribute<gears::minimum>(least, values[index % length]);
    gears::contribute<gears::maximum>(most, values[index % length]);
}

#define CONTRIBUTE(T)                                                                              \
    extern "C" __global__ void __launch_bounds__(1024) contribute_##T(                             \
        T *sum, size_t, T *least, size_t, T *most, size_t, const T *values, size_t length) {       \
        contribute_all(sum, least, most, values, length);                                          \
    }

CONTRIBUTE(int32_t)
CONTRIBUTE(uint32_t)
CONTRIBUTE(int64_t)
CONTRIBUTE(uint64_t)
CONTRIBUTE(float)
CONTRIBUTE(double)

/* Each thread adds 1 to the first count, 2 to the second and so on. */
extern "C" __global__ void __launch_bounds__(1024) count_threads(uint32_t *counts, size_t length) {
    for (size_t index = 0; index < length; index++) {
        gears::contribute<gears::sum>(&counts[index], uint32_t(index + 1));
    }
}

extern "C" __global__ void count_three_ways(uint32_t *counts, size_t) {
    atomicAdd(&counts[0], 1U);
    gears::contribute<gears::sum>(&counts[1], 1U);
    gears::contribute<gears::maximum>(&counts[2], uint32_t(threadIdx.x));
}

extern "C" __global__ void count_if_asked(uint32_t *count, size_t, const int64_t *asks, size_t) {
    if (*asks) {
        gears::contribute<gears::sum>(count, 1U);
    }
}

extern "C" __global__ void read_three(const void *, size_t, const void *, size_t, const void *,
                                      size_t) {
}

extern "C" __global__ void contribute_to_last(uint32_t *values, size_t length) {
    gears::contribute<gears::minimum>(&values[length - 1], 1U);
}

struct numeral {
    int64_t value;
    int64_t scale;
};

extern "C" __global__ void concatenate(numeral *into, size_t length, const numeral *from, size_t) {
    size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < length) {
        into[index] = {into[index].value * from[index].scale + from[index].value,
                       into[index].scale * from[index].scale};
    }
}
