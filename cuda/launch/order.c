#include "cuda/launch/order.h"

#include "cuda/copy/coherence.h"
#include "cuda/copy/transfer.h"
#include "cuda/launch/frame.h"

static void note_conflicts(launch_order *order, const replica *own, unsigned mode) {
    raise_ticket(&order->waits[stream_of(own->last_write)], own->last_write);
    if (stream_of(own->last_write) < COMPUTE_STREAMS) {
        raise_ticket(&order->newest_write, own->last_write);
    }
    for (unsigned stream = 0; mode_writes(mode) && stream < STREAM_COUNT; stream++) {
        raise_ticket(&order->waits[stream], own->last_use[stream]);
    }
}

static bool is_missing(launch_frame *frame, const gears_gear *leaf, unsigned mode) {
    return mode_reads(mode) && view_of(frame, leaf) &&
           !leaf->copies.entry->on[frame->gpu->index].is_valid;
}

static void survey_leaf(gears_gear *leaf, unsigned mode, void *user) {
    launch_order *order = user;
    errand *step = order->step;
    launch_frame *frame = launch_of(step->task);
    directory_entry *record = leaf->copies.entry;
    order->has_unseen_leaf |= !view_of(frame, leaf);
    if (!record || !gears_record_is_still(step, record)) {
        return;
    }
    for (size_t index = 0; index < step->engine->device_count; index++) {
        if (index == frame->gpu->index) {
            note_conflicts(order, &record->on[index], mode);
        } else if (mode_writes(mode)) {
            gears_replica_is_idle(step, &record->on[index]);
        }
    }
    if (is_missing(frame, leaf, mode) && gears_record_is_home(step, record)) {
        order->missing_leaves++;
        order->missing_bytes += gear_bytes(leaf);
    }
}

/* A chain of launches stays on one stream, and needs no event between them. Others take the least
 * busy stream, so that they run side by side. */
static device_stream *choose_stream(device *gpu, uint64_t newest_write) {
    device_stream *least_busy = gpu->streams;
    for (device_stream *stream = gpu->streams; stream < gpu->streams + COMPUTE_STREAMS; stream++) {
        least_busy = stream->launch_count < least_busy->launch_count ? stream : least_busy;
    }
    device_stream *writer = &gpu->streams[stream_of(newest_write)];
    const stream_batch *pending = gears_stream_find(writer, newest_write);
    bool follows = pending && (writer->launch_count <= least_busy->launch_count + 1 ||
                               pending == gears_stream_find(writer, UINT64_MAX));
    return follows ? writer : least_busy;
}

void gears_coherence_survey(launch_order *order) {
    task_record *task = order->step->task;
    launch_visit_leaves(task, survey_leaf, order);
    order->stream = choose_stream(launch_of(task)->gpu, order->newest_write);
}

static void upload_leaf(gears_gear *leaf, unsigned mode, void *user) {
    const launch_order *order = user;
    launch_frame *frame = launch_of(order->step->task);
    if (is_missing(frame, leaf, mode) && !task_has_failed_copy(order->step->task)) {
        device *gpu = frame->gpu;
        bool is_small = order->missing_bytes <= SMALL_COPY;
        gears_transfer_add(order->step, &leaf->copies.entry->on[gpu->index],
                           is_small ? order->stream : &gpu->streams[UPLOAD_STREAM], TO_DEVICE);
    }
}

void gears_coherence_upload(launch_order *order) {
    launch_visit_leaves(order->step->task, upload_leaf, order);
}

int gears_coherence_follow(const launch_order *order) {
    device *gpu = order->stream->gpu;
    int status = GEARS_OK;
    for (unsigned index = 0; status == GEARS_OK && index < STREAM_COUNT; index++) {
        if (order->waits[index] > gpu->streams[index].confirmed) {
            status = gears_stream_follow(order->stream, &gpu->streams[index], order->waits[index]);
        }
    }
    return status;
}

static void make_only_copy(const device_engine *engine, replica *own) {
    directory_entry *record = own->record;
    /* Whoever follows this write follows those uses too. */
    memset(own->last_use, 0, sizeof own->last_use);
    own->is_valid = true;
    record->host_is_valid = false;
    for (replica *other = record->on; other < record->on + engine->device_count; other++) {
        if (other != own) {
            gears_replica_drop(other);
        }
    }
    gears_record_publish(engine, record);
}

static void commit_leaf(gears_gear *leaf, unsigned mode, void *user) {
    launch_frame *frame = user;
    if (!view_of(frame, leaf)) {
        return;
    }
    replica *own = &leaf->copies.entry->on[frame->gpu->index];
    if (mode_writes(mode)) {
        make_only_copy(frame->gpu->engine, own);
    }
    gears_replica_note_use(own, frame->ticket, mode_writes(mode));
}

void gears_coherence_commit(task_record *task) {
    launch_visit_leaves(task, commit_leaf, launch_of(task));
}

static void await_leaf(gears_gear *leaf, unsigned mode, void *user) {
    (void)mode;
    errand *step = user;
    if (leaf->copies.entry) {
        gears_replica_is_idle(step, &leaf->copies.entry->on[launch_of(step->task)->gpu->index]);
    }
}

void gears_coherence_await(errand *step) {
    launch_visit_leaves(step->task, await_leaf, step);
}
