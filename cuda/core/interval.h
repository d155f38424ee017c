/* Timing launches and copies for inspect/, and launches for the planner. An *interval* is a pair of
 * events around some work on a stream. */
#ifndef GEARS_CUDA_CORE_INTERVAL_H
#define GEARS_CUDA_CORE_INTERVAL_H

#include "cuda/core/engine.h"
#include "task/meta.h"

timed_interval *gears_interval_begin(device_stream *stream);

/* Call before the work goes on the stream. Returns NULL if the work is not to be timed, or cannot
 * be. */
static inline timed_interval *interval_begin(device_stream *stream) {
    return UNLIKELY(stream->gpu->engine->runtime->meta.times_device) ? gears_interval_begin(stream)
                                                                     : NULL;
}

/* Call right after the work, so that both are in one batch. `work` says what it was, or is NULL if
 * it was not sent. */
void gears_interval_end(timed_interval *interval, device_stream *stream, const device_work *work);

/* Reports and frees the intervals of a batch that is over. Its tasks have yet to be woken. */
void gears_intervals_collect(device_stream *stream, stream_batch *batch);

/* For the thread that closes the GPU, in its context. */
void gears_device_clock_free(device *gpu);

#endif
