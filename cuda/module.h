/* Modules and their kernels, each loaded once. All of this is for the device's thread. */
#ifndef GEARS_CUDA_MODULE_H
#define GEARS_CUDA_MODULE_H

#include <gears/cuda.h>

#include "cuda/device.h"

typedef struct device_kernel {
    struct device_kernel *next;
    CUfunction function;
    bool knows_parameters; /* an old driver cannot tell */
    size_t parameter_count;
    size_t parameter_sizes[GEARS_CUDA_MAX_PARAMETERS];
    char name[];
} device_kernel;

int gears_kernel_find(device *gpu, const gears_cuda_task *launch, const device_kernel **kernel);

void gears_modules_unload(device *gpu);

#endif
