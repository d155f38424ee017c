#include "cuda/memory/record.h"

#include "cuda/copy/transfer.h"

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

bool gears_record_is_still(errand *step, directory_entry *record) {
    if (record->transfer) {
        gears_transfer_await(step, record->transfer);
    }
    return !record->transfer;
}

bool gears_replica_is_idle(errand *step, const replica *copy) {
    bool is_busy = false;
    for (unsigned index = 0; copy->buffer && index < STREAM_COUNT; index++) {
        device_stream *stream = &copy->buffer->gpu->streams[index];
        if (copy->last_use[index] > stream->confirmed) {
            is_busy |= gears_errand_await_stream(step, stream, copy->last_use[index]);
        }
    }
    return !is_busy;
}

bool gears_record_is_idle(errand *step, directory_entry *record) {
    bool is_idle = gears_record_is_still(step, record);
    for (size_t index = 0; index < step->engine->device_count; index++) {
        is_idle &= gears_replica_is_idle(step, &record->on[index]);
    }
    return is_idle;
}

/* A download goes on the download stream only when its data is written, so that it never holds up
 * those of other tasks. But a small one goes right behind its kernel, if that is the last on its
 * stream, which saves a trip through the hub. */
static void download(errand *step, replica *from) {
    device *gpu = from->buffer->gpu;
    device_stream *writer = &gpu->streams[stream_of(from->last_write)];
    const stream_batch *pending = gears_stream_find(writer, from->last_write);
    size_t bytes = gear_bytes(from->record->leaf);
    if (!pending) {
        gears_transfer_add(step, from, &gpu->streams[DOWNLOAD_STREAM], TO_HOST);
    } else if (pending == gears_stream_find(writer, UINT64_MAX) &&
               step->bytes_beside + bytes <= SMALL_COPY) {
        step->bytes_beside += bytes;
        gears_transfer_add(step, from, writer, TO_HOST);
    } else {
        gears_errand_await_stream(step, writer, from->last_write);
    }
}

static void bring_home(errand *step, directory_entry *record) {
    replica *from = record->on;
    while (!from->is_valid) {
        from++;
    }
    step->must_look_again = true;
    failure *fault = from->buffer->gpu->fault;
    if (!fault) {
        download(step, from);
        return;
    }
    task_skip(step->task, fault);
    task_note_failed_copy(step->task);
}

bool gears_record_is_home(errand *step, directory_entry *record) {
    if (record->host_is_valid || task_has_failed_copy(step->task)) {
        return record->host_is_valid;
    }
    if (!record->source) {
        if (gears_record_is_still(step, record)) {
            bring_home(step, record);
        }
    } else if (gears_record_is_home(step, record->source)) {
        record->host_is_valid = true;
        gears_record_publish(step->engine, record);
    }
    return record->host_is_valid;
}
