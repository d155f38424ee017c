#include "cuda/memory.h"

#include "base/error.h"

#include <stdlib.h>

static int make_mirror(gear_root *root) {
    if (!root->mirror) {
        root->mirror = calloc(1, sizeof *root->mirror);
    }
    return root->mirror ? GEARS_OK : no_memory_for("the record of a gear's copy");
}

int gears_mirror_reserve(device *gpu, gear_root *root) {
    int status = make_mirror(root);
    if (status != GEARS_OK || root->mirror->address) {
        return status;
    }
    gears_array shape = gears_data_shape(&root->gear.data);
    size_t bytes = greater(array_span(&shape), 1); /* the driver refuses 0 */
    return DRIVER_CALL(gpu, allocate(&root->mirror->address, bytes),
                       "allocating %zu bytes on the GPU", bytes);
}

/* This one runs on the caller's thread, whose current context it leaves as it was. */
int gears_device_pin(gear_root *root, size_t bytes, void **memory) {
    int status = make_mirror(root);
    device *gpu = runtime_device(root->runtime);
    if (status == GEARS_OK) {
        status = DRIVER_CALL(gpu, context_push(gpu->context), "entering the CUDA context");
    }
    if (status != GEARS_OK) {
        return status;
    }
    status = DRIVER_CALL(gpu, allocate_pinned(&root->mirror->pinned, greater(bytes, 1), 0),
                         "pinning %zu bytes", bytes);
    gpu->driver.context_pop(&(CUcontext){NULL});
    *memory = root->mirror->pinned;
    return status;
}

void gears_mirror_free(device *gpu, device_mirror *mirror) {
    if (mirror->address) {
        gpu->driver.free(mirror->address);
    }
    if (mirror->pinned) {
        gpu->driver.free_pinned(mirror->pinned);
    }
    free(mirror);
}

CUdeviceptr gears_mirror_address(const gears_gear *gear) {
    uintptr_t start = (uintptr_t)gears_data_shape(&gear->root->gear.data).pointer;
    return gear->root->mirror->address + ((uintptr_t)gears_data_shape(&gear->data).pointer - start);
}

static void check_copy(leaf_copier *copier, CUresult result) {
    copier->status = gears_driver_check(&copier->gpu->driver, result, "copying %s the GPU",
                                        copier->is_upload ? "to" : "from");
}

int gears_copier_finish(leaf_copier *copier) {
    const cuda_driver *driver = &copier->gpu->driver;
    size_t bytes = copier->bytes;
    if (copier->status == GEARS_OK && bytes > 0) {
        check_copy(copier,
                   copier->is_upload
                       ? driver->upload(copier->address, copier->host, bytes, copier->stream)
                       : driver->download(copier->host, copier->address, bytes, copier->stream));
    }
    copier->bytes = 0;
    return copier->status;
}

static void copy_tile(leaf_copier *copier, const gears_array *shape, CUdeviceptr address) {
    size_t pitch = shape->stride * shape->element_size;
    driver_copy_end host = {.memory_type = DRIVER_MEMORY_HOST, .host = shape->pointer};
    driver_copy_end mirror = {.memory_type = DRIVER_MEMORY_DEVICE, .device = address};
    host.pitch = pitch;
    mirror.pitch = pitch;
    driver_copy_2d copy = {.from = copier->is_upload ? host : mirror,
                           .to = copier->is_upload ? mirror : host,
                           .width = shape->columns * shape->element_size,
                           .height = shape->rows};
    check_copy(copier, copier->gpu->driver.copy_2d((const void *)&copy, copier->stream));
}

void gears_copier_add(leaf_copier *copier, const gears_gear *leaf) {
    gears_array shape = gears_data_shape(&leaf->data);
    if (copier->status != GEARS_OK || array_span(&shape) == 0) {
        return;
    }
    CUdeviceptr address = gears_mirror_address(leaf);
    if (array_has_gaps(&shape)) {
        copy_tile(copier, &shape, address);
        return;
    }
    if (leaf->root != copier->root || address != copier->address + copier->bytes) {
        gears_copier_finish(copier);
        copier->root = leaf->root;
        copier->host = shape.pointer;
        copier->address = address;
    }
    copier->bytes += array_span(&shape);
}
