/* Sending kernels as CUDA graphs with no recording.
 *
 * When small kernels queue up, each is *deferred*: it counts as on its stream, in the open batch,
 * but the driver is not called yet. The deferred kernels are sent when anything else goes on the
 * stream, the batch's event included. They go in a *template*: a CUDA graph that is one line of
 * kernel nodes, which are all set anew before each use. So their order is that of the stream.
 *
 * A deferred kernel's task has released its gears, and can no longer fail alone. So only a launch
 * like one that the driver has accepted may be deferred. */
#ifndef GEARS_CUDA_CORE_DEFERRED_H
#define GEARS_CUDA_CORE_DEFERRED_H

#include "cuda/core/engine.h"

enum {
    MOST_DEFERRED = 64 /* kernels of a stream, and nodes of the longest template */
};

/* A launch as the driver takes it. It points into itself, and into the task's frame. */
struct kernel_call {
    driver_kernel_node node;
    uint64_t values[GEARS_CUDA_MAX_PARAMETERS + 4]; /* the start of an accumulator needs those */
    void *addresses[GEARS_CUDA_MAX_PARAMETERS];     /* of the values */
};

static inline CUresult kernel_call_launch(const kernel_call *call, const device_stream *stream) {
    const driver_kernel_node *node = &call->node;
    return gears_device_driver(stream->gpu)
        ->launch(node->function, node->grid[0], node->grid[1], node->grid[2], node->block[0],
                 node->block[1], node->block[2], node->shared_bytes, stream->handle,
                 node->arguments, NULL);
}

/* ---- deferred.c */

/* For a kernel that has queued up behind others. Returns the call that the caller must fill in, and
 * then add to the open batch; or NULL if the kernel is to be sent at once. */
kernel_call *gears_deferred_add(device_stream *stream);

void gears_deferred_send(device_stream *stream);

/* For every stream of every GPU, before the engine does something that may take long. */
void gears_deferred_send_all(device_engine *engine);

/* ---- template.c */

/* Counts a kernel that has queued up. Returns whether the GPU has had enough of those to use
 * templates. */
bool gears_templates_earn(device *gpu);

/* Sends the first of the calls in one template, and returns how many; or 0, if it has sent none.
 * The stream's batch is open. */
size_t gears_template_send(device_stream *stream, const kernel_call *calls, size_t count);

/* A template must not outlive the module of any kernel that it has had. Those in flight finish.
 * This needs no context. */
void gears_templates_free(device *gpu);

#endif
