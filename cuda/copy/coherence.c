/* Coherence. */
#include "cuda/copy/coherence.h"

#include "cuda/copy/transfer.h"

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

void gears_replica_vacate(errand *step, replica *copy) {
    directory_entry *record = copy->record;
    bool is_only_copy = copy->is_valid && !record->source;
    if (gears_record_is_still(step, record) &&
        (!is_only_copy || gears_record_is_home(step, record)) &&
        gears_replica_is_idle(step, copy)) {
        gears_replica_drop(copy);
        gears_record_publish(step->engine, record);
    }
}
