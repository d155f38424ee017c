/* Launching a *kernel group*, the consecutive kernels of a recorded graph on one GPU, as one CUDA
 * graph. The task that does so is the group's *replay*: see task/run/replay.h. cuda/graph/ builds
 * the CUDA graph, and starts the launch.
 *
 * A CUDA graph is used only where it cannot be told from launching the tasks: nothing is poisoned,
 * cancelled or short of memory, and every kernel can be launched. Otherwise the replay falls back
 * to starting its tasks one by one. So the first replay, which finds no buffers on the GPU yet,
 * brings the data there.
 *
 * A group may have any number of roots, so its replay has no operands. Each root is in one whole
 * buffer, which the replay holds from when its frame has the group until it is sent. */
#ifndef GEARS_CUDA_LAUNCH_GROUP_H
#define GEARS_CUDA_LAUNCH_GROUP_H

#include "cuda/launch/frame.h"
#include "task/graph/graph.h"

typedef struct {
    gear_root *root;
    CUdeviceptr address; /* of its whole buffer, when the graph was built */
} group_root;

/* The executable graph that runs the group round after round, with a WHILE node. */
typedef struct {
    CUgraphExec compiled;
    gears_gear *goes_on; /* that it was built for */
    gear_root *counter;  /* one of the group's temporaries, or NULL; `words` is freed with it */
    loop_words *words;
    bool is_refused;
} group_loop;

struct device_group {
    device *gpu;
    CUgraph graph;
    CUgraphExec compiled; /* for one round */
    group_loop loop;
    bool is_refused; /* a build failed for a reason that will last, so none is tried again */

    /* If the group uses libraries: the batch of the GPU's last CUDA graph that does. They all use
     * the same states, such as a workspace, and so must not overlap. */
    uint64_t *last_with_libraries;

    /* The user's modules that it has kernels of. An earlier CUDA graph may still be in flight, so
     * the references last as long as the group. */
    user_module **modules;
    size_t module_count;

    /* The frames that its host functions were given, one after another; or NULL. A captured copy
     * may have the address of one, so they last as long as the group. */
    char *function_frames;

    /* The kernels that start its lone accumulators (accumulator.c), until the graph is first
     * launched; or NULL. */
    kernel_call *starts;
    size_t start_count;

    /* First the user's roots. Then the group's own *temporaries*, which are its tasks' accumulators
     * and scratch memory. Those last from one replay to the next, unless they are evicted. */
    size_t user_root_count;
    size_t root_count;
    group_root roots[];
};

/* For a group that has its graph: sees that it is compiled for one round. */
int gears_group_compile(device_group *group);

void gears_group_drop_starts(device_group *group);

/* Gives the replay's frame the group, and holds the group's buffers. */
void gears_group_hold(task_record *replay, device_group *group);

/* These are for a replay whose frame has a group. The length is its count of tasks, and the weight
 * what it adds, once it is sent, to its stream's `launch_count`. */
unsigned gears_group_length(task_record *replay);
unsigned gears_group_weight(task_record *replay);
int gears_group_send(task_record *replay, device_stream *stream);

/* For a replay that was not sent: starts its tasks one by one. */
void gears_group_fall_back(task_record *replay);

/* Adds to the error text which group failed. */
void gears_group_explain(task_record *replay, int status);

/* ---- function.c: what a capture needs of host functions, besides gears_function_call. */

/* Opens the function's library for the stream, and does not call the function. */
int gears_function_open(task_record *task, device_stream *stream);

/* A library's state for a stream, or NULL. */
void *gears_library_find(device_stream *stream, const gears_cuda_library *library);

/* Gives a library that has none its state for a stream. Returns false if there is no memory. */
bool gears_library_add(device_stream *stream, const gears_cuda_library *library, void *state);

#endif
