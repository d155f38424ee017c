/* The life of a transfer: it is opened and extended by an attempt, queued on its stream, cut into
 * chunks and sent, and at its end it updates the directory. */
#include "cuda/copy/transfer.h"

#include "base/error.h"
#include "cuda/core/interval.h"
#include "task/wait/waiter.h"

#include <stdlib.h>

struct device_transfer {
    device_transfer *next; /* in its stream's queue */
    device_stream *stream;
    copy_direction direction;
    uint64_t number;      /* in the order of starting, which is nearly that of ending */
    task_record *starter; /* NULL for a write-back ahead of need */
    task_list waiters;
    directory_entry *entries;
    const device_buffer *buffer;
    copy_area area;
    size_t bytes_cut;
    size_t references; /* one while it is in its stream's queue, and one for each chunk in use */
    uint64_t batch_id; /* of its last chunk so far */
    bool has_failed;
    copy_chunk direct; /* the only chunk, if the host memory is pinned */
};

/* A lost GPU is not reported here: the task finds the fault at its next attempt. */
static void fail(device_transfer *transfer, int status) {
    if (transfer->starter && !transfer->has_failed && !transfer->stream->gpu->fault) {
        gears_task_fail_copy(transfer->starter, status);
    }
    transfer->has_failed = true;
}

static bool is_dead(const device_transfer *transfer) {
    return transfer->has_failed || transfer->stream->gpu->fault;
}

static void update_entry(const device_transfer *transfer, directory_entry *entry) {
    const device *gpu = transfer->stream->gpu;
    GEARS_ASSERT(entry->transfer == transfer);
    entry->transfer = NULL;
    if (transfer->direction == TO_HOST) {
        entry->host_is_valid = !transfer->has_failed;
    } else {
        entry->replicas[gpu->index].is_valid = !transfer->has_failed;
        gears_replica_note_use(&entry->replicas[gpu->index], transfer->batch_id, true);
    }
    gears_entry_publish(gpu->engine, entry);
}

static void drop_reference(device_transfer *transfer) {
    if (--transfer->references > 0) {
        return;
    }
    device_engine *engine = transfer->stream->gpu->engine;
    for (directory_entry *entry = transfer->entries; entry; entry = entry->next_in_transfer) {
        update_entry(transfer, entry);
    }
    task_record *starter = transfer->starter;
    if (starter && task_end_copy(starter) && starter != engine->stepping) {
        task_list_append(&engine->ready, starter);
    }
    gears_engine_wake(engine, &transfer->waiters);
    free(transfer);
    if (!starter) {
        gears_off_worker_end(engine->runtime);
    }
}

static void detach_from_transfer(copy_chunk *chunk) {
    device_transfer *transfer = chunk->transfer;
    chunk->transfer = NULL;
    if (transfer) {
        drop_reference(transfer);
    }
}

static void end_chunk(copy_chunk *chunk) {
    if (chunk->staging) {
        gears_staging_give(chunk);
    }
    detach_from_transfer(chunk);
}

static void put_on_stream(device_transfer *transfer, copy_chunk *chunk) {
    device *gpu = transfer->stream->gpu;
    bool is_upload = chunk->is_upload;
    timed_interval *interval = interval_begin(transfer->stream);
    int status = gears_device_check(gpu, gears_chunk_send(chunk), "copying %s GPU %zu",
                                    is_upload ? "to" : "from", gpu->index);
    if (interval) {
        device_work work = {.bytes = area_bytes(&chunk->area), .is_upload = is_upload};
        gears_interval_end(interval, transfer->stream, status == GEARS_OK ? &work : NULL);
    }
    if (status != GEARS_OK) {
        fail(transfer, status);
        return;
    }
    counter_add(is_upload ? &gpu->counters.uploaded : &gpu->counters.downloaded,
                area_bytes(&chunk->area));
}

/* An upload on a compute stream shares the event of the launch that it is for. */
static void send_chunk(copy_chunk *chunk) {
    device_transfer *transfer = chunk->transfer;
    device_stream *stream = transfer->stream;
    if (is_dead(transfer)) {
        transfer->has_failed = true;
        end_chunk(chunk);
        return;
    }
    put_on_stream(transfer, chunk);
    stream_batch *batch = gears_stream_batch(stream);
    transfer->batch_id = batch->id;
    if (chunk->staging || transfer->direction == TO_HOST) {
        chunk->next = batch->chunks;
        batch->chunks = chunk;
    }
    if (transfer->direction == TO_HOST || stream->index == UPLOAD_STREAM) {
        gears_stream_seal(stream);
    }
    if (transfer->direction == TO_DEVICE) {
        detach_from_transfer(chunk);
    }
}

void gears_chunk_copied(copy_chunk *chunk) {
    if (chunk->is_upload) {
        send_chunk(chunk);
    } else {
        end_chunk(chunk);
    }
}

void gears_chunk_retired(copy_chunk *chunk) {
    device_transfer *transfer = chunk->transfer;
    if (transfer) {
        transfer->has_failed = is_dead(transfer);
    }
    if (!transfer || transfer->has_failed || !chunk->staging) {
        end_chunk(chunk);
    } else if (gears_staging_copy(chunk)) {
        gears_chunk_copied(chunk);
    }
}

static bool is_pinned(const device_transfer *transfer) {
    const gear_root *root = transfer->entries->leaf->root;
    return gears_data_shape(&root->gear.data).place == GEARS_PINNED && !root->storage;
}

/* Cuts the transfer's next chunk, and stages or sends it. Returns false if no staging chunk is
 * idle. */
static bool start_chunk(device_transfer *transfer) {
    copy_chunk *chunk = &transfer->direct;
    int status = is_pinned(transfer) ? GEARS_OK : gears_staging_take(transfer->stream, &chunk);
    if (status != GEARS_OK) {
        fail(transfer, status);
        return true;
    }
    if (!chunk) {
        return false;
    }
    chunk->transfer = transfer;
    chunk->stream = transfer->stream;
    chunk->is_upload = transfer->direction == TO_DEVICE;
    gears_chunk_cut(chunk, &transfer->area, transfer->bytes_cut, gears_chunk_room(chunk));
    transfer->bytes_cut += area_bytes(&chunk->area);
    transfer->references++;
    if (!chunk->is_upload || !chunk->staging || gears_staging_copy(chunk)) {
        send_chunk(chunk);
    }
    return true;
}

void gears_transfers_advance(device_stream *stream) {
    while (stream->first_transfer) {
        device_transfer *transfer = stream->first_transfer;
        bool is_cut_up = transfer->bytes_cut == area_bytes(&transfer->area);
        if (is_cut_up || is_dead(transfer)) {
            transfer->has_failed |= !is_cut_up;
            stream->first_transfer = transfer->next;
            drop_reference(transfer);
        } else if (stream_is_full(stream) || !start_chunk(transfer)) {
            return;
        }
    }
}

/* No other task's transfer is advanced, so the attempt's blocker still exists afterwards. */
void gears_transfer_start(engine_attempt *attempt) {
    device_transfer *transfer = attempt->open_transfer;
    if (!transfer) {
        return;
    }
    attempt->open_transfer = NULL;
    device_stream *stream = transfer->stream;
    bool is_first = !stream->first_transfer;
    *(is_first ? &stream->first_transfer : &stream->last_transfer->next) = transfer;
    stream->last_transfer = transfer;
    if (is_first) {
        gears_transfers_advance(stream);
    }
}

void gears_transfer_await(engine_attempt *attempt, device_transfer *running) {
    if (running->starter != attempt->task && running->number > attempt->transfer_number) {
        attempt->transfer_number = running->number;
        gears_attempt_await(attempt, &running->waiters);
    }
}

copy_area gears_replica_area(const leaf_replica *replica) {
    const directory_entry *entry = replica->entry;
    gears_array shape = root_array(entry->leaf->root, &entry->region);
    copy_area area = {.host = shape.pointer,
                      .device = buffer_address(replica->buffer, &entry->region),
                      .width = shape.columns * shape.element_size,
                      .height = shape.rows,
                      .host_pitch = shape.stride * shape.element_size,
                      .device_pitch = replica->buffer->stride * shape.element_size};
    area_coalesce(&area);
    return area;
}

static bool continues(const device_transfer *held, const device_transfer *added) {
    const copy_area *first = &held->area;
    const copy_area *second = &added->area;
    return held->buffer == added->buffer && held->stream == added->stream &&
           held->direction == added->direction && first->height == 1 && second->height == 1 &&
           second->host == first->host + first->width &&
           second->device == first->device + first->width;
}

/* A transfer of no task counts as a task that is off the workers, so that the runtime is not
 * quiescent, and is not destroyed, before it is over. */
static bool begin_transfer(engine_attempt *attempt, const device_transfer *added) {
    gears_transfer_start(attempt);
    attempt->open_transfer = malloc(sizeof *added);
    if (!attempt->open_transfer) {
        if (attempt->task) {
            gears_task_fail_copy(attempt->task, no_memory_for("a copy"));
        }
        return false;
    }
    *attempt->open_transfer = *added;
    attempt->open_transfer->number = ++attempt->engine->transfers_begun;
    if (attempt->task) {
        task_count_copy(attempt->task);
    } else {
        off_worker_begin(attempt->engine->runtime);
    }
    return true;
}

void gears_transfer_add(engine_attempt *attempt, leaf_replica *replica, device_stream *stream,
                        copy_direction direction) {
    GEARS_ASSERT(!replica->entry->transfer);
    GEARS_ASSERT(direction == TO_HOST ? replica->is_valid : replica->entry->host_is_valid);
    device_transfer added = {.stream = stream,
                             .direction = direction,
                             .starter = attempt->task,
                             .buffer = replica->buffer,
                             .area = gears_replica_area(replica),
                             .references = 1};
    if (attempt->open_transfer && continues(attempt->open_transfer, &added)) {
        attempt->open_transfer->area.width += added.area.width;
    } else if (!begin_transfer(attempt, &added)) {
        return;
    }
    directory_entry *entry = replica->entry;
    entry->transfer = attempt->open_transfer;
    entry->next_in_transfer = attempt->open_transfer->entries;
    attempt->open_transfer->entries = entry;
}
