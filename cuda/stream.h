/* Streams, and the operations in flight on them. All of this is for the device's thread.
 *
 * Completion is found by polling events. A host callback costs five times as much, and is never
 * called after a fault. */
#ifndef GEARS_CUDA_STREAM_H
#define GEARS_CUDA_STREAM_H

#include "cuda/device.h"

static inline unsigned stream_of(uint64_t number) {
    return (unsigned)(number % STREAM_COUNT);
}

/* Number 0 is no operation. After a fault, what was in flight stays unconfirmed for ever. */
static inline bool is_unconfirmed(const device *gpu, uint64_t number) {
    return number > gpu->streams[stream_of(number)].confirmed;
}

/* The stream's newest operation in flight whose number is at most `limit`, or NULL. */
device_operation *gears_stream_find(device *gpu, unsigned stream, uint64_t limit);

static inline bool stream_is_full(const device_stream *stream) {
    return stream->next - stream->oldest == STREAM_DEPTH;
}

/* Ends the work that was just put on a stream that is not full. If `status` is good, that becomes
 * an operation. Otherwise this waits until the work is over, and returns NULL with the error kept.
 */
device_operation *gears_stream_commit(device *gpu, unsigned stream, int *status);

/* Finishes the operations that are over, and returns whether there were any. */
bool gears_streams_poll(device *gpu);

bool gears_streams_are_idle(const device *gpu);

#endif
