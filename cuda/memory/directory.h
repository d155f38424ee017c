/* The record of where a leaf's valid copies are, and of the work in flight on them.
 *
 * A launch may release its gears before its kernel has run. So each replica has the batch id of the
 * last batch that wrote it, and for each stream of the last that has used it since. A later launch
 * on that GPU waits for those on its stream; anything else waits in the engine.
 *
 * Invariants: data passes between GPUs through the host, so a leaf that is not valid there is valid
 * in one replica. A replica is dropped or made invalid only when it is idle. A leaf is in at most
 * one transfer, and nothing is launched on it meanwhile. */
#ifndef GEARS_CUDA_MEMORY_DIRECTORY_H
#define GEARS_CUDA_MEMORY_DIRECTORY_H

#include "cuda/memory/buffer.h"

/* A leaf's place on one GPU. */
typedef struct {
    device_buffer *buffer; /* NULL if it has none */
    list_link link;        /* in the buffer's replicas */
    directory_entry *entry;
    uint64_t last_write;
    uint64_t last_use[STREAM_COUNT];
    bool is_valid;
} leaf_replica;

struct directory_entry {
    gears_gear *leaf;
    list_link link; /* in the device_root's records */
    bool host_is_valid;
    /* For a part of a split that only reads: the whole's record. Other tasks still use that, so the
     * host memory is its to fill, and our replicas are spares. */
    directory_entry *source;
    device_transfer *transfer;
    directory_entry *next_in_transfer;
    leaf_replica replicas[]; /* each GPU */
};

/* For a leaf that is ON_HOST, and whose root has a device_root. Returns NULL if there is no memory.
 */
directory_entry *gears_entry_make(const device_engine *engine, gears_gear *leaf);

/* Shows a change of validity to other threads. */
void gears_entry_publish(const device_engine *engine, directory_entry *entry);

/* Frees an idle record, and does not touch its leaf. */
void gears_entry_free(const device_engine *engine, directory_entry *entry);

/* Leaves an idle leaf ON_HOST, whatever its memory there holds. */
void gears_entry_forget(const device_engine *engine, gears_gear *leaf);

void gears_replica_place(leaf_replica *replica, device_buffer *buffer);
void gears_replica_drop(leaf_replica *replica);
void gears_replica_note_use(leaf_replica *replica, uint64_t batch_id, bool writes);

/* For assertions: whether no batch that uses the replica is in flight. */
static inline bool replica_is_idle(const leaf_replica *replica) {
    for (unsigned index = 0; replica->buffer && index < STREAM_COUNT; index++) {
        device_stream *stream = &replica->buffer->gpu->streams[index];
        if (replica->last_use[index] > stream->confirmed &&
            gears_stream_find(stream, replica->last_use[index])) {
            return false;
        }
    }
    return true;
}

static inline bool entry_is_idle(const device_engine *engine, const directory_entry *entry) {
    bool is_idle = !entry->transfer;
    for (size_t index = 0; index < engine->device_count; index++) {
        is_idle &= replica_is_idle(&entry->replicas[index]);
    }
    return is_idle;
}

#endif
