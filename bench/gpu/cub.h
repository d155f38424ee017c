#ifndef BENCH_GPU_CUB_H
#define BENCH_GPU_CUB_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* cub::DeviceReduce::Min on device addresses. With `scratch` 0 it only stores the size that it
 * needs. It returns a cudaError_t. */
int cub_minimum(uint64_t scratch, size_t *scratch_size, uint64_t values, int length,
                uint64_t result, void *stream);

#ifdef __cplusplus
}
#endif

#endif
