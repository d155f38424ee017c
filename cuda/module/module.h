/* Modules and their kernels, each loaded once on a GPU. */
#ifndef GEARS_CUDA_MODULE_MODULE_H
#define GEARS_CUDA_MODULE_MODULE_H

#include "cuda/core/engine.h"

/* What the driver has accepted for a kernel. A kernel may require its grid to be a multiple of a
 * cluster, and then each of `grid_divisors` is one too. */
typedef struct {
    uint32_t grid_divisors[3]; /* the greatest common divisors of the grids */
    uint32_t block[3];         /* 0 until it has accepted any */
    uint32_t shared_bytes;
} accepted_geometry;

struct device_kernel {
    hash_entry entry; /* in its module's kernels, by its name */
    CUfunction function;
    size_t most_threads;   /* in a block */
    size_t shared_bytes;   /* the dynamic shared memory that it may have */
    bool knows_parameters; /* an old driver cannot tell */
    size_t parameter_count;
    size_t parameter_sizes[GEARS_CUDA_MAX_PARAMETERS];
    accepted_geometry accepted;
    char name[];
};

/* Finds a launch's kernel, and loads its module if the GPU has not. For a user_module it stores a
 * reference in `held`, which the caller must release even after an error. */
int gears_kernel_find(const task_record *task, device *gpu, const gears_cuda_task *launch,
                      user_module **held, device_kernel **kernel);

/* Unloads and frees a module. Its GPU's context is current, and no launch of it is in flight. */
void gears_module_unload(const cuda_driver *driver, device_module *module);

/* For the thread that closes the GPU, in its context: unloads the modules that are known by an
 * address or a path. */
void gears_modules_unload(device *gpu);

#endif
