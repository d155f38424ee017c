#include "cub.h"

#include <cub/device/device_reduce.cuh>

int cub_minimum(uint64_t scratch, size_t *scratch_size, uint64_t values, int length,
                uint64_t result, void *stream) {
    return cub::DeviceReduce::Min((void *)scratch, *scratch_size, (const int32_t *)values,
                                  (int32_t *)result, length, (cudaStream_t)stream);
}
