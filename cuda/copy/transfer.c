#include "cuda/copy/transfer.h"

#include "base/error.h"
#include "cuda/core/span.h"

#include <stdlib.h>

struct transfer {
    transfer *next; /* in its stream */
    device_stream *stream;
    copy_direction direction;
    uint64_t number; /* in the order of starting, which is nearly that of ending */
    task_record *starter;
    task_list waiters;
    directory_entry *records;
    const device_buffer *buffer;
    copy_area area;
    size_t bytes_cut;
    size_t references; /* one while it is in its stream's queue, and one for each piece at work */
    uint64_t ticket;   /* of its last piece so far */
    bool has_failed;
    copy_piece direct; /* the one piece of pinned memory */
};

static void give_up(task_record *task, int status) {
    gears_error_format(status, "task '%s' failed: %s", code_name(task->code), gears_last_error());
    gears_task_note_error(task, status);
    task_note_failed_copy(task);
}

/* A lost GPU is not the transfer's to report: its task meets that at its next step. */
static void fail(transfer *copy, int status) {
    if (!copy->has_failed && !copy->stream->gpu->fault) {
        give_up(copy->starter, status);
    }
    copy->has_failed = true;
}

static bool is_dead(const transfer *copy) {
    return copy->has_failed || copy->stream->gpu->fault;
}

static void settle(const transfer *copy, directory_entry *record) {
    const device *gpu = copy->stream->gpu;
    record->transfer = NULL;
    if (copy->direction == TO_HOST) {
        record->host_is_valid = !copy->has_failed;
    } else {
        record->on[gpu->index].is_valid = !copy->has_failed;
        gears_replica_note_use(&record->on[gpu->index], copy->ticket, true);
    }
    gears_record_publish(gpu->engine, record);
}

static void drop_reference(transfer *copy) {
    if (--copy->references > 0) {
        return;
    }
    device_engine *engine = copy->stream->gpu->engine;
    for (directory_entry *record = copy->records; record; record = record->next_in_transfer) {
        settle(copy, record);
    }
    task_record *starter = copy->starter;
    if (task_unhold(starter) && starter != engine->stepping) {
        task_list_append(&engine->ready, starter);
    }
    gears_hub_wake(engine, &copy->waiters);
    free(copy);
}

static void part_from_transfer(copy_piece *piece) {
    transfer *copy = piece->transfer;
    piece->transfer = NULL;
    if (copy) {
        drop_reference(copy);
    }
}

static void end_piece(copy_piece *piece) {
    if (piece->chunk) {
        gears_staging_give(piece);
    }
    part_from_transfer(piece);
}

static void put_on_stream(transfer *copy, copy_piece *piece) {
    device *gpu = copy->stream->gpu;
    bool is_upload = piece->is_upload;
    device_span *span = span_begin(copy->stream);
    int status = gears_device_check(gpu, gears_piece_send(piece), "copying %s GPU %zu",
                                    is_upload ? "to" : "from", gpu->index);
    if (span) {
        device_work work = {.bytes = area_bytes(&piece->area), .is_upload = is_upload};
        gears_span_end(span, copy->stream, status == GEARS_OK ? &work : NULL);
    }
    if (status != GEARS_OK) {
        fail(copy, status);
        return;
    }
    counter_add(is_upload ? &gpu->counters.uploaded : &gpu->counters.downloaded,
                area_bytes(&piece->area));
}

/* An upload on a compute stream shares the event of the launch that it is for. */
static void send_piece(copy_piece *piece) {
    transfer *copy = piece->transfer;
    device_stream *stream = copy->stream;
    if (is_dead(copy)) {
        copy->has_failed = true;
        end_piece(piece);
        return;
    }
    put_on_stream(copy, piece);
    stream_batch *batch = gears_stream_batch(stream);
    copy->ticket = batch->ticket;
    if (piece->chunk || copy->direction == TO_HOST) {
        piece->next = batch->pieces;
        batch->pieces = piece;
    }
    if (copy->direction == TO_HOST || stream->index == UPLOAD_STREAM) {
        gears_stream_seal(stream);
    }
    if (copy->direction == TO_DEVICE) {
        part_from_transfer(piece);
    }
}

void gears_piece_copied(copy_piece *piece) {
    if (piece->is_upload) {
        send_piece(piece);
    } else {
        end_piece(piece);
    }
}

void gears_piece_arrived(copy_piece *piece) {
    transfer *copy = piece->transfer;
    if (copy) {
        copy->has_failed = is_dead(copy);
    }
    if (!copy || copy->has_failed || !piece->chunk) {
        end_piece(piece);
    } else if (gears_staging_copy(piece)) {
        gears_piece_copied(piece);
    }
}

static bool is_pinned(const transfer *copy) {
    const gear_root *root = copy->records->leaf->root;
    return gears_data_shape(&root->gear.data).place == GEARS_PINNED && !root->storage;
}

/* Returns false if it must wait for a chunk. */
static bool start_piece(transfer *copy) {
    copy_piece *piece = &copy->direct;
    int status = is_pinned(copy) ? GEARS_OK : gears_staging_take(copy->stream, &piece);
    if (status != GEARS_OK) {
        fail(copy, status);
        return true;
    }
    if (!piece) {
        return false;
    }
    piece->transfer = copy;
    piece->stream = copy->stream;
    piece->is_upload = copy->direction == TO_DEVICE;
    gears_piece_cut(piece, &copy->area, copy->bytes_cut, gears_piece_room(piece));
    copy->bytes_cut += area_bytes(&piece->area);
    copy->references++;
    if (!piece->is_upload || !piece->chunk || gears_staging_copy(piece)) {
        send_piece(piece);
    }
    return true;
}

void gears_transfers_advance(device_stream *stream) {
    while (stream->first_transfer) {
        transfer *copy = stream->first_transfer;
        bool is_cut_up = copy->bytes_cut == area_bytes(&copy->area);
        if (is_cut_up || is_dead(copy)) {
            copy->has_failed |= !is_cut_up;
            stream->first_transfer = copy->next;
            drop_reference(copy);
        } else if (stream_is_full(stream) || !start_piece(copy)) {
            return;
        }
    }
}

/* It touches no other task's transfer, so the errand's obstacle is still there afterwards. */
void gears_transfer_release(errand *step) {
    transfer *copy = step->growing;
    if (!copy) {
        return;
    }
    step->growing = NULL;
    device_stream *stream = copy->stream;
    bool is_first = !stream->first_transfer;
    *(is_first ? &stream->first_transfer : &stream->last_transfer->next) = copy;
    stream->last_transfer = copy;
    if (is_first) {
        gears_transfers_advance(stream);
    }
}

void gears_transfer_await(errand *step, transfer *running) {
    if (running->starter != step->task && running->number > step->transfer_number) {
        step->transfer_number = running->number;
        gears_errand_await(step, &running->waiters);
    }
}

copy_area gears_replica_area(const replica *copy) {
    const gears_gear *leaf = copy->record->leaf;
    gears_array shape = gears_data_shape(&leaf->data);
    copy_area area = {.host = shape.pointer,
                      .device = gears_buffer_address(copy->buffer, leaf),
                      .width = shape.columns * shape.element_size,
                      .height = shape.rows,
                      .host_pitch = shape.stride * shape.element_size,
                      .device_pitch = copy->buffer->stride * shape.element_size};
    area_close_up(&area);
    return area;
}

static bool continues(const transfer *held, const transfer *added) {
    const copy_area *first = &held->area;
    const copy_area *second = &added->area;
    return held->buffer == added->buffer && held->stream == added->stream &&
           held->direction == added->direction && first->height == 1 && second->height == 1 &&
           second->host == first->host + first->width &&
           second->device == first->device + first->width;
}

static bool hold_back(errand *step, const transfer *added) {
    gears_transfer_release(step);
    step->growing = malloc(sizeof *added);
    if (!step->growing) {
        give_up(step->task, no_memory_for("a copy"));
        return false;
    }
    *step->growing = *added;
    step->growing->number = ++step->engine->transfers_begun;
    task_hold(step->task);
    return true;
}

void gears_transfer_add(errand *step, replica *copy, device_stream *stream,
                        copy_direction direction) {
    transfer added = {.stream = stream,
                      .direction = direction,
                      .starter = step->task,
                      .buffer = copy->buffer,
                      .area = gears_replica_area(copy),
                      .references = 1};
    if (step->growing && continues(step->growing, &added)) {
        step->growing->area.width += added.area.width;
    } else if (!hold_back(step, &added)) {
        return;
    }
    directory_entry *record = copy->record;
    record->transfer = step->growing;
    record->next_in_transfer = step->growing->records;
    step->growing->records = record;
}
