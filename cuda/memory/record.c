#include "cuda/memory/record.h"

#include <stdlib.h>

directory_entry *gears_record_make(const device_engine *engine, gears_gear *leaf) {
    directory_entry *record = calloc(1, sizeof *record + engine->device_count * sizeof(replica));
    if (!record) {
        return NULL;
    }
    record->leaf = leaf;
    record->host_is_valid = true;
    for (size_t index = 0; index < engine->device_count; index++) {
        record->on[index].record = record;
    }
    list_append(&leaf->root->on_device->records, &record->link);
    leaf->copies.entry = record;
    gears_record_publish(engine, record);
    return record;
}

/* The release publishes the host's memory, and pairs with the acquire in gear_residency. */
static void set_residency(gears_gear *leaf, residency where, unsigned devices) {
    atomic_store_explicit(&leaf->copies.devices, (uint16_t)devices, memory_order_relaxed);
    atomic_store_explicit(&leaf->copies.where, (uint8_t)where, memory_order_release);
}

void gears_record_publish(const device_engine *engine, directory_entry *record) {
    unsigned devices = 0;
    for (size_t index = 0; index < engine->device_count; index++) {
        devices |= (unsigned)record->on[index].is_valid << index;
    }
    set_residency(record->leaf, record->host_is_valid ? ON_BOTH : ON_DEVICE, devices);
}

void gears_record_free(const device_engine *engine, directory_entry *record) {
    for (size_t index = 0; index < engine->device_count; index++) {
        gears_replica_drop(&record->on[index]);
    }
    list_remove(&record->link);
    free(record);
}

void gears_record_forget(const device_engine *engine, gears_gear *leaf) {
    if (leaf->copies.entry) {
        gears_record_free(engine, leaf->copies.entry);
    }
    leaf->copies.entry = NULL;
    set_residency(leaf, ON_HOST, 0);
}

void gears_replica_place(replica *copy, device_buffer *buffer) {
    copy->buffer = buffer;
    list_append(&buffer->replicas, &copy->link);
}

void gears_replica_drop(replica *copy) {
    device_buffer *buffer = copy->buffer;
    if (buffer) {
        list_remove(&copy->link);
        *copy = (replica){.record = copy->record};
        gears_buffer_tidy(buffer);
    }
}

void gears_replica_note_use(replica *copy, uint64_t ticket, bool writes) {
    if (ticket == 0) {
        return;
    }
    if (writes) {
        copy->last_write = ticket;
    }
    raise_ticket(&copy->last_use[stream_of(ticket)], ticket);
    raise_ticket(&copy->buffer->last_use[stream_of(ticket)], ticket);
}
