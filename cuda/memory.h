/* Mirrors, and copies between them and the host. All of this is for the device's thread. */
#ifndef GEARS_CUDA_MEMORY_H
#define GEARS_CUDA_MEMORY_H

#include "cuda/device.h"

/* Allocates the device memory of a gear's whole root, unless it is there. */
int gears_mirror_reserve(device *gpu, gear_root *root);

void gears_mirror_free(device *gpu, device_mirror *mirror);

/* Where a gear starts in its root's mirror. */
CUdeviceptr gears_mirror_address(const gears_gear *gear);

/* Puts copies on a stream, and joins those of adjacent leaves. Set the first three members. After
 * the first error it does nothing. */
typedef struct {
    device *gpu;
    CUstream stream;
    bool is_upload;
    int status;
    char *host; /* the copy that is held back */
    CUdeviceptr address;
    size_t bytes;
    const gear_root *root;
} leaf_copier;

void gears_copier_add(leaf_copier *copier, const gears_gear *leaf);
int gears_copier_finish(leaf_copier *copier);

#endif
