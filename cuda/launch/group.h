/* Launching a *kernel group*, the consecutive kernels of a recorded graph on one GPU, as one CUDA
 * graph. The task that does so is the group's *replay*: see task/run/replay.h.
 *
 * A CUDA graph is used only where it cannot be told from launching the tasks: nothing is poisoned,
 * cancelled or short of memory, and every kernel can be launched. Otherwise the replay falls back
 * to starting its tasks one by one. So the first replay, which finds no buffers on the GPU yet,
 * brings the data there. */
#ifndef GEARS_CUDA_LAUNCH_GROUP_H
#define GEARS_CUDA_LAUNCH_GROUP_H

#include "cuda/launch/frame.h"
#include "task/graph/graph.h"

struct device_group {
    device *gpu;
    root_set roots;
    CUdeviceptr addresses[MAX_GROUP_ROOTS]; /* of the roots, when the CUDA graph was built */
    CUgraphExec compiled;
    bool cannot_compile; /* the build failed, and is not tried again */

    /* For each kernel, the user's module that it was compiled from, or NULL. An earlier CUDA graph
     * may still be in flight, so the references last as long as the group. */
    uint32_t module_count; /* the entries up to the last that is set */
    user_module *modules[];
};

/* These two are for a replay whose frame has a group. The length is its count of kernels. */
unsigned gears_group_length(task_record *replay);
int gears_group_send(task_record *replay, device_stream *stream);

/* For a replay that was not sent, and holds no memory: starts its tasks one by one. */
void gears_group_fall_back(task_record *replay);

/* Adds to the error text which group failed. */
void gears_group_explain(task_record *replay, int status);

#endif
