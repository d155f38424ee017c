#include <stdint.h>

extern "C" __global__ void multiply_add(float *values, size_t length, uint32_t steps, float factor,
                                        float term) {
    size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < length) {
        float value = values[index];
        for (uint32_t step = 0; step < steps; step++) {
            value = value * factor + term;
        }
        values[index] = value;
    }
}
