/* For the programs that can run on a GPU. */
#ifndef EXAMPLES_COMMON_GPU_H
#define EXAMPLES_COMMON_GPU_H

#include "common/program.h"

#include <gears/cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Follows --device, and opens the first GPU if that is the answer. `lack` is why this build cannot
 * use one, or NULL. It exits if a GPU is asked for and cannot be had. */
gears_processor program_choose(const program_settings *settings, gears_runtime *runtime,
                               const char *lack, bool gpu_is_faster);

/* What a job needs of a GPU. Zero means nothing. */
typedef struct {
    const char *ptx;                      /* which the driver must be able to load */
    gears_cuda_function *start_libraries; /* which must succeed; for a job that has no PTX */
    size_t task_bytes;                    /* of its largest task, which must fit in the budget */
} gpu_needs;

/* Returns `on`, or GEARS_CPU if --device auto has picked a GPU that cannot run the job. Call it
 * before the job's first task, so that there is nothing to undo. Under --device cuda it checks
 * nothing: the job's own tasks then fail, with the reason. */
gears_processor program_fall_back(const program_settings *settings, gears_runtime *runtime,
                                  gears_processor on, gpu_needs needs);

/* The bytes that tasks may have on the GPU that program_choose has opened. */
size_t program_budget(gears_runtime *runtime);

static inline const char *lack_of_kernels(const char *ptx) {
    return *ptx ? NULL : "this program was built without nvcc";
}

/* A task whose frame starts with a gears_range is a parallel loop on the CPU, and one launch on a
 * GPU. */
static inline uint64_t loop_flags(gears_processor on) {
    return on == GEARS_CPU ? GEARS_LOOP : 0;
}

/* Fills a gears_cuda_task's `parameters` and `parameter_count`. */
#define PARAMETERS(...)                                                                            \
    .parameters = (const gears_cuda_parameter[]){__VA_ARGS__},                                     \
    .parameter_count =                                                                             \
        sizeof((const gears_cuda_parameter[]){__VA_ARGS__}) / sizeof(gears_cuda_parameter)

/* In such a list: FROM_SLOT(POINTER, 0). */
#define FROM_SLOT(source, slot)                                                                    \
    { GEARS_CUDA_##source, slot, 0 }

/* Starts a result: the device, the workers, and for a GPU its name and what was moved. */
json_t *program_describe(gears_runtime *runtime, gears_processor on);

#ifdef __cplusplus
}
#endif

#endif
