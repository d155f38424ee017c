/* What the hub keeps for a root. */
#ifndef GEARS_CUDA_MEMORY_MIRROR_H
#define GEARS_CUDA_MEMORY_MIRROR_H

#include "cuda/memory/buffer.h"

/* Sees that a root has a mirror. For the hub's thread, or for the one that is making the root. */
int gears_mirror_make(device_engine *engine, gear_root *root);

/* Its root may be gone. */
void gears_mirror_free(device_engine *engine, device_root *on_device);

/* Frees the page-locked memory that gears_mirror_free has put off. */
void gears_mirrors_unpin(device_engine *engine);

#endif
