/* Making a GPU's memory pool, and allocating and freeing buffers. */
#include "cuda/memory/buffer.h"

#include "base/error.h"

#include <stdlib.h>

/* The GPU's default pool is shared with the host program, and gives its memory back at every wait.
 * A private pool keeps up to the budget. */
static CUresult create_pool(device *gpu) {
    const cuda_driver *driver = &gpu->engine->driver;
    driver_pool_properties properties = {.allocation_type = DRIVER_POOL_NOT_PAGED,
                                         .location_type = DRIVER_POOL_ON_DEVICE,
                                         .location = (int)gpu->index};
    CUresult result = driver->stream_create(&gpu->pool_stream, DRIVER_STREAM_NON_BLOCKING);
    if (result == DRIVER_SUCCESS) {
        result = driver->pool_create(&gpu->pool, (const void *)&properties);
    }
    if (result == DRIVER_SUCCESS) {
        uint64_t threshold = gpu->budget;
        result = driver->pool_set(gpu->pool, DRIVER_POOL_RELEASE_THRESHOLD, &threshold);
    }
    return result;
}

int gears_buffers_prepare(device *gpu, bool has_pools) {
    list_init(&gpu->victims);
    size_t unused = 0;
    size_t total = 0;
    CUresult result = gpu->engine->driver.memory_info(&unused, &total);
    size_t wanted = gpu->engine->runtime->device_budget;
    gpu->budget = wanted ? lesser(wanted, total) : unused / 10 * 9;
    if (result == DRIVER_SUCCESS && has_pools) {
        result = create_pool(gpu);
    }
    return gears_driver_check(result, "making a memory pool on GPU %zu", gpu->index);
}

/* The GPU's context is current. */
static void give_memory(device *gpu, CUdeviceptr address) {
    const cuda_driver *driver = &gpu->engine->driver;
    if (gpu->pool) {
        driver->pool_free(address, gpu->pool_stream);
    } else {
        driver->free(address);
    }
}

/* The pool's stream has no other work, so the wait that makes the memory good for every stream is
 * a short one. */
static int take_memory(device *gpu, size_t bytes, CUdeviceptr *address) {
    const cuda_driver *driver = gears_device_driver(gpu);
    size_t asked = greater(bytes, 1); /* the driver refuses 0 */
    CUresult result = gpu->pool ? driver->pool_allocate(address, asked, gpu->pool, gpu->pool_stream)
                                : driver->allocate(address, asked);
    if (result == DRIVER_SUCCESS && gpu->pool) {
        result = driver->stream_synchronize(gpu->pool_stream);
        if (result != DRIVER_SUCCESS) {
            give_memory(gpu, *address);
        }
    }
    return gears_device_check(gpu, result, "allocating %zu bytes on GPU %zu", bytes, gpu->index);
}

/* ---- A solver makes and drops a few accumulators in each iteration, and to allocate one costs
 * more than its launch. So the memory of the last few is kept, outside the budget. */

enum {
    MOST_KEPT_BYTES = 1 << 20
};

static void keep_memory(device *gpu, CUdeviceptr address, size_t bytes) {
    kept_memory *place = &gpu->kept[gpu->kept_count++ % KEPT_ACCUMULATORS];
    if (place->bytes > 0) {
        give_memory(gpu, place->address);
    }
    *place = (kept_memory){address, bytes};
}

/* Returns whether there was any. */
static bool give_kept_memory(device *gpu) {
    bool has_any = false;
    for (size_t index = 0; index < KEPT_ACCUMULATORS; index++) {
        has_any |= gpu->kept[index].bytes > 0;
    }
    for (size_t index = 0; index < KEPT_ACCUMULATORS; index++) {
        keep_memory(gpu, 0, 0);
    }
    return has_any;
}

static int take_kept_or_new_memory(device *gpu, size_t bytes, CUdeviceptr *address) {
    for (kept_memory *kept = gpu->kept; bytes > 0 && kept < gpu->kept + KEPT_ACCUMULATORS; kept++) {
        if (kept->bytes == bytes) {
            *address = kept->address;
            kept->bytes = 0;
            return GEARS_OK;
        }
    }
    int status = take_memory(gpu, bytes, address);
    return status == GEARS_ERROR_MEMORY && give_kept_memory(gpu) ? take_memory(gpu, bytes, address)
                                                                 : status;
}

void gears_buffers_finish(device *gpu) {
    const cuda_driver *driver = &gpu->engine->driver;
    give_kept_memory(gpu);
    if (gpu->pool_stream) {
        driver->stream_synchronize(gpu->pool_stream);
        driver->stream_destroy(gpu->pool_stream);
    }
    if (gpu->pool) {
        driver->pool_destroy(gpu->pool);
    }
    gpu->pool_stream = NULL;
    gpu->pool = NULL;
}

/* ---- Buffers. */

static void enter_buffer(device_buffer *buffer, device *gpu, gear_root *root,
                         const gears_region *region) {
    gears_region all = gear_region(&root->gear);
    buffer->gpu = gpu;
    buffer->on_device = root->on_device;
    buffer->region = *region;
    buffer->element_size = gears_data_shape(&root->gear.data).element_size;
    list_init(&buffer->link);
    list_init(&buffer->replicas);
    root_buffers *siblings = &buffer->on_device->buffers[gpu->index];
    siblings->count++;
    if (region_contains(region, &all) && !siblings->whole) {
        siblings->whole = buffer;
    }
}

int gears_buffer_make(device *gpu, gear_root *root, const gears_region *region,
                      device_buffer **made) {
    device_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) {
        return no_memory_for("the record of a buffer");
    }
    buffer->workspace = root->on_device->workspace;
    int status = take_kept_or_new_memory(gpu, buffer->workspace + root_bytes(root, region),
                                         &buffer->address);
    if (status != GEARS_OK) {
        free(buffer);
        return status;
    }
    enter_buffer(buffer, gpu, root, region);
    buffer->address += buffer->workspace;
    buffer->stride = region->columns;
    list_append(&gpu->buffers, &buffer->link);
    counter_add(&gpu->counters.in_use, buffer_bytes(buffer));
    GEARS_ASSERT(PEEK(gpu->counters.in_use) <= gpu->budget);
    *made = buffer;
    return GEARS_OK;
}

int gears_buffer_borrow(device *gpu, gear_root *root, const gears_array *memory) {
    device_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) {
        return no_memory_for("the record of a buffer");
    }
    gears_region all = gear_region(&root->gear);
    enter_buffer(buffer, gpu, root, &all);
    buffer->address = (uintptr_t)memory->pointer;
    buffer->stride = memory->stride;
    buffer->is_borrowed = true;
    return GEARS_OK;
}

void gears_buffer_spare(device_buffer *buffer) {
    if (UNLIKELY(buffer->is_victim)) {
        GEARS_ASSERT(buffer->gpu->victim_bytes >= buffer_bytes(buffer));
        buffer->is_victim = false;
        buffer->gpu->victim_bytes -= buffer_bytes(buffer);
        list_remove(&buffer->link);
        list_append(&buffer->gpu->buffers, &buffer->link);
    }
}

void gears_buffer_free(device_buffer *buffer) {
    GEARS_ASSERT(list_is_empty(&buffer->replicas) && buffer->holders == 0);
    device *gpu = buffer->gpu;
    root_buffers *siblings = &buffer->on_device->buffers[gpu->index];
    siblings->count--;
    if (siblings->whole == buffer) {
        siblings->whole = NULL;
    }
    if (!buffer->is_borrowed) {
        gears_buffer_spare(buffer);
        list_remove(&buffer->link);
        counter_add(&gpu->counters.in_use, -(uint64_t)buffer_bytes(buffer));
        size_t bytes = buffer->workspace + buffer_bytes(buffer);
        gears_device_driver(gpu); /* for its context */
        if (buffer->workspace > 0 && bytes <= MOST_KEPT_BYTES) {
            keep_memory(gpu, buffer->address - buffer->workspace, bytes);
        } else {
            give_memory(gpu, buffer->address - buffer->workspace);
        }
    }
    free(buffer);
}

void gears_buffer_free_if_unused(device_buffer *buffer) {
    bool is_whole = buffer == buffer->on_device->buffers[buffer->gpu->index].whole;
    if (!is_whole && buffer->holders == 0 && list_is_empty(&buffer->replicas)) {
        gears_buffer_free(buffer);
    }
}

/* A held buffer leaves the GPU's list, or each eviction would pass over those of all the launches
 * that wait. */
void gears_buffer_hold(device_buffer *buffer) {
    gears_buffer_spare(buffer);
    buffer->is_leaving = false;
    buffer->holders++;
    list_remove(&buffer->link);
}

void gears_buffer_let_go(device_buffer *buffer) {
    GEARS_ASSERT(buffer->holders > 0);
    if (--buffer->holders == 0 && !buffer->is_borrowed) {
        list_append(&buffer->gpu->buffers, &buffer->link);
    }
}
