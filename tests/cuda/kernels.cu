#include <stdint.h>

static __device__ size_t thread_index() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ size_t offset(size_t index, size_t columns, size_t stride) {
    return index / columns * stride + index % columns;
}

/* The twin of append_digit. It first idles for `cycles`, so that a missing wait shows. */
extern "C" __global__ void append(int64_t *values, size_t length, size_t columns, size_t stride,
                                  int64_t digit, int64_t cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
    if (thread_index() < length) {
        int64_t *value = &values[offset(thread_index(), columns, stride)];
        *value = 10 * *value + digit;
    }
}

extern "C" __global__ void copy(int64_t *to, size_t length, const int64_t *from, size_t) {
    if (thread_index() < length) {
        to[thread_index()] = from[thread_index()];
    }
}

/* One thread stores the geometry and the other arguments, and touches the end of the shared memory.
 */
static __device__ void describe(int64_t *facts, size_t rows, size_t columns, size_t stride) {
    extern __shared__ unsigned char scratch[];
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z > 0) {
        return;
    }
    unsigned shared_bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
    if (shared_bytes > 0) {
        ((volatile unsigned char *)scratch)[shared_bytes - 1] = 1;
    }
    const size_t found[] = {gridDim.x,  gridDim.y,    gridDim.z, blockDim.x, blockDim.y,
                            blockDim.z, shared_bytes, rows,      columns,    stride};
    for (size_t index = 0; index < 10; index++) {
        facts[index] = found[index];
    }
}

extern "C" __global__ void describe_launch(int64_t *facts, size_t rows, size_t columns,
                                           size_t stride) {
    describe(facts, rows, columns, stride);
}

extern "C" __global__ void __launch_bounds__(64)
    describe_narrow_launch(int64_t *facts, size_t rows, size_t columns, size_t stride) {
    describe(facts, rows, columns, stride);
}

extern "C" __global__ void trap(int64_t *, size_t) {
    __trap();
}

/* The twin of combine in tests/random/body.c. */
extern "C" __global__ void combine(uint32_t *target, size_t length, size_t columns, size_t stride,
                                   const uint32_t *source, size_t source_length,
                                   size_t source_columns, size_t source_stride, int number,
                                   uint32_t keep) {
    size_t index = thread_index();
    if (index < length) {
        uint32_t *value = &target[offset(index, columns, stride)];
        uint32_t added = source[offset(index % source_length, source_columns, source_stride)];
        *value = (keep ? keep * *value : 0) + added + number;
    }
}
