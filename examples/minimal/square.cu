extern "C" __global__ void square(float *values, size_t length) {
    size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < length) {
        values[index] *= values[index];
    }
}
