/* Making and freeing directory entries, placing their replicas, and publishing a leaf's
 * residency. */
#include "cuda/memory/directory.h"

#include <stdlib.h>

directory_entry *gears_entry_make(const device_engine *engine, gears_gear *leaf) {
    GEARS_ASSERT(!leaf->copies.entry);
    directory_entry *entry = calloc(1, sizeof *entry + engine->device_count * sizeof(leaf_replica));
    if (!entry) {
        return NULL;
    }
    entry->leaf = leaf;
    entry->host_is_valid = true;
    for (size_t index = 0; index < engine->device_count; index++) {
        entry->replicas[index].entry = entry;
    }
    list_append(&leaf->root->on_device->entries, &entry->link);
    leaf->copies.entry = entry;
    gears_entry_publish(engine, entry);
    return entry;
}

/* The release publishes the host's memory, and pairs with the acquire in gear_residency. */
static void set_residency(gears_gear *leaf, residency where, unsigned devices) {
    atomic_store_explicit(&leaf->copies.devices, (uint16_t)devices, memory_order_relaxed);
    atomic_store_explicit(&leaf->copies.where, (uint8_t)where, memory_order_release);
}

void gears_entry_publish(const device_engine *engine, directory_entry *entry) {
    unsigned devices = 0;
    for (size_t index = 0; index < engine->device_count; index++) {
        devices |= (unsigned)entry->replicas[index].is_valid << index;
    }
    GEARS_ASSERT(entry->host_is_valid || (devices & (devices - 1)) == 0);
    GEARS_ASSERT(entry->host_is_valid || devices != 0 || entry->source);
    set_residency(entry->leaf, entry->host_is_valid ? ON_BOTH : ON_DEVICE, devices);
}

void gears_entry_free(const device_engine *engine, directory_entry *entry) {
    GEARS_ASSERT(!entry->transfer);
    for (size_t index = 0; index < engine->device_count; index++) {
        gears_replica_drop(&entry->replicas[index]);
    }
    list_remove(&entry->link);
    free(entry);
}

void gears_entry_forget(const device_engine *engine, gears_gear *leaf) {
    if (leaf->copies.entry) {
        gears_entry_free(engine, leaf->copies.entry);
    }
    leaf->copies.entry = NULL;
    set_residency(leaf, ON_HOST, 0);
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
