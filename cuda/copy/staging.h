/* Pieces of a copy, and the page-locked chunks that carry those of ordinary memory.
 *
 * The driver stages such memory itself, but on one thread, and blocks meanwhile. Here the workers
 * fill and drain several chunks at once while the bus carries others. */
#ifndef GEARS_CUDA_COPY_STAGING_H
#define GEARS_CUDA_COPY_STAGING_H

#include "cuda/core/engine.h"

enum {
    SMALL_COPY = 16 << 10 /* up to this, a copy may go on a compute stream beside its kernel */
};

/* Rows of bytes, as they lie on the host and on a GPU. */
typedef struct {
    char *host;
    CUdeviceptr device;
    size_t width;
    size_t height;
    size_t host_pitch;
    size_t device_pitch;
} copy_area;

struct copy_chunk {
    copy_chunk *next; /* in a batch, in the mail, or among the idle */
    device_transfer *transfer;
    device_stream *stream;
    copy_area area;
    bool is_upload;
    char *staging; /* NULL if the host memory is pinned; its rows have no gaps */
};

static inline size_t area_bytes(const copy_area *area) {
    return area->width * area->height;
}

/* Makes one row of rows that have no gaps on either side. */
static inline void area_coalesce(copy_area *area) {
    if (area->host_pitch == area->width && area->device_pitch == area->width) {
        area->width *= area->height;
        area->height = 1;
    }
}

/* Stores a piece that has a chunk, or NULL if all the stream's are at work. */
int gears_staging_take(device_stream *stream, copy_chunk **chunk);
void gears_staging_give(copy_chunk *chunk);

/* For the thread that closes the GPU, in its context. */
void gears_staging_free(device_stream *stream);

/* The bytes that a piece from gears_staging_take, or one with no chunk, can carry. */
size_t gears_chunk_room(const copy_chunk *chunk);

/* Sets the piece's area to at most `room` bytes of `whole`, from byte `start` on. */
void gears_chunk_cut(copy_chunk *chunk, const copy_area *whole, size_t start, size_t room);

/* Fills or drains the chunk. Returns true if that is done, or false if the piece will come by mail
 * when it is. */
bool gears_staging_copy(copy_chunk *chunk);

/* Fills or drains a chunk if no worker has come for so long. Returns whether it did. */
bool gears_staging_help(device_engine *engine, int64_t timeout_ns);

/* Puts the copy on the piece's stream. */
CUresult gears_chunk_send(const copy_chunk *chunk);

#endif
