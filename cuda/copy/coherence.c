/* Waiting for a leaf's replicas, downloading the leaf, and evicting a replica. */
#include "cuda/copy/coherence.h"

#include "base/error.h"
#include "cuda/copy/transfer.h"

bool gears_ensure_no_transfer(engine_attempt *attempt, directory_entry *entry) {
    if (entry->transfer) {
        gears_transfer_await(attempt, entry->transfer);
    }
    return !entry->transfer;
}

bool gears_ensure_replica_idle(engine_attempt *attempt, const leaf_replica *replica) {
    bool is_busy = false;
    for (unsigned index = 0; replica->buffer && index < STREAM_COUNT; index++) {
        device_stream *stream = &replica->buffer->gpu->streams[index];
        if (replica->last_use[index] > stream->confirmed) {
            is_busy |= gears_attempt_await_stream(attempt, stream, replica->last_use[index]);
        }
    }
    return !is_busy;
}

bool gears_ensure_entry_idle(engine_attempt *attempt, directory_entry *entry) {
    bool is_idle = gears_ensure_no_transfer(attempt, entry);
    for (size_t index = 0; index < attempt->engine->device_count; index++) {
        is_idle &= gears_ensure_replica_idle(attempt, &entry->replicas[index]);
    }
    return is_idle;
}

/* A download goes on the download stream only when its data is written, so that it never holds up
 * other tasks' downloads. But a small one goes right behind its kernel, if the kernel is the last
 * on its stream, which saves a trip through the engine. */
static void download(engine_attempt *attempt, leaf_replica *from) {
    device *gpu = from->buffer->gpu;
    device_stream *writer = &gpu->streams[stream_of(from->last_write)];
    const stream_batch *pending = gears_stream_find(writer, from->last_write);
    size_t bytes = entry_bytes(from->entry);
    if (!pending) {
        gears_transfer_add(attempt, from, &gpu->streams[DOWNLOAD_STREAM], TO_HOST);
    } else if (pending == gears_stream_find(writer, UINT64_MAX) &&
               attempt->compute_stream_bytes + bytes <= SMALL_COPY) {
        attempt->compute_stream_bytes += bytes;
        gears_transfer_add(attempt, from, writer, TO_HOST);
    } else {
        gears_attempt_await_stream(attempt, writer, from->last_write);
    }
}

static void download_or_skip(engine_attempt *attempt, directory_entry *entry) {
    leaf_replica *from = entry->replicas;
    while (!from->is_valid) {
        from++;
    }
    attempt->must_retry = true;
    failure *fault = from->buffer->gpu->fault;
    if (!fault) {
        download(attempt, from);
        return;
    }
    task_skip(attempt->task, fault);
    task_note_failed_copy(attempt->task);
}

bool gears_ensure_host_valid(engine_attempt *attempt, directory_entry *entry) {
    if (entry->host_is_valid || task_has_failed_copy(attempt->task)) {
        return entry->host_is_valid;
    }
    if (!entry->source) {
        if (gears_ensure_no_transfer(attempt, entry)) {
            download_or_skip(attempt, entry);
        }
    } else if (gears_ensure_area_on_host(attempt, entry->source, &entry->region)) {
        entry->host_is_valid = true;
        gears_entry_publish(attempt->engine, entry);
    }
    return entry->host_is_valid;
}

bool gears_ensure_cut(engine_attempt *attempt, directory_entry *entry, const gears_region *area) {
    if (!area || region_contains(area, &entry->region)) {
        return true;
    }
    if (task_has_failed_copy(attempt->task) || !gears_ensure_no_transfer(attempt, entry)) {
        return false;
    }
    bool is_cut = gears_entry_cut(attempt->engine, entry, area);
    if (!is_cut) {
        gears_task_fail_copy(attempt->task, no_memory_for("the record of a view's copies"));
        attempt->must_retry = true;
    }
    return is_cut;
}

bool gears_ensure_area_on_host(engine_attempt *attempt, gears_gear *leaf,
                               const gears_region *area) {
    bool is_valid = true;
    ENTRY_EACH (entry, leaf, area) {
        is_valid &= entry->host_is_valid || (gears_ensure_cut(attempt, entry, area) &&
                                             gears_ensure_host_valid(attempt, entry));
    }
    return is_valid;
}

void gears_replica_evict(engine_attempt *attempt, leaf_replica *replica) {
    directory_entry *entry = replica->entry;
    bool is_only_copy = replica->is_valid && !entry->source;
    if (gears_ensure_no_transfer(attempt, entry) &&
        (!is_only_copy || gears_ensure_host_valid(attempt, entry)) &&
        gears_ensure_replica_idle(attempt, replica)) {
        GEARS_ASSERT(replica_is_idle(replica));
        gears_replica_drop(replica);
        gears_entry_publish(attempt->engine, entry);
    }
}
