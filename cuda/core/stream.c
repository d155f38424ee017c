/* Opening, sealing and finding a stream's batches, and ordering one stream after another.
 * engine/poll.c retires the batches. */
#include "cuda/core/stream.h"

#include "cuda/core/deferred.h"

#include <stdlib.h>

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
    free(stream->deferred);
}

CUstream gears_stream_end(device_stream *stream) {
    if (stream->deferred_count > 0) {
        gears_deferred_send(stream);
    }
    return stream->handle;
}

stream_batch *gears_stream_batch(device_stream *stream) {
    stream_batch *batch = batch_at(stream, stream->next);
    if (!stream->is_open) {
        GEARS_ASSERT(stream->next - stream->oldest < STREAM_DEPTH);
        uint64_t batch_id = ++stream->gpu->engine->batches_begun * STREAM_COUNT + stream->index;
        *batch = (stream_batch){.id = batch_id, .event = batch->event};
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
        stream->confirmed = batch->id;
    }
    batch->is_over = true;
}

static bool record_batch_event(device_stream *stream, stream_batch *batch) {
    const cuda_driver *driver = gears_device_driver(stream->gpu);
    if (!batch->event &&
        driver->event_create(&batch->event, DRIVER_EVENT_DISABLE_TIMING) != DRIVER_SUCCESS) {
        batch->event = NULL;
        return false;
    }
    return driver->event_record(batch->event, stream->handle) == DRIVER_SUCCESS;
}

/* If the event cannot be recorded, waiting for the stream does as well. The wait also tells a
 * refused call from a lost GPU. */
void gears_stream_seal(device_stream *stream) {
    if (!stream->is_open) {
        return;
    }
    gears_stream_end(stream);
    stream_batch *batch = batch_at(stream, stream->next++);
    stream->is_open = false;
    if (!stream->gpu->fault && !batch->is_over && !record_batch_event(stream, batch)) {
        wait_for_batch(stream, batch, NULL);
    }
}

void gears_stream_drain(device_stream *stream, const task_record *task) {
    gears_stream_end(stream);
    wait_for_batch(stream, gears_stream_batch(stream), task);
    gears_stream_seal(stream);
}

void gears_stream_seal_batch(device_stream *stream, const stream_batch *batch) {
    if (batch == batch_at(stream, stream->next)) {
        gears_stream_seal(stream);
    }
}

stream_batch *gears_stream_find(device_stream *stream, uint64_t limit) {
    stream_batch *newest = newest_batch(stream);
    if (!newest || newest->id <= limit) {
        return newest;
    }
    size_t low = stream->oldest;
    size_t high = stream->next + stream->is_open;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (batch_at(stream, middle)->id <= limit) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > stream->oldest ? batch_at(stream, low - 1) : NULL;
}

int gears_stream_follow(device_stream *stream, device_stream *other, uint64_t limit) {
    GEARS_ASSERT(stream->index < COMPUTE_STREAMS && stream->gpu == other->gpu);
    const stream_batch *earlier = stream != other ? gears_stream_find(other, limit) : NULL;
    if (!earlier || earlier->id <= stream->followed[other->index]) {
        return GEARS_OK;
    }
    gears_stream_seal_batch(other, earlier);
    if (stream->gpu->fault) {
        return gears_failure_report(stream->gpu->fault, 0);
    }
    if (earlier->is_over) {
        return GEARS_OK;
    }
    /* Deferred kernels may come after a short wait, so that their graph is not cut in two. */
    CUstream handle = earlier->is_small ? stream->handle : gears_stream_end(stream);
    int status =
        DEVICE_CALL(stream->gpu, stream_wait(handle, earlier->event, 0), "ordering streams");
    if (status == GEARS_OK) {
        stream->followed[other->index] = earlier->id;
    }
    return status;
}
