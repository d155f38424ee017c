/* What the hub keeps for a root. */
#ifndef GEARS_CUDA_MEMORY_MIRROR_H
#define GEARS_CUDA_MEMORY_MIRROR_H

#include "cuda/core/hub.h"

typedef struct device_buffer device_buffer;

typedef struct {
    device_buffer *whole; /* the one that covers the root, or NULL */
    size_t count;
} mirror_buffers;

struct device_root {
    device_root *next; /* in the mail, and then among those to unpin */
    list_link records; /* of its leaves */
    device *home;      /* the GPU in whose context the memory or the event was made */
    void *pinned;      /* the root's host memory, if we locked it */
    size_t pinned_bytes;
    CUevent hand_over;   /* for device memory that is borrowed */
    mirror_buffers on[]; /* each GPU */
};

/* Sees that a root has a mirror. For the hub's thread, or for the one that is making the root. */
int gears_mirror_make(device_engine *engine, gear_root *root);

/* Its root may be gone. */
void gears_mirror_free(device_engine *engine, device_root *on_device);

/* Frees the page-locked memory that gears_mirror_free has put off. */
void gears_mirrors_unpin(device_engine *engine);

#endif
