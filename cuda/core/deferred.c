/* Keeping a stream's deferred kernels, and sending them: in templates if possible, and else one by
 * one. */
#include "cuda/core/deferred.h"

#include "base/clock.h"

#include <stdlib.h>

kernel_call *gears_deferred_add(device_stream *stream) {
    if (stream->deferred_count == MOST_DEFERRED) { /* a launch with accumulators has several */
        gears_deferred_send(stream);
    }
    if (!gears_templates_earn(stream->gpu)) {
        return NULL;
    }
    if (stream->deferred_count == 0) {
        if (!stream->deferred) {
            stream->deferred = malloc(MOST_DEFERRED * sizeof(kernel_call));
        }
        stream->deferred_since = gears_clock_ns();
    }
    return stream->deferred ? &stream->deferred[stream->deferred_count++] : NULL;
}

/* The driver has accepted such a launch before, so it can only be short of something that the
 * stream's work holds. If a wait does not help, the kernel's successors have been given data that
 * will never be written, and only losing the GPU fails them all. */
static SLOW_PATH void send_again(device_stream *stream, const kernel_call *call) {
    device *gpu = stream->gpu;
    CUresult result = gears_device_driver(gpu)->stream_synchronize(stream->handle);
    if (result == DRIVER_SUCCESS) {
        result = kernel_call_launch(call, stream);
    }
    if (gears_driver_is_fatal(result)) {
        gears_device_lose(gpu, result, NULL);
    } else if (result != DRIVER_SUCCESS && !gpu->fault) {
        gears_driver_check(result,
                           "GPU %zu keeps refusing a launch like one that it has accepted, and is "
                           "lost to this runtime",
                           gpu->index);
        gears_device_give_up(gpu);
    }
}

void gears_deferred_send(device_stream *stream) {
    GEARS_ASSERT(stream->is_open);
    size_t count = stream->deferred_count;
    stream->deferred_count = 0;
    size_t sent = 0;
    for (size_t length = 1; length > 0 && !stream->gpu->fault; sent += length) {
        length = gears_template_send(stream, stream->deferred + sent, count - sent);
    }
    for (; sent < count && !stream->gpu->fault; sent++) {
        if (kernel_call_launch(&stream->deferred[sent], stream) != DRIVER_SUCCESS) {
            send_again(stream, &stream->deferred[sent]);
        }
    }
}

void gears_deferred_send_all(device_engine *engine) {
    for (device *gpu = engine->devices; gpu < engine->devices + engine->device_count; gpu++) {
        for (unsigned index = 0; index < COMPUTE_STREAMS; index++) {
            if (gpu->streams[index].deferred_count > 0) {
                gears_deferred_send(&gpu->streams[index]);
            }
        }
    }
}
