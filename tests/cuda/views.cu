/* The kernels of views.c. */
#include <stdint.h>

/* `halo` has one more element than `tile` on each side. */
extern "C" __global__ void add_neighbours(int64_t *tile, size_t length, size_t columns,
                                          size_t stride, const int64_t *halo, size_t halo_stride) {
    size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < length) {
        size_t row = index / columns;
        size_t column = index % columns;
        const int64_t *above = halo + row * halo_stride + column + 1;
        const int64_t *left = above + halo_stride - 1;
        tile[row * stride + column] = above[0] + left[0] + left[2] + above[2 * halo_stride];
    }
}

/* For one block. */
extern "C" __global__ void reverse_in_scratch(int64_t *values, size_t length, int64_t *scratch,
                                              size_t bytes) {
    if (bytes != length * sizeof *values || (size_t)scratch % 16 != 0) {
        __trap();
    }
    for (size_t index = threadIdx.x; index < length; index += blockDim.x) {
        scratch[length - 1 - index] = values[index];
    }
    __syncthreads();
    for (size_t index = threadIdx.x; index < length; index += blockDim.x) {
        values[index] = scratch[index];
    }
}
