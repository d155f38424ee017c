/* The *directory*: for each leaf that a GPU has used, an *entry* says where its valid copies are,
 * and what work is in flight on them. A *replica* is the leaf's place on one GPU. It is *idle* when
 * no batch in flight uses it.
 *
 * A launch may release its gears before its kernel has run. So each replica has the id of the last
 * batch that wrote it, and for each stream of the last that has used it since. A later launch on
 * that GPU has its stream wait for those batches; anything else waits in the engine.
 *
 * Invariants: data passes between GPUs through the host, so a leaf that is not valid on the host is
 * valid in exactly one replica, or else through its `source`. A replica is dropped or made invalid
 * only when it is idle, or when a split's replicas take its place. A leaf is in at most one
 * transfer, and nothing is launched on it meanwhile. */
#ifndef GEARS_CUDA_MEMORY_DIRECTORY_H
#define GEARS_CUDA_MEMORY_DIRECTORY_H

#include "cuda/memory/buffer.h"

typedef struct {
    device_buffer *buffer; /* NULL if the leaf has no place on this GPU */
    list_link link;        /* in the buffer's replicas */
    directory_entry *entry;
    uint64_t last_write;
    uint64_t last_use[STREAM_COUNT];
    bool is_valid;
} leaf_replica;

struct directory_entry {
    gears_gear *leaf;
    list_link link; /* in the device_root's entries */
    bool host_is_valid;
    /* For a part of a read-only split: the whole's entry. Other tasks still use the whole, so only
     * the whole is downloaded, and the part's replicas may be dropped with no write-back. */
    directory_entry *source;
    device_transfer *transfer;
    directory_entry *next_in_transfer;
    leaf_replica replicas[]; /* for each GPU */
};

/* For a leaf that is ON_HOST, and whose root has a device_root. Returns NULL if there is no
 * memory. */
directory_entry *gears_entry_make(const device_engine *engine, gears_gear *leaf);

/* Shows a change of validity to other threads, as the leaf's residency. */
void gears_entry_publish(const device_engine *engine, directory_entry *entry);

/* Frees an idle entry, and does not touch its leaf. */
void gears_entry_free(const device_engine *engine, directory_entry *entry);

/* Frees an idle leaf's entry, and marks the leaf ON_HOST, whatever its host memory holds. */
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

/* For assertions: whether all the replicas are idle, and the leaf is in no transfer. */
static inline bool entry_is_idle(const device_engine *engine, const directory_entry *entry) {
    bool is_idle = !entry->transfer;
    for (size_t index = 0; index < engine->device_count; index++) {
        is_idle &= replica_is_idle(&entry->replicas[index]);
    }
    return is_idle;
}

#endif
