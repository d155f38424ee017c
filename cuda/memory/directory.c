/* Making, cutting, uniting and freeing directory entries, placing their replicas, and publishing a
 * leaf's residency. */
#include "cuda/memory/directory.h"

#include <stdlib.h>

/* The release publishes the host's memory, and pairs with the acquire in gear_residency. */
static void set_residency(gears_gear *leaf, unsigned devices) {
    residency where = leaf->copies.stale_count > 0 ? ON_DEVICE : ON_BOTH;
    atomic_store_explicit(&leaf->copies.devices, (uint16_t)devices, memory_order_relaxed);
    atomic_store_explicit(&leaf->copies.where, (uint8_t)(leaf->copies.entry ? where : ON_HOST),
                          memory_order_release);
}

static unsigned devices_of(const gears_gear *leaf) {
    return leaf->copies.entry ? atomic_load_explicit(&leaf->copies.devices, memory_order_relaxed)
                              : 0;
}

/* A leaf with several entries counts as on each GPU that has had any of it. */
void gears_entry_publish(const device_engine *engine, directory_entry *entry) {
    unsigned devices = 0;
    for (size_t index = 0; index < engine->device_count; index++) {
        devices |= (unsigned)entry->replicas[index].is_valid << index;
    }
    GEARS_ASSERT(entry->host_is_valid || (devices & (devices - 1)) == 0);
    GEARS_ASSERT(entry->host_is_valid || devices != 0 || entry->source);
    entry->leaf->copies.stale_count += (uint32_t)(!entry->host_is_valid - entry->counts_as_stale);
    entry->counts_as_stale = !entry->host_is_valid;
    set_residency(entry->leaf, entry->is_all ? devices : devices | devices_of(entry->leaf));
}

static void set_region(directory_entry *entry, gears_region region) {
    gears_region all = gear_region(entry->leaf);
    entry->region = region;
    entry->is_all = region_contains(&region, &all);
}

/* The new entry is valid on the host alone, and is yet to be published. */
static directory_entry *add_entry(const device_engine *engine, gears_gear *leaf,
                                  const gears_region *region, directory_entry **link) {
    directory_entry *entry = calloc(1, sizeof *entry + engine->device_count * sizeof(leaf_replica));
    if (!entry) {
        return NULL;
    }
    entry->leaf = leaf;
    set_region(entry, *region);
    entry->host_is_valid = true;
    for (size_t index = 0; index < engine->device_count; index++) {
        entry->replicas[index].entry = entry;
    }
    list_append(&leaf->root->on_device->entries, &entry->link);
    entry->next_of_leaf = *link;
    *link = entry;
    return entry;
}

directory_entry *gears_entry_make(const device_engine *engine, gears_gear *leaf,
                                  const gears_region *region) {
    directory_entry *entry = add_entry(engine, leaf, region, &leaf->copies.entry);
    if (entry) {
        gears_entry_publish(engine, entry);
    }
    return entry;
}

static directory_entry *copy_state(const device_engine *engine, const directory_entry *model,
                                   directory_entry *entry, gears_gear *source) {
    GEARS_ASSERT(!model->transfer);
    if (!entry) {
        return NULL;
    }
    entry->host_is_valid = model->host_is_valid;
    entry->source = source;
    for (size_t index = 0; index < engine->device_count; index++) {
        if (model->replicas[index].buffer) {
            entry->replicas[index] = model->replicas[index];
            entry->replicas[index].entry = entry;
            gears_replica_place(&entry->replicas[index], model->replicas[index].buffer);
        }
    }
    gears_entry_publish(engine, entry);
    return entry;
}

directory_entry *gears_entry_copy(const device_engine *engine, const directory_entry *model,
                                  gears_gear *leaf, const gears_region *region,
                                  gears_gear *source) {
    return copy_state(engine, model, add_entry(engine, leaf, region, &leaf->copies.entry), source);
}

/* Gives `strip` to a copy, and leaves `model` with `rest`. */
static bool cut_off(const device_engine *engine, directory_entry *model, gears_region strip,
                    gears_region rest) {
    if (region_elements(&strip) == 0) {
        return true;
    }
    directory_entry *entry = add_entry(engine, model->leaf, &strip, &model->next_of_leaf);
    if (entry) {
        set_region(model, rest);
    }
    return copy_state(engine, model, entry, model->source) != NULL;
}

/* The rows above and below go first, since whole rows are the quickest to copy. */
bool gears_entry_cut(const device_engine *engine, directory_entry *entry,
                     const gears_region *area) {
    gears_region all = entry->region;
    gears_region kept = region_common(&all, area);
    size_t above = kept.row - all.row;
    size_t below = region_end_row(&all) - region_end_row(&kept);
    size_t left = kept.column - all.column;
    size_t right = region_end_column(&all) - region_end_column(&kept);
    return cut_off(engine, entry, (gears_region){all.row, all.column, above, all.columns},
                   (gears_region){kept.row, all.column, all.rows - above, all.columns}) &&
           cut_off(engine, entry,
                   (gears_region){region_end_row(&kept), all.column, below, all.columns},
                   (gears_region){kept.row, all.column, kept.rows, all.columns}) &&
           cut_off(engine, entry, (gears_region){kept.row, all.column, kept.rows, left},
                   (gears_region){kept.row, kept.column, kept.rows, all.columns - left}) &&
           cut_off(engine, entry,
                   (gears_region){kept.row, region_end_column(&kept), kept.rows, right}, kept);
}

static void unlink_entry(const device_engine *engine, directory_entry **link) {
    directory_entry *entry = *link;
    *link = entry->next_of_leaf;
    entry->leaf->copies.stale_count -= entry->counts_as_stale;
    gears_entry_free(engine, entry);
}

static size_t elements_covered(const gears_gear *leaf, const gears_region *area) {
    size_t covered = 0;
    ENTRY_EACH (entry, leaf, area) {
        gears_region common = region_common(&entry->region, area);
        covered += region_elements(&common);
    }
    return covered;
}

/* Takes a region out of the entries that come before `end`. */
static bool take_out(const device_engine *engine, directory_entry **link,
                     const directory_entry *end, const gears_region *region) {
    while (*link != end) {
        if (!regions_overlap(&(*link)->region, region)) {
            link = &(*link)->next_of_leaf;
        } else if (gears_entry_cut(engine, *link, region)) {
            unlink_entry(engine, link);
        } else {
            return false;
        }
    }
    return true;
}

/* It makes one entry for all of the area, and takes each older one out of that. */
bool gears_entries_add_missing(const device_engine *engine, gears_gear *leaf,
                               const gears_region *area) {
    directory_entry *older = leaf->copies.entry;
    gears_region wanted = area ? *area : gear_region(leaf);
    if (older && elements_covered(leaf, &wanted) == region_elements(&wanted)) {
        return true;
    }
    bool succeeds = gears_entry_make(engine, leaf, &wanted) != NULL;
    for (const directory_entry *old = older; succeeds && old; old = old->next_of_leaf) {
        succeeds = take_out(engine, &leaf->copies.entry, older, &old->region);
    }
    while (!succeeds && leaf->copies.entry != older) {
        unlink_entry(engine, &leaf->copies.entry);
    }
    return succeeds;
}

/* An empty part keeps its entry, which has only ordered its launches. */
void gears_entries_move(const device_engine *engine, gears_gear *part, gears_gear *whole) {
    while (part->copies.entry && gear_bytes(part) > 0) {
        directory_entry *entry = part->copies.entry;
        part->copies.entry = entry->next_of_leaf;
        entry->leaf = whole;
        entry->counts_as_stale = false;
        set_region(entry, entry->region);
        entry->next_of_leaf = whole->copies.entry;
        whole->copies.entry = entry;
        gears_entry_publish(engine, entry);
    }
    part->copies.stale_count = part->copies.entry ? part->copies.stale_count : 0;
    set_residency(part, devices_of(part));
}

static bool agree(const device_engine *engine, const directory_entry *a, const directory_entry *b) {
    bool is_same = a->host_is_valid == b->host_is_valid && a->source == b->source && !b->transfer;
    for (size_t index = 0; index < engine->device_count; index++) {
        is_same &= a->replicas[index].buffer == b->replicas[index].buffer &&
                   a->replicas[index].is_valid == b->replicas[index].is_valid;
    }
    return is_same;
}

void gears_entries_unite(const device_engine *engine, gears_gear *leaf) {
    directory_entry *first = leaf->copies.entry;
    gears_region all = gear_region(leaf);
    bool are_one = first && elements_covered(leaf, &all) == region_elements(&all);
    for (const directory_entry *entry = first; are_one && entry; entry = entry->next_of_leaf) {
        are_one = agree(engine, first, entry);
    }
    if (!are_one) {
        return;
    }
    while (first->next_of_leaf) {
        unlink_entry(engine, &first->next_of_leaf);
    }
    set_region(first, all);
    gears_entry_publish(engine, first);
}

void gears_entry_free(const device_engine *engine, directory_entry *entry) {
    GEARS_ASSERT(!entry->transfer);
    for (size_t index = 0; index < engine->device_count; index++) {
        gears_replica_drop(&entry->replicas[index]);
    }
    list_remove(&entry->link);
    free(entry);
}

void gears_entries_forget(const device_engine *engine, gears_gear *leaf, const gears_region *area) {
    directory_entry **link = &leaf->copies.entry;
    while (*link) {
        if (!area || regions_overlap(&(*link)->region, area)) {
            unlink_entry(engine, link);
        } else {
            link = &(*link)->next_of_leaf;
        }
    }
    set_residency(leaf, devices_of(leaf));
}

void gears_replica_place(leaf_replica *replica, device_buffer *buffer) {
    GEARS_ASSERT(buffer->on_device == replica->entry->leaf->root->on_device);
    replica->buffer = buffer;
    list_append(&buffer->replicas, &replica->link);
}

void gears_replica_drop(leaf_replica *replica) {
    device_buffer *buffer = replica->buffer;
    if (buffer) {
        list_remove(&replica->link);
        *replica = (leaf_replica){.entry = replica->entry};
        gears_buffer_free_if_unused(buffer);
    }
}

void gears_replica_note_use(leaf_replica *replica, uint64_t batch_id, bool writes) {
    if (batch_id == 0) {
        return;
    }
    if (writes) {
        replica->last_write = batch_id;
    }
    raise_batch_id(&replica->last_use[stream_of(batch_id)], batch_id);
    raise_batch_id(&replica->buffer->last_use[stream_of(batch_id)], batch_id);
}
