/* Each stream's pool of staging chunks, the tasks that fill and drain them on workers, and the
 * driver calls that send a chunk. */
#include "cuda/copy/staging.h"

#include "base/clock.h"
#include "base/error.h"
#include "task/submit/submit.h"

#include <stdlib.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

enum {
    LARGE_CHUNK = 2 << 20,     /* the bus pauses between copies, so smaller chunks slow it */
    MOST_STAGING_WORKERS = 16, /* more would only share the same memory bandwidth */
    CHUNKS_ON_THE_BUS = 6,
    SMALL_CHUNKS = 16,
    LEAST_FOR_A_WORKER = 64 << 10,  /* less takes no longer to copy than to hand over */
    LEAST_PAST_THE_CACHE = 1 << 20, /* a smaller chunk is worth keeping in a core's cache */
    LEAST_STREAMED_ROW = 16 << 10   /* each row ends in a fence */
};

_Static_assert(MOST_STAGING_WORKERS + CHUNKS_ON_THE_BUS < (int)STREAM_HEADROOM,
               "a chunk that a worker fills has its place on the stream");

static size_t chunk_size(const device_stream *stream) {
    return stream->index < COMPUTE_STREAMS ? SMALL_COPY : LARGE_CHUNK;
}

static size_t chunk_limit(const device_stream *stream) {
    size_t workers = lesser(stream->gpu->engine->runtime->worker_count, MOST_STAGING_WORKERS);
    return stream->index < COMPUTE_STREAMS ? SMALL_CHUNKS : workers + CHUNKS_ON_THE_BUS;
}

static int add_chunk(device_stream *stream) {
    copy_chunk *chunk = calloc(1, sizeof *chunk);
    if (!chunk) {
        return no_memory_for("a staging chunk");
    }
    void *memory = NULL;
    int status = DEVICE_CALL(stream->gpu, allocate_pinned(&memory, chunk_size(stream), 0),
                             "pinning a staging chunk");
    if (status != GEARS_OK) {
        free(chunk);
        return status;
    }
    chunk->staging = memory;
    chunk->stream = stream;
    stream->staging.count++;
    gears_staging_give(chunk);
    return GEARS_OK;
}

/* Pinning is slow, so staging chunks are made only as they are needed. A stream can go on with a
 * single one, so only a failure to make the first is an error. */
int gears_staging_take(device_stream *stream, copy_chunk **chunk) {
    staging_pool *pool = &stream->staging;
    if (!pool->idle && !pool->is_exhausted && pool->count < chunk_limit(stream)) {
        int status = add_chunk(stream);
        if (pool->count == 0) {
            return status;
        }
        pool->is_exhausted = status != GEARS_OK;
    }
    *chunk = pool->idle;
    if (pool->idle) {
        pool->idle = pool->idle->next;
    }
    return GEARS_OK;
}

void gears_staging_give(copy_chunk *chunk) {
    staging_pool *pool = &chunk->stream->staging;
    chunk->next = pool->idle;
    pool->idle = chunk;
}

void gears_staging_free(device_stream *stream) {
    while (stream->staging.idle) {
        copy_chunk *chunk = stream->staging.idle;
        stream->staging.idle = chunk->next;
        stream->gpu->engine->driver.free_pinned(chunk->staging);
        free(chunk);
    }
}

size_t gears_chunk_room(const copy_chunk *chunk) {
    return chunk->staging ? chunk_size(chunk->stream) : SIZE_MAX;
}

void gears_chunk_cut(copy_chunk *chunk, const copy_area *whole, size_t start, size_t room) {
    size_t row = start / whole->width;
    size_t column = start % whole->width;
    chunk->area = *whole;
    chunk->area.host += row * whole->host_pitch + column;
    chunk->area.device += row * whole->device_pitch + column;
    chunk->area.width = lesser(whole->width - column, room);
    chunk->area.height = whole->width > room ? 1 : lesser(whole->height - row, room / whole->width);
}

/* As memcpy, with non-temporal stores where the processor has them. An ordinary store first reads
 * its line from memory, and that doubles the time to drain a chunk. */
static void stream_bytes(char *to, const char *from, size_t size) {
    size_t done = 0;
#if defined(__SSE2__)
    done = -(uintptr_t)to % CACHE_LINE;
    memcpy(to, from, done);
    for (size_t end = size - (size - done) % CACHE_LINE; done < end; done += sizeof(__m128i)) {
        _mm_stream_si128((void *)(to + done), _mm_loadu_si128((const void *)(from + done)));
    }
    _mm_sfence(); /* a release does not publish such stores */
#endif
    memcpy(to + done, from + done, size - done);
}

/* A chunk for upload is filled through the cache, from which the bus then reads it. */
static void copy_rows(const copy_chunk *chunk) {
    const copy_area *area = &chunk->area;
    bool streams = area_bytes(area) >= LEAST_PAST_THE_CACHE && area->width >= LEAST_STREAMED_ROW;
    for (size_t row = 0; row < area->height; row++) {
        char *in_leaf = area->host + row * area->host_pitch;
        char *in_staging = chunk->staging + row * area->width;
        if (chunk->is_upload) {
            memcpy(in_staging, in_leaf, area->width);
        } else if (streams) {
            stream_bytes(in_leaf, in_staging, area->width);
        } else {
            memcpy(in_leaf, in_staging, area->width);
        }
    }
}

static void note_progress(chunk_queue *queue) {
    atomic_store_explicit(&queue->waiting_since, queue->first ? gears_clock_ns() : 0,
                          memory_order_relaxed);
}

static copy_chunk *take_host_copy(device_engine *engine, bool is_staging_task) {
    chunk_queue *queue = &engine->host_copies;
    pthread_mutex_lock(&engine->inbox_lock);
    queue->pending_tasks -= is_staging_task;
    copy_chunk *chunk = queue->first;
    if (chunk) {
        queue->first = chunk->next;
        queue->count--;
    }
    if (is_staging_task || !queue->first) {
        note_progress(queue);
    }
    pthread_mutex_unlock(&engine->inbox_lock);
    return chunk;
}

static void post_chunk(device_engine *engine, copy_chunk *chunk) {
    engine_inbox *inbox = lock_inbox(engine);
    chunk->next = inbox->chunks;
    inbox->chunks = chunk;
    signal_and_unlock_inbox(engine);
}

static bool copy_one(device_engine *engine, bool is_staging_task) {
    copy_chunk *chunk = take_host_copy(engine, is_staging_task);
    if (chunk) {
        copy_rows(chunk);
        post_chunk(engine, chunk);
    }
    return chunk != NULL;
}

bool gears_staging_help(device_engine *engine, int64_t timeout_ns) {
    int64_t since = atomic_load_explicit(&engine->host_copies.waiting_since, memory_order_relaxed);
    return since != 0 && gears_clock_ns() - since >= timeout_ns && copy_one(engine, false);
}

static int copy_on_worker(gears_context *context, void *engine) {
    copy_one(*(device_engine **)engine, true);
    return gears_exit(context);
}

static gears_code staging_code = {LIBRARY_SEGMENT(staging_code), .name = "staging",
                                  .run = copy_on_worker, .frame_size = sizeof(device_engine *)};

/* Queues a chunk for the workers. A staging task whose chunk the engine has copied itself serves
 * for a later chunk, so those tasks do not pile up. */
static void queue_host_copy(device_engine *engine, copy_chunk *chunk) {
    chunk_queue *queue = &engine->host_copies;
    chunk->next = NULL;
    pthread_mutex_lock(&engine->inbox_lock);
    *(queue->first ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    if (queue->count == 0) {
        note_progress(queue);
    }
    bool needs_task = ++queue->count > queue->pending_tasks;
    queue->pending_tasks += needs_task;
    pthread_mutex_unlock(&engine->inbox_lock);
    if (needs_task &&
        gears_submit_background(engine->runtime, &staging_code, &engine) != GEARS_OK) {
        copy_one(engine, true);
    }
}

bool gears_staging_copy(copy_chunk *chunk) {
    device_engine *engine = chunk->stream->gpu->engine;
    /* The worker of a serial run is waiting for the engine, and would never copy it. */
    if (area_bytes(&chunk->area) >= LEAST_FOR_A_WORKER && !engine->runtime->meta.is_serial) {
        queue_host_copy(engine, chunk);
        return false;
    }
    copy_rows(chunk);
    return true;
}

static CUresult send_rows_singly(const copy_chunk *chunk, const copy_area *area) {
    const cuda_driver *driver = gears_device_driver(chunk->stream->gpu);
    CUstream handle = gears_stream_end(chunk->stream);
    CUresult result = DRIVER_SUCCESS;
    for (size_t row = 0; result == DRIVER_SUCCESS && row < area->height; row++) {
        char *host = area->host + row * area->host_pitch;
        CUdeviceptr address = area->device + row * area->device_pitch;
        result = chunk->is_upload ? driver->upload(address, host, area->width, handle)
                                  : driver->download(host, address, area->width, handle);
    }
    return result;
}

static CUresult send_rectangle(const copy_chunk *chunk, const copy_area *area) {
    driver_copy_end host = {
        .memory_type = DRIVER_MEMORY_HOST, .host = area->host, .pitch = area->host_pitch};
    driver_copy_end on_device = {
        .memory_type = DRIVER_MEMORY_DEVICE, .device = area->device, .pitch = area->device_pitch};
    driver_copy_2d copy = {.from = chunk->is_upload ? host : on_device,
                           .to = chunk->is_upload ? on_device : host,
                           .width = area->width,
                           .height = area->height};
    return gears_device_driver(chunk->stream->gpu)
        ->copy_2d((const void *)&copy, gears_stream_end(chunk->stream));
}

CUresult gears_chunk_send(const copy_chunk *chunk) {
    copy_area area = chunk->area;
    if (chunk->staging) {
        area.host = chunk->staging;
        area.host_pitch = area.width;
    }
    area_coalesce(&area);
    /* The driver's pitches are ints. */
    bool is_rectangle = area.height > 1 && greater(area.host_pitch, area.device_pitch) <= INT32_MAX;
    return is_rectangle ? send_rectangle(chunk, &area) : send_rows_singly(chunk, &area);
}
