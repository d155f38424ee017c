/* The life of a device_root, which has a root's directory entries, buffers and pinned memory. */
#ifndef GEARS_CUDA_MEMORY_ROOT_H
#define GEARS_CUDA_MEMORY_ROOT_H

#include "cuda/memory/buffer.h"

/* Sees that a root has a device_root. For the engine's thread, or for the one that is making the
 * root. */
int gears_device_root_make(device_engine *engine, gear_root *root);

/* The gear_root may be gone already. But a temporary may still be in use, and is only put among
 * those that have been dropped. */
void gears_device_root_free(device_engine *engine, device_root *on_device);

/* Frees the dropped temporaries that no launch or copy uses any more. */
void gears_temporaries_free_idle(device_engine *engine);

/* Frees the page-locked memory that gears_device_root_free has put off. */
void gears_device_roots_unpin(device_engine *engine);

#endif
