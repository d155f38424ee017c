/* Modules and their kernels, each loaded once on a GPU. */
#ifndef GEARS_CUDA_MODULE_H
#define GEARS_CUDA_MODULE_H

#include "cuda/segment.h"

struct device_kernel {
    device_kernel *next;
    CUfunction function;
    size_t most_threads;   /* in a block */
    size_t shared_bytes;   /* the dynamic shared memory that it may have */
    bool knows_parameters; /* an old driver cannot tell */
    size_t parameter_count;
    size_t parameter_sizes[GEARS_CUDA_MAX_PARAMETERS];
    char name[];
};

int gears_kernel_find(device *gpu, const gears_cuda_task *launch, device_kernel **kernel);

/* For the thread that closes the GPU, in its context. */
void gears_modules_unload(device *gpu);

#endif
