/* The record of where a leaf's valid copies are, and of the work in flight on them.
 *
 * A launch may release its gears before its kernel has run. So each replica has the ticket of the
 * last batch that wrote it, and for each stream of the last that has used it since. A later launch
 * on that GPU waits for those on its stream; anything else waits in the hub.
 *
 * Invariants: data passes between GPUs through the host, so a leaf that is not valid there is valid
 * in one replica. A replica is dropped or made invalid only when it is idle. A leaf is in at most
 * one transfer, and nothing is launched on it meanwhile. */
#ifndef GEARS_CUDA_MEMORY_RECORD_H
#define GEARS_CUDA_MEMORY_RECORD_H

#include "cuda/memory/buffer.h"

/* A leaf's place on one GPU. */
typedef struct {
    device_buffer *buffer; /* NULL if it has none */
    list_link link;        /* in the buffer's replicas */
    directory_entry *record;
    uint64_t last_write;
    uint64_t last_use[STREAM_COUNT];
    bool is_valid;
} replica;

struct directory_entry {
    gears_gear *leaf;
    list_link link; /* in the mirror's records */
    bool host_is_valid;
    /* For a part of a split that only reads: the whole's record. Other tasks still use that, so the
     * host memory is its to fill, and our replicas are spares. */
    directory_entry *source;
    transfer *transfer;
    directory_entry *next_in_transfer;
    replica on[]; /* each GPU */
};

/* For a leaf that is ON_HOST, and whose root has a mirror. Returns NULL if there is no memory. */
directory_entry *gears_record_make(const device_engine *engine, gears_gear *leaf);

/* Shows a change of validity to other threads. */
void gears_record_publish(const device_engine *engine, directory_entry *record);

/* Frees an idle record, and does not touch its leaf. */
void gears_record_free(const device_engine *engine, directory_entry *record);

/* Leaves an idle leaf ON_HOST, whatever its memory there holds. */
void gears_record_forget(const device_engine *engine, gears_gear *leaf);

void gears_replica_place(replica *copy, device_buffer *buffer);
void gears_replica_drop(replica *copy);
void gears_replica_note_use(replica *copy, uint64_t ticket, bool writes);

#endif
