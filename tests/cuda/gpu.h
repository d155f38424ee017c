/* What the tests that need a GPU share. They are skipped where there is none. */
#ifndef TESTS_CUDA_GPU_H
#define TESTS_CUDA_GPU_H

#include "support/tasks.h"

#include <gears/cuda.h>

extern const char kernels_ptx[];

enum {
    SLOW = 40000000 /* cycles: some 20 ms */
};

typedef struct {
    int64_t digit;
    int64_t cycles;
} append_frame;

/* These have no CPU function. */
extern const gears_cuda_task append_launch;
extern gears_code append_on_gpu;
extern gears_code copy_on_gpu; /* from slot 1 to slot 0 */
extern gears_code trap_on_gpu;

#define GPU_DIGIT(digit, cycles)                                                                   \
    .code = &append_on_gpu, .arguments = &(append_frame){digit, cycles}, .on = GEARS_CUDA

#endif
