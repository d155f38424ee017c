/* Device memory: a GPU's private pool, and the buffers that are taken from it.
 *
 * A *root* is a gear that is no part of another. A *buffer* has room for one rectangle of a root,
 * with no gaps between the rows unless the memory is borrowed. A *whole buffer* covers its root. A
 * *replica* is a directory entry's place in a buffer: see directory.h.
 *
 * Invariant: memory of a buffer that no replica covers has no work in flight. So a buffer with no
 * replicas can be freed at once. */
#ifndef GEARS_CUDA_MEMORY_BUFFER_H
#define GEARS_CUDA_MEMORY_BUFFER_H

#include "cuda/core/engine.h"

typedef struct device_buffer device_buffer;

typedef struct {
    device_buffer *whole; /* or NULL */
    size_t count;         /* of all the root's buffers on this GPU */
} root_buffers;

/* What the engine keeps for a root. root.h makes and frees it. */
struct device_root {
    device_root *next; /* in the inbox, and then among those to unpin or the dropped temporaries */
    list_link entries; /* its leaves' directory entries */
    device *gpu;       /* in whose context `pinned` or the event was made */
    void *pinned;      /* the root's host memory, if we locked it */
    size_t pinned_bytes;
    CUevent handover_event; /* for device memory that is borrowed */
    gear_root *temporary;   /* the root, if it is a temporary: it is freed with this */
    size_t workspace;       /* that an accumulator's next buffer needs */
    root_buffers buffers[]; /* for each GPU */
};

struct device_buffer {
    device *gpu;
    device_root *on_device;
    gears_region region;
    size_t element_size;
    CUdeviceptr address;
    size_t workspace; /* bytes before `address`, outside the budget: see launch/accumulator.c */
    size_t stride;
    list_link link; /* in the GPU's buffers or victims, unless it is borrowed or held */
    list_link replicas;
    uint64_t last_use[STREAM_COUNT]; /* of any replica, as a hint for eviction */
    unsigned holders; /* launches that have reserved it, and are not yet on a stream */
    bool is_borrowed;

    /* For eviction: see victims.h. */
    bool is_victim;
    bool is_leaving; /* the reserver waits to evict it or a replica, so no launch may pass to it */
    bool serves_outer_tasks; /* its last launch was of an outer scope, or of a recorded graph */
    uint64_t last_survey;    /* that found it wanted */
    device_buffer *next_wanted;
};

/* NULL unless the root is in one buffer on the GPU, which covers it. */
static inline device_buffer *only_buffer_of(const gear_root *root, const device *gpu) {
    const root_buffers *buffers = root->on_device ? &root->on_device->buffers[gpu->index] : NULL;
    return buffers && buffers->count == 1 ? buffers->whole : NULL;
}

/* For the thread that opens or closes the GPU, in its context. */
int gears_buffers_prepare(device *gpu, bool has_pools);
void gears_buffers_finish(device *gpu);

/* Allocates a buffer for a region of a root that has a device_root. Returns GEARS_ERROR_MEMORY if
 * the driver has no memory. */
int gears_buffer_make(device *gpu, gear_root *root, const gears_region *region,
                      device_buffer **made);

/* Makes the whole buffer of a new root from the caller's memory, on the caller's thread. */
int gears_buffer_borrow(device *gpu, gear_root *root, const gears_array *memory);

/* For a buffer that has no replicas and no holders. */
void gears_buffer_free(device_buffer *buffer);

/* Frees the buffer if it has no replicas and no holders. A whole buffer is kept for the next
 * launch. */
void gears_buffer_free_if_unused(device_buffer *buffer);

/* A buffer is not evicted while a launch holds it, and is the most recently used afterwards. */
void gears_buffer_hold(device_buffer *buffer);
void gears_buffer_let_go(device_buffer *buffer);

/* For a task whose launch reserves the buffer. */
static inline void buffer_note_user(device_buffer *buffer, const task_record *task) {
    buffer->serves_outer_tasks = task_is_outer(task) || (task->flags & TASK_IS_NODE);
}

/* If the buffer is a victim, makes it an ordinary one again. */
void gears_buffer_spare(device_buffer *buffer);

/* What the buffer takes of the budget. */
static inline size_t buffer_bytes(const device_buffer *buffer) {
    return buffer->is_borrowed ? 0 : region_elements(&buffer->region) * buffer->element_size;
}

/* The device address of a region that the buffer's contains. */
static inline CUdeviceptr buffer_address(const device_buffer *buffer, const gears_region *region) {
    size_t row = region->row - buffer->region.row;
    size_t column = region->column - buffer->region.column;
    return buffer->address + (row * buffer->stride + column) * buffer->element_size;
}

#endif
