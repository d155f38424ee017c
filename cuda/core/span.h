/* Timing launches and copies for inspect/, by events on their streams. */
#ifndef GEARS_CUDA_CORE_SPAN_H
#define GEARS_CUDA_CORE_SPAN_H

#include "cuda/core/hub.h"
#include "task/meta.h"

device_span *gears_span_begin(device_stream *stream);

/* Before the work goes on the stream. Returns NULL if it is not to be timed, or cannot be. */
static inline device_span *span_begin(device_stream *stream) {
    return UNLIKELY(stream->gpu->engine->runtime->meta.times_device) ? gears_span_begin(stream)
                                                                     : NULL;
}

/* After it, and so in the same batch. `work` says what it was, or is NULL if it was not sent. */
void gears_span_end(device_span *span, device_stream *stream, const device_work *work);

/* Reports and frees the spans of a batch that is over. Its tasks have yet to be woken. */
void gears_spans_collect(device_stream *stream, stream_batch *batch);

/* For the thread that closes the GPU, in its context. */
void gears_device_clock_free(device *gpu);

#endif
