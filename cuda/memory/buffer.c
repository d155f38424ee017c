/* Making a GPU's memory pool, allocating and freeing buffers, and finding a gear's place in a
 * buffer. */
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

void gears_buffers_finish(device *gpu) {
    const cuda_driver *driver = &gpu->engine->driver;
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

static void give_memory(device *gpu, CUdeviceptr address) {
    const cuda_driver *driver = gears_device_driver(gpu);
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

static void enter_buffer(device_buffer *buffer, device *gpu, const gears_gear *gear) {
    buffer->gpu = gpu;
    buffer->on_device = gear->root->on_device;
    buffer->shape = gears_data_shape(&gear->data);
    list_init(&buffer->link);
    list_init(&buffer->replicas);
    root_buffers *siblings = &buffer->on_device->buffers[gpu->index];
    siblings->count++;
    if (!gear->whole && !siblings->whole) {
        siblings->whole = buffer;
    }
}

int gears_buffer_make(device *gpu, const gears_gear *gear, device_buffer **made) {
    device_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer) {
        return no_memory_for("the record of a buffer");
    }
    int status = take_memory(gpu, gear_bytes(gear), &buffer->address);
    if (status != GEARS_OK) {
        free(buffer);
        return status;
    }
    enter_buffer(buffer, gpu, gear);
    buffer->stride = buffer->shape.columns;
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
    enter_buffer(buffer, gpu, &root->gear);
    buffer->address = (uintptr_t)memory->pointer;
    buffer->stride = memory->stride;
    buffer->is_borrowed = true;
    return GEARS_OK;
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
        list_remove(&buffer->link);
        counter_add(&gpu->counters.in_use, -(uint64_t)buffer_bytes(buffer));
        give_memory(gpu, buffer->address);
    }
    free(buffer);
}

void gears_buffer_free_if_unused(device_buffer *buffer) {
    bool is_whole = buffer == buffer->on_device->buffers[buffer->gpu->index].whole;
    if (!is_whole && buffer->holders == 0 && list_is_empty(&buffer->replicas)) {
        gears_buffer_free(buffer);
    }
}

typedef struct {
    size_t row;
    size_t column;
} corner;

/* The row and column at which a gear starts in the buffer. For a gear that starts left of the
 * buffer, the column comes out beyond the buffer's last. */
static corner corner_of(const device_buffer *buffer, const gears_array *shape) {
    size_t offset = (uintptr_t)shape->pointer - (uintptr_t)buffer->shape.pointer;
    if (offset == 0 || shape->element_size == 0) {
        return (corner){0, 0};
    }
    size_t elements = offset / shape->element_size;
    return (corner){elements / shape->stride, elements % shape->stride};
}

bool gears_buffer_covers(const device_buffer *buffer, const gears_gear *gear) {
    gears_array shape = gears_data_shape(&gear->data);
    if ((uintptr_t)shape.pointer < (uintptr_t)buffer->shape.pointer) {
        return false;
    }
    corner start = corner_of(buffer, &shape);
    return start.row + shape.rows <= buffer->shape.rows &&
           start.column + shape.columns <= buffer->shape.columns;
}

CUdeviceptr gears_buffer_address(const device_buffer *buffer, const gears_gear *gear) {
    gears_array shape = gears_data_shape(&gear->data);
    corner start = corner_of(buffer, &shape);
    return buffer->address + (start.row * buffer->stride + start.column) * shape.element_size;
}
