/* For the programs that can run on a GPU. */
#ifndef EXAMPLES_COMMON_GPU_H
#define EXAMPLES_COMMON_GPU_H

#include "common/program.h"

#include <gears/cuda.h>

/* Follows --device, and opens the first GPU if that is the answer. `lack` is why this build cannot
 * use one, or NULL. It exits if a GPU is asked for and cannot be had. */
gears_processor program_choose(const program_settings *settings, gears_runtime *runtime,
                               const char *lack, bool gpu_is_faster);

static inline const char *lack_of_kernels(const char *ptx) {
    return *ptx ? NULL : "this program was built without nvcc";
}

/* A task whose frame starts with a gears_range is a parallel loop on the CPU, and one launch on a
 * GPU. */
static inline uint64_t loop_flags(gears_processor on) {
    return on == GEARS_CPU ? GEARS_LOOP : 0;
}

/* Starts a result: the device, the workers, and for a GPU its name and what was moved. */
json_t *program_describe(gears_runtime *runtime, gears_processor on);

#endif
