#include "cuda/core/stream.h"

#include "cuda/copy/transfer.h"
#include "cuda/core/hub.h"
#include "cuda/core/span.h"

static stream_batch *batch_at(device_stream *stream, size_t position) {
    return &stream->batches[position % STREAM_DEPTH];
}

int gears_stream_create(device *gpu, unsigned index) {
    CUstream handle = NULL;
    int status =
        gears_driver_check(gpu->engine->driver.stream_create(&handle, DRIVER_STREAM_NON_BLOCKING),
                           "creating a stream");
    gpu->streams[index].gpu = gpu;
    gpu->streams[index].index = index;
    gpu->streams[index].handle = status == GEARS_OK ? handle : NULL;
    return status;
}

void gears_stream_destroy(device_stream *stream) {
    const cuda_driver *driver = &stream->gpu->engine->driver;
    for (size_t index = 0; index < STREAM_DEPTH; index++) {
        if (stream->batches[index].event) {
            driver->event_destroy(stream->batches[index].event);
        }
    }
    driver->stream_destroy(stream->handle);
    stream->handle = NULL;
}

stream_batch *gears_stream_batch(device_stream *stream) {
    stream_batch *batch = batch_at(stream, stream->next);
    if (!stream->is_open) {
        uint64_t ticket = ++stream->gpu->engine->batches_begun * STREAM_COUNT + stream->index;
        *batch = (stream_batch){.ticket = ticket, .event = batch->event};
        stream->is_open = true;
    }
    stream->has_grown = true;
    return batch;
}

static void wait_for_batch(device_stream *stream, stream_batch *batch, const task_record *task) {
    device *gpu = stream->gpu;
    CUresult result = gears_device_driver(gpu)->stream_synchronize(stream->handle);
    if (result != DRIVER_SUCCESS) {
        gears_device_lose(gpu, result, task);
    }
    if (!gpu->fault) {
        stream->confirmed = batch->ticket;
    }
    batch->is_over = true;
}

static bool record_event(device_stream *stream, stream_batch *batch) {
    const cuda_driver *driver = gears_device_driver(stream->gpu);
    if (!batch->event &&
        driver->event_create(&batch->event, DRIVER_EVENT_DISABLE_TIMING) != DRIVER_SUCCESS) {
        batch->event = NULL;
        return false;
    }
    return driver->event_record(batch->event, stream->handle) == DRIVER_SUCCESS;
}

/* With no event to watch, a wait does as well. It also tells a refused call from a lost device. */
void gears_stream_seal(device_stream *stream) {
    if (!stream->is_open) {
        return;
    }
    stream_batch *batch = batch_at(stream, stream->next++);
    stream->is_open = false;
    if (!stream->gpu->fault && !batch->is_over && !record_event(stream, batch)) {
        wait_for_batch(stream, batch, NULL);
    }
}

void gears_stream_drain(device_stream *stream, const task_record *task) {
    wait_for_batch(stream, gears_stream_batch(stream), task);
    gears_stream_seal(stream);
}

void gears_stream_seal_batch(device_stream *stream, const stream_batch *batch) {
    if (batch == batch_at(stream, stream->next)) {
        gears_stream_seal(stream);
    }
}

stream_batch *gears_stream_find(device_stream *stream, uint64_t limit) {
    size_t low = stream->oldest;
    size_t high = stream->next + stream->is_open;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (batch_at(stream, middle)->ticket <= limit) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > stream->oldest ? batch_at(stream, low - 1) : NULL;
}

int gears_stream_follow(device_stream *stream, device_stream *other, uint64_t limit) {
    const stream_batch *earlier = stream != other ? gears_stream_find(other, limit) : NULL;
    if (!earlier) {
        return GEARS_OK;
    }
    gears_stream_seal_batch(other, earlier);
    if (stream->gpu->fault) {
        return gears_failure_report(stream->gpu->fault, 0);
    }
    if (earlier->is_over) {
        return GEARS_OK;
    }
    return DEVICE_CALL(stream->gpu, stream_wait(stream->handle, earlier->event, 0),
                       "ordering streams");
}

static bool is_over(device_stream *stream, const stream_batch *batch) {
    device *gpu = stream->gpu;
    if (gpu->fault || batch->is_over) {
        return true;
    }
    CUresult result = gears_device_driver(gpu)->event_query(batch->event);
    if (result != DRIVER_SUCCESS && result != DRIVER_NOT_READY) {
        gears_device_lose(gpu, result, NULL);
    }
    return result != DRIVER_NOT_READY;
}

/* After a fault, what was in flight stays unconfirmed for ever. */
static void retire_oldest(device_stream *stream) {
    stream_batch *batch = batch_at(stream, stream->oldest++);
    if (!stream->gpu->fault && batch->ticket > stream->confirmed) {
        stream->confirmed = batch->ticket;
    }
    stream->launch_count -= batch->launch_count;
    if (batch->spans) {
        gears_spans_collect(stream, batch);
    }
    gears_hub_wake(stream->gpu->engine, &batch->waiters);
    while (batch->pieces) {
        copy_piece *piece = batch->pieces;
        batch->pieces = piece->next;
        gears_piece_arrived(piece);
    }
}

/* It wakes no more than could be sent, since the rest would only come back. */
static void serve_backlog(device_stream *stream) {
    device_engine *engine = stream->gpu->engine;
    size_t room = stream_is_full(stream) ? 0 : STREAM_DEPTH - (stream->next - stream->oldest);
    for (; room > STREAM_RESERVE && stream->backlog.first; room--) {
        task_list_append(&engine->ready, task_list_take(&stream->backlog));
    }
}

bool gears_stream_poll(device_stream *stream) {
    size_t oldest = stream->oldest;
    while (stream->oldest < stream->next && is_over(stream, batch_at(stream, stream->oldest))) {
        retire_oldest(stream);
    }
    bool has_moved = stream->oldest != oldest;
    /* Launches that were woken may have gone elsewhere or failed, so an empty stream wakes more at
     * each poll. The hub does not rest while any is ready. */
    if (has_moved || stream->oldest == stream->next) {
        serve_backlog(stream);
    }
    return has_moved;
}
