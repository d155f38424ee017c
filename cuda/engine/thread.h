/* The engine's thread: its loop (thread.c), and its polling of the streams (poll.c). */
#ifndef GEARS_CUDA_ENGINE_THREAD_H
#define GEARS_CUDA_ENGINE_THREAD_H

#include "cuda/core/engine.h"

void *gears_engine_main(void *argument);

typedef enum {
    STREAMS_IDLE, /* nothing is in flight */
    STREAMS_BUSY, /* a batch is in flight */
    STREAMS_MOVED /* a batch has just been retired */
} stream_activity;

/* Polls every stream of every open GPU, and advances its transfers. */
stream_activity gears_engine_poll(device_engine *engine);

/* Retires the batches that are over, or all after a fault. Returns whether there were any. */
bool gears_stream_poll(device_stream *stream);

#endif
