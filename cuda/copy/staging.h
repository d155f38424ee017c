/* A *chunk* is the part of a transfer that is sent to the driver at one time. A *staging chunk* has
 * page-locked memory of its own, through which ordinary host memory is copied.
 *
 * The driver can stage such memory itself, but on one thread, and blocks meanwhile. Here the
 * workers fill and drain several chunks at once while the bus carries others. */
#ifndef GEARS_CUDA_COPY_STAGING_H
#define GEARS_CUDA_COPY_STAGING_H

#include "cuda/core/engine.h"

enum {
    SMALL_COPY = 16 << 10 /* bytes; a copy up to this size may go on a compute stream */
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
    copy_chunk *next; /* in a batch, the inbox, the host copies or the idle pool */
    device_transfer *transfer;
    device_stream *stream;
    copy_area area;
    bool is_upload;
    char *staging; /* with no gaps between rows; NULL if the leaf's memory is pinned */
};

static inline size_t area_bytes(const copy_area *area) {
    return area->width * area->height;
}

/* Turns an area into one row if its rows have no gaps on the host or on the GPU. */
static inline void area_coalesce(copy_area *area) {
    if (area->host_pitch == area->width && area->device_pitch == area->width) {
        area->width *= area->height;
        area->height = 1;
    }
}

/* Stores an idle staging chunk, or NULL if all the stream's are in use. */
int gears_staging_take(device_stream *stream, copy_chunk **chunk);
void gears_staging_give(copy_chunk *chunk);

/* For the thread that closes the GPU, in its context. */
void gears_staging_free(device_stream *stream);

/* The bytes that a chunk can carry. Only a staging chunk has a limit. */
size_t gears_chunk_room(const copy_chunk *chunk);

/* Sets the chunk's area to at most `room` bytes of `whole`, from byte `start` on. */
void gears_chunk_cut(copy_chunk *chunk, const copy_area *whole, size_t start, size_t room);

/* Fills or drains a staging chunk. Returns true if that is done, or false if the chunk will arrive
 * in the inbox when it is. */
bool gears_staging_copy(copy_chunk *chunk);

/* Fills or drains a queued chunk if no worker has taken any for `timeout_ns`. Returns whether it
 * did. */
bool gears_staging_help(device_engine *engine, int64_t timeout_ns);

/* Puts the copy on the chunk's stream. */
CUresult gears_chunk_send(const copy_chunk *chunk);

#endif
