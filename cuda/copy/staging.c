#include "cuda/copy/staging.h"

#include "base/clock.h"
#include "base/error.h"
#include "task/submit/submit.h"

#include <stdlib.h>

enum {
    LARGE_CHUNK = 2 << 20, /* the bus carries it in ten times what it costs the hub */
    MOST_FILLERS = 16,     /* workers; more would only share the same memory bandwidth */
    CHUNKS_ON_THE_BUS = 4,
    SMALL_CHUNKS = 16,
    LEAST_FOR_A_WORKER = 64 << 10 /* less takes no longer to copy than to hand over */
};

_Static_assert(MOST_FILLERS + CHUNKS_ON_THE_BUS < (int)STREAM_RESERVE,
               "a piece that a worker fills has its place on the stream");

static size_t chunk_size(const device_stream *stream) {
    return stream->index < COMPUTE_STREAMS ? SMALL_COPY : LARGE_CHUNK;
}

static size_t chunk_limit(const device_stream *stream) {
    size_t fillers = lesser(stream->gpu->engine->runtime->worker_count, MOST_FILLERS);
    return stream->index < COMPUTE_STREAMS ? SMALL_CHUNKS : fillers + CHUNKS_ON_THE_BUS;
}

static int add_chunk(device_stream *stream) {
    copy_piece *piece = calloc(1, sizeof *piece);
    if (!piece) {
        return no_memory_for("a staging chunk");
    }
    void *memory = NULL;
    int status = DEVICE_CALL(stream->gpu, allocate_pinned(&memory, chunk_size(stream), 0),
                             "pinning a staging chunk");
    if (status != GEARS_OK) {
        free(piece);
        return status;
    }
    piece->chunk = memory;
    piece->stream = stream;
    stream->staging.count++;
    gears_staging_give(piece);
    return GEARS_OK;
}

/* Pinning is slow, so chunks are made only as they are needed. One is enough to go on with. */
int gears_staging_take(device_stream *stream, copy_piece **piece) {
    staging_pool *pool = &stream->staging;
    if (!pool->idle && !pool->is_exhausted && pool->count < chunk_limit(stream)) {
        int status = add_chunk(stream);
        if (pool->count == 0) {
            return status;
        }
        pool->is_exhausted = status != GEARS_OK;
    }
    *piece = pool->idle;
    if (pool->idle) {
        pool->idle = pool->idle->next;
    }
    return GEARS_OK;
}

void gears_staging_give(copy_piece *piece) {
    staging_pool *pool = &piece->stream->staging;
    piece->next = pool->idle;
    pool->idle = piece;
}

void gears_staging_free(device_stream *stream) {
    while (stream->staging.idle) {
        copy_piece *piece = stream->staging.idle;
        stream->staging.idle = piece->next;
        stream->gpu->engine->driver.free_pinned(piece->chunk);
        free(piece);
    }
}

size_t gears_piece_room(const copy_piece *piece) {
    return piece->chunk ? chunk_size(piece->stream) : SIZE_MAX;
}

void gears_piece_cut(copy_piece *piece, const copy_area *whole, size_t start, size_t room) {
    size_t row = start / whole->width;
    size_t column = start % whole->width;
    piece->area = *whole;
    piece->area.host += row * whole->host_pitch + column;
    piece->area.device += row * whole->device_pitch + column;
    piece->area.width = lesser(whole->width - column, room);
    piece->area.height = whole->width > room ? 1 : lesser(whole->height - row, room / whole->width);
}

static void copy_rows(const copy_piece *piece) {
    const copy_area *area = &piece->area;
    for (size_t row = 0; row < area->height; row++) {
        char *in_leaf = area->host + row * area->host_pitch;
        char *in_chunk = piece->chunk + row * area->width;
        memcpy(piece->is_upload ? in_chunk : in_leaf, piece->is_upload ? in_leaf : in_chunk,
               area->width);
    }
}

static void note_progress(piece_queue *queue) {
    atomic_store_explicit(&queue->waiting_since, queue->first ? gears_clock_ns() : 0,
                          memory_order_relaxed);
}

static copy_piece *take_uncopied(device_engine *engine, bool is_chore) {
    piece_queue *queue = &engine->uncopied;
    pthread_mutex_lock(&engine->mail_lock);
    queue->chores -= is_chore;
    copy_piece *piece = queue->first;
    if (piece) {
        queue->first = piece->next;
        queue->count--;
    }
    if (is_chore || !queue->first) {
        note_progress(queue);
    }
    pthread_mutex_unlock(&engine->mail_lock);
    return piece;
}

static void post_piece(device_engine *engine, copy_piece *piece) {
    hub_mail *mail = open_mail(engine);
    piece->next = mail->pieces;
    mail->pieces = piece;
    send_mail(engine);
}

static bool copy_one(device_engine *engine, bool is_chore) {
    copy_piece *piece = take_uncopied(engine, is_chore);
    if (piece) {
        copy_rows(piece);
        post_piece(engine, piece);
    }
    return piece != NULL;
}

bool gears_staging_help(device_engine *engine, int64_t patience_ns) {
    int64_t since = atomic_load_explicit(&engine->uncopied.waiting_since, memory_order_relaxed);
    return since != 0 && gears_clock_ns() - since >= patience_ns && copy_one(engine, false);
}

static int copy_on_worker(gears_context *context, void *engine) {
    copy_one(*(device_engine **)engine, true);
    return gears_exit(context);
}

static gears_code staging_code = {LIBRARY_SEGMENT(staging_code), .name = "staging",
                                  .run = copy_on_worker, .frame_size = sizeof(device_engine *)};

/* A chore whose piece the hub has copied serves for a later one, so they do not pile up. */
static void queue_uncopied(device_engine *engine, copy_piece *piece) {
    piece_queue *queue = &engine->uncopied;
    piece->next = NULL;
    pthread_mutex_lock(&engine->mail_lock);
    *(queue->first ? &queue->last->next : &queue->first) = piece;
    queue->last = piece;
    if (queue->count == 0) {
        note_progress(queue);
    }
    bool needs_chore = ++queue->count > queue->chores;
    queue->chores += needs_chore;
    pthread_mutex_unlock(&engine->mail_lock);
    if (needs_chore &&
        gears_submit_background(engine->runtime, &staging_code, &engine) != GEARS_OK) {
        copy_one(engine, true);
    }
}

bool gears_staging_copy(copy_piece *piece) {
    device_engine *engine = piece->stream->gpu->engine;
    /* The worker of a serial run waits for us. */
    if (area_bytes(&piece->area) >= LEAST_FOR_A_WORKER && !engine->runtime->meta.is_serial) {
        queue_uncopied(engine, piece);
        return false;
    }
    copy_rows(piece);
    return true;
}

static CUresult send_rows_singly(const copy_piece *piece, const copy_area *area) {
    const cuda_driver *driver = gears_device_driver(piece->stream->gpu);
    CUstream handle = piece->stream->handle;
    CUresult result = DRIVER_SUCCESS;
    for (size_t row = 0; result == DRIVER_SUCCESS && row < area->height; row++) {
        char *host = area->host + row * area->host_pitch;
        CUdeviceptr address = area->device + row * area->device_pitch;
        result = piece->is_upload ? driver->upload(address, host, area->width, handle)
                                  : driver->download(host, address, area->width, handle);
    }
    return result;
}

static CUresult send_rectangle(const copy_piece *piece, const copy_area *area) {
    driver_copy_end host = {
        .memory_type = DRIVER_MEMORY_HOST, .host = area->host, .pitch = area->host_pitch};
    driver_copy_end on_device = {
        .memory_type = DRIVER_MEMORY_DEVICE, .device = area->device, .pitch = area->device_pitch};
    driver_copy_2d copy = {.from = piece->is_upload ? host : on_device,
                           .to = piece->is_upload ? on_device : host,
                           .width = area->width,
                           .height = area->height};
    return gears_device_driver(piece->stream->gpu)
        ->copy_2d((const void *)&copy, piece->stream->handle);
}

CUresult gears_piece_send(const copy_piece *piece) {
    copy_area area = piece->area;
    if (piece->chunk) {
        area.host = piece->chunk;
        area.host_pitch = area.width;
    }
    area_close_up(&area);
    /* The driver's pitches are ints. */
    bool is_rectangle = area.height > 1 && greater(area.host_pitch, area.device_pitch) <= INT32_MAX;
    return is_rectangle ? send_rectangle(piece, &area) : send_rows_singly(piece, &area);
}
