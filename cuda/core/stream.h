/* Streams, and the batches of work in flight on them.
 *
 * A *batch* is launches and copies that end in one event. It is *open* until it is *sealed* by
 * recording the event, and *in flight* until the engine finds it over and *retires* it. It is
 * *confirmed* if it is known to have succeeded. An event costs a quarter of a launch, so small
 * launches in a row share a batch.
 *
 * Completion is found by polling events. A host callback costs five times as much, and is never
 * called after a fault. */
#ifndef GEARS_CUDA_CORE_STREAM_H
#define GEARS_CUDA_CORE_STREAM_H

#include "base/assert.h"
#include "base/hash_table.h"
#include "cuda/core/driver.h"
#include "task/device.h"

typedef struct device device;
typedef struct device_transfer device_transfer;
typedef struct copy_chunk copy_chunk;
typedef struct graph_template graph_template;
typedef struct kernel_call kernel_call;
typedef struct library_state library_state;
typedef struct timed_interval timed_interval;

enum {
    COMPUTE_STREAMS = 4,
    UPLOAD_STREAM = COMPUTE_STREAMS, /* the two copy streams wait for no other stream */
    DOWNLOAD_STREAM,
    STREAM_COUNT,
    STREAM_DEPTH = 128, /* batches in flight */
    STREAM_HEADROOM = 32,
    STREAM_LAUNCHES = 256 /* with many more in flight, a launch would block in the driver */
};

/* Batch ids rise across all streams in the order that batches are opened, and an id modulo
 * STREAM_COUNT is the index of its stream. 0 is no batch. */
typedef struct {
    uint64_t id;
    CUevent event;
    bool is_over;  /* it was waited for, and the event is not to be trusted */
    bool is_small; /* its launches are */
    unsigned launch_count;
    const outer_scope *scope; /* of its launches */
    task_list waiters;
    copy_chunk *chunks;
    timed_interval *intervals; /* latest first */
} stream_batch;

/* A stream's staging chunks: see copy/staging.h. */
typedef struct {
    copy_chunk *idle;
    size_t count;
    bool is_exhausted; /* the driver would not lock another */
} staging_pool;

typedef struct {
    device *gpu;
    CUstream handle;
    unsigned index;
    uint64_t confirmed; /* the id of the last confirmed batch */
    uint64_t last_loop; /* that of the last batch with a loop on the device, or 0 */
    size_t oldest;      /* batches `oldest` to `next` - 1, modulo STREAM_DEPTH, are sealed */
    size_t next;
    bool is_open;   /* whether batch `next` is open */
    bool has_grown; /* since the engine last polled it */
    unsigned launch_count;
    uint64_t followed[STREAM_COUNT]; /* the last batch of each stream that it has waited for */
    kernel_call *deferred;           /* of the open batch: see deferred.h */
    size_t deferred_count;
    int64_t deferred_since;
    graph_template *templates;
    task_list backlog;               /* launches that found it full */
    device_transfer *first_transfer; /* the queue of those not yet all cut into chunks */
    device_transfer *last_transfer;
    staging_pool staging;
    library_state *libraries; /* newest first, which is the order of closing */
    hash_table libraries_by_address;
    stream_batch batches[STREAM_DEPTH];
} device_stream;

static inline unsigned stream_of(uint64_t batch_id) {
    return (unsigned)(batch_id % STREAM_COUNT);
}

static inline void raise_batch_id(uint64_t *batch_id, uint64_t least) {
    *batch_id = *batch_id > least ? *batch_id : least;
}

static inline stream_batch *batch_at(device_stream *stream, size_t position) {
    return &stream->batches[position % STREAM_DEPTH];
}

/* The newest batch in flight, or NULL. */
static inline stream_batch *newest_batch(device_stream *stream) {
    size_t end = stream->next + stream->is_open;
    return end > stream->oldest ? batch_at(stream, end - 1) : NULL;
}

/* A stream counts as full STREAM_HEADROOM batches early, which leaves room for the chunks that
 * workers are still filling. Deferred kernels do not count, or they would never be more than have
 * just retired. */
static inline bool stream_is_full(const device_stream *stream) {
    return stream->next - stream->oldest >= STREAM_DEPTH - STREAM_HEADROOM ||
           stream->launch_count >= STREAM_LAUNCHES + stream->deferred_count;
}

/* A loop on the device may keep its stream for any time. */
static inline bool stream_runs_loop(const device_stream *stream) {
    return stream->last_loop > stream->confirmed;
}

/* For the thread that opens or closes the GPU, in its context. */
int gears_stream_create(device *gpu, unsigned index);
void gears_stream_destroy(device_stream *stream);

/* The handle, for putting work behind all that the stream has been given. It sends the deferred
 * kernels. */
CUstream gears_stream_end(device_stream *stream);

/* The open batch, to which what was just put on the stream belongs. It opens one if need be. */
stream_batch *gears_stream_batch(device_stream *stream);

/* Ends the open batch, if there is one. */
void gears_stream_seal(device_stream *stream);

/* The newest batch in flight whose id is at most `limit`, or NULL. */
stream_batch *gears_stream_find(device_stream *stream, uint64_t limit);

/* Seals a batch of the stream if it is the open one. */
void gears_stream_seal_batch(device_stream *stream, const stream_batch *batch);

/* Makes later work on a compute stream wait for the batches of `other` up to the id `limit`. */
int gears_stream_follow(device_stream *stream, device_stream *other, uint64_t limit);

/* Blocks until the stream's work is over, and confirms it; or loses the GPU and blames `task`. */
void gears_stream_drain(device_stream *stream, const task_record *task);

#endif
