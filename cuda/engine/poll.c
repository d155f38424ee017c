/* Polling the streams: retiring the batches that are over, and waking the tasks and chunks that
 * wait for them. */
#include "cuda/engine/thread.h"

#include "base/clock.h"
#include "cuda/copy/transfer.h"
#include "cuda/core/interval.h"

enum {
    LONGEST_DEFERRAL_NS = 400000 /* longer than it takes to fill a template for each stream */
};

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
    GEARS_ASSERT(stream_of(batch->id) == stream->index);
    GEARS_ASSERT(stream->launch_count >= batch->launch_count);
    if (!stream->gpu->fault && batch->id > stream->confirmed) {
        stream->confirmed = batch->id;
    }
    stream->launch_count -= batch->launch_count;
    if (batch->intervals) {
        gears_intervals_collect(stream, batch);
    }
    gears_engine_wake(stream->gpu->engine, &batch->waiters);
    while (batch->chunks) {
        copy_chunk *chunk = batch->chunks;
        batch->chunks = chunk->next;
        gears_chunk_retired(chunk);
    }
}

/* Wakes no more launches than the stream has room for, since the others would only come back. */
static void serve_backlog(device_stream *stream) {
    device_engine *engine = stream->gpu->engine;
    size_t room = stream_is_full(stream) ? 0 : STREAM_DEPTH - (stream->next - stream->oldest);
    for (; room > STREAM_HEADROOM && stream->backlog.first; room--) {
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
     * each poll. The engine does not sleep while any task is ready. */
    if (has_moved || stream->oldest == stream->next) {
        serve_backlog(stream);
    }
    return has_moved;
}

static bool has_deferred_too_long(const device_stream *stream) {
    return stream->deferred_count > 0 &&
           gears_clock_ns() - stream->deferred_since > LONGEST_DEFERRAL_NS;
}

/* A batch stays open only while launches for it keep coming. */
static stream_activity advance_stream(device_stream *stream, bool more_is_coming) {
    if (stream->is_open &&
        (!more_is_coming || !stream->has_grown || has_deferred_too_long(stream))) {
        gears_stream_seal(stream);
    }
    stream->has_grown = false;
    bool has_moved = gears_stream_poll(stream);
    gears_transfers_advance(stream);
    if (has_moved) {
        return STREAMS_MOVED;
    }
    return stream->oldest < stream->next || stream->is_open ? STREAMS_BUSY : STREAMS_IDLE;
}

stream_activity gears_engine_poll(device_engine *engine) {
    bool more_is_coming = engine->ready.first || inbox_has_items(engine);
    stream_activity activity = STREAMS_IDLE;
    for (device *gpu = engine->devices; gpu < engine->devices + engine->device_count; gpu++) {
        for (unsigned index = 0; device_is_open(gpu) && index < STREAM_COUNT; index++) {
            stream_activity own = advance_stream(&gpu->streams[index], more_is_coming);
            activity = own > activity ? own : activity;
        }
    }
    return activity;
}
