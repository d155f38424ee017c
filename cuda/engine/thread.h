/* The hub's thread. */
#ifndef GEARS_CUDA_ENGINE_THREAD_H
#define GEARS_CUDA_ENGINE_THREAD_H

#include "cuda/core/hub.h"

void *gears_hub_serve(void *argument);

typedef enum {
    STREAMS_IDLE,
    STREAMS_BUSY,
    STREAMS_MOVED
} stream_news;

/* Polls every stream of every open GPU, and advances its transfers. */
stream_news gears_streams_follow(device_engine *engine);

/* Retires the batches that are over, or all after a fault. Returns whether there were any. */
bool gears_stream_poll(device_stream *stream);

#endif
