/* Launching a group of a recorded graph as one CUDA graph.
 *
 * That is done only where it cannot be told from launching its tasks: nothing is poisoned,
 * cancelled or short of memory, and every kernel can be launched. Otherwise the run starts its
 * tasks one by one, as any run does. So the first replay, which finds no memory on the GPU yet,
 * brings the data there. */
#ifndef GEARS_CUDA_LAUNCH_GROUP_H
#define GEARS_CUDA_LAUNCH_GROUP_H

#include "cuda/launch/frame.h"
#include "task/graph/graph.h"

struct device_group {
    device *gpu;
    root_set roots;
    CUdeviceptr addresses[MAX_GROUP_ROOTS]; /* that they had when it was compiled */
    CUgraphExec compiled;
    bool cannot_compile; /* a kernel could not be compiled, so it is not tried again */

    /* For each kernel, the user's module that it was compiled from, or NULL. An earlier CUDA graph
     * may still be in flight, so the references last as long as the group. */
    uint32_t module_count; /* the entries up to the last that is set */
    user_module *modules[];
};

/* These are for a run whose frame has a group. */
unsigned gears_group_length(task_record *replay);
int gears_group_send(task_record *replay, device_stream *stream);

/* For one that was not sent, and holds no memory: starts its tasks one by one. */
void gears_group_fall_back(task_record *replay);

/* Adds to the error text which group it is about. */
void gears_group_explain(task_record *replay, int status);

#endif
