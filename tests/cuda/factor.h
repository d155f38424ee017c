/* Modules that differ in one number. Each has the kernel `multiply_by_factor`, which multiplies a
 * vector of int64_t by that number. */
#ifndef TESTS_CUDA_FACTOR_H
#define TESTS_CUDA_FACTOR_H

#include "gpu.h"

typedef struct {
    char text[1024];
} factor_ptx;

factor_ptx ptx_with_factor(unsigned factor);

/* A module of `runtime`. */
gears_cuda_module *module_with_factor(unsigned factor);

/* Submits a task that launches a module's kernel on a gear, by gears_cuda_launch. */
void submit_multiply(gears_cuda_module *module, gears_gear *gear, size_t device);

/* Records so many tasks in a row that update a gear on GPU 0. */
gears_graph *record_launches(gears_code *code, gears_gear *gear, int count);

#endif
