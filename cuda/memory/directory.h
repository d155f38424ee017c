/* The *directory*: an *entry* says where the valid copies of a rectangle of a leaf are, and what
 * work is in flight on them. A *replica* is that rectangle's place on one GPU. It is *idle* when no
 * batch in flight uses it.
 *
 * A leaf that a GPU has used most often has one entry, for all of it. But a view *cuts* the entries
 * along its edges, which moves nothing, and then uses those inside as a task uses any. And a whole
 * gets the entries of its parts when it is unsplit. Entries become one again when they agree.
 *
 * A launch may release its gears before its kernel has run. So each replica has the id of the last
 * batch that wrote it, and for each stream of the last that has used it since. A later launch on
 * that GPU has its stream wait for those batches; anything else waits in the engine.
 *
 * Invariants: a leaf's entries do not overlap, and what none covers is on the host alone. Data
 * passes between GPUs through the host, so an entry that is not valid on the host is valid in
 * exactly one replica, or else through its `source`. A replica is dropped or made invalid only when
 * it is idle, or when others take its place. An entry is in at most one transfer, and meanwhile it
 * is not cut and nothing is launched on it. */
#ifndef GEARS_CUDA_MEMORY_DIRECTORY_H
#define GEARS_CUDA_MEMORY_DIRECTORY_H

#include "cuda/memory/buffer.h"

typedef struct {
    device_buffer *buffer; /* NULL if the entry has no place on this GPU */
    list_link link;        /* in the buffer's replicas */
    directory_entry *entry;
    uint64_t last_write;
    uint64_t last_use[STREAM_COUNT];
    bool is_valid;
} leaf_replica;

struct directory_entry {
    gears_gear *leaf;
    gears_region region;
    directory_entry *next_of_leaf;
    list_link link; /* in the device_root's entries */
    bool is_all;    /* of its leaf */
    bool host_is_valid;
    bool counts_as_stale; /* in its leaf's `stale_count` */
    /* For a part of a read-only split: the whole. Other tasks still use the whole, so only the
     * whole is downloaded, and the part's replicas may be dropped with no write-back. */
    gears_gear *source;
    device_transfer *transfer;
    directory_entry *next_in_transfer;
    leaf_replica replicas[]; /* for each GPU */
};

/* From `entry` on, the first that overlaps `area`. Here and below, an area of NULL is all of the
 * leaf. */
static inline directory_entry *entry_in(directory_entry *entry, const gears_region *area) {
    while (UNLIKELY(area) && entry && !regions_overlap(&entry->region, area)) {
        entry = entry->next_of_leaf;
    }
    return entry;
}

/* The body may cut the entry by `area`. */
#define ENTRY_EACH(each, leaf, area)                                                               \
    for (directory_entry *each = entry_in((leaf)->copies.entry, area); (each);                     \
         (each) = entry_in((each)->next_of_leaf, area))

static inline size_t entry_bytes(const directory_entry *entry) {
    return root_bytes(entry->leaf->root, &entry->region);
}

/* For a region that no entry of the leaf covers, and a root that has a device_root. The entry is
 * valid on the host alone. Returns NULL if there is no memory. */
directory_entry *gears_entry_make(const device_engine *engine, gears_gear *leaf,
                                  const gears_region *region);

/* The same, with the state and the replicas that `model` has, whose region includes this one. */
directory_entry *gears_entry_copy(const device_engine *engine, const directory_entry *model,
                                  gears_gear *leaf, const gears_region *region, gears_gear *source);

/* Shrinks an entry to what it has of `area`, and gives the rest to copies that follow it. Returns
 * false if there is no memory for them all. */
bool gears_entry_cut(const device_engine *engine, directory_entry *entry, const gears_region *area);

/* Makes entries for what none covers of `area`. Returns false if there is no memory. */
bool gears_entries_add_missing(const device_engine *engine, gears_gear *leaf,
                               const gears_region *area);

/* The same. Fast path: one entry covers all of the leaf. */
static inline bool gears_entries_cover(const device_engine *engine, gears_gear *leaf,
                                       const gears_region *area) {
    const directory_entry *first = leaf->copies.entry;
    return LIKELY(first && first->is_all) || gears_entries_add_missing(engine, leaf, area);
}

/* Gives a part's entries to a whole above it. */
void gears_entries_move(const device_engine *engine, gears_gear *part, gears_gear *whole);

/* Makes one of a leaf's entries, if they cover it and agree. They are idle, or have just been
 * written by one batch. */
void gears_entries_unite(const device_engine *engine, gears_gear *leaf);

/* Shows a change of validity to other threads, as the leaf's residency. */
void gears_entry_publish(const device_engine *engine, directory_entry *entry);

/* Frees an idle entry, and does not touch its leaf. */
void gears_entry_free(const device_engine *engine, directory_entry *entry);

/* Frees the idle entries that overlap `area`, which is then on the host alone, whatever the host's
 * memory holds. */
void gears_entries_forget(const device_engine *engine, gears_gear *leaf, const gears_region *area);

void gears_replica_place(leaf_replica *replica, device_buffer *buffer);
void gears_replica_drop(leaf_replica *replica);
void gears_replica_note_use(leaf_replica *replica, uint64_t batch_id, bool writes);

/* Whether no batch that uses the replica is in flight. */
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

/* Whether all the replicas are idle, and the entry is in no transfer. */
static inline bool entry_is_idle(const device_engine *engine, const directory_entry *entry) {
    bool is_idle = !entry->transfer;
    for (size_t index = 0; index < engine->device_count; index++) {
        is_idle &= replica_is_idle(&entry->replicas[index]);
    }
    return is_idle;
}

#endif
