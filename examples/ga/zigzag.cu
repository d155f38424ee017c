/* A sample for --module: the fitter individual has the larger steps between neighbouring genes. */
#include <stddef.h>
#include <stdint.h>

extern "C" __global__ void zigzag(int64_t *scores, size_t count, const int32_t *genes,
                                  size_t genes_each) {
    size_t row = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= count) {
        return;
    }
    const int32_t *own = genes + row * genes_each;
    int64_t sum = 0;
    for (size_t place = 1; place < genes_each; place++) {
        int64_t step = (int64_t)own[place] - own[place - 1];
        sum += step < 0 ? -step : step;
    }
    scores[row] = sum;
}
