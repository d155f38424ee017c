#include "cuda/core/span.h"

#include "cuda/core/event.h"

#include <stdlib.h>

/* The driver gives milliseconds as a float, which over a second resolves 0.06 microseconds. To
 * set the clock anew also keeps the two from drifting apart. */
enum {
    CLOCK_LIFE_NS = 1000 * NS_PER_MS
};

struct device_span {
    device_span *next;
    CUevent start;
    CUevent stop;
    device_work work;
};

static void free_span(device *gpu, device_span *span) {
    if (span->start) {
        gears_device_driver(gpu)->event_destroy(span->start);
    }
    if (span->stop) {
        gears_device_driver(gpu)->event_destroy(span->stop);
    }
    free(span);
}

/* A lost GPU is reported by its tasks. */
static void note_failure(device *gpu, int status) {
    if (status != GEARS_OK && !gpu->fault) {
        gears_meta_missed(gpu->engine->runtime, status);
    }
}

/* The event is on a stream that has nothing else, so it is over just before the wait is. */
static int set_clock(device *gpu) {
    device_clock *clock = &gpu->clock;
    if (clock->host_ns != 0 && gears_clock_ns() - clock->host_ns < CLOCK_LIFE_NS) {
        return GEARS_OK;
    }
    clock->host_ns = 0;
    int status = clock->event ? GEARS_OK : make_event(gpu, &clock->event);
    if (status == GEARS_OK && !clock->stream) {
        CUstream made = NULL;
        status =
            DEVICE_CALL(gpu, stream_create(&made, DRIVER_STREAM_NON_BLOCKING), "creating a stream");
        clock->stream = status == GEARS_OK ? made : NULL;
    }
    if (status == GEARS_OK) {
        status = record_event(gpu, clock->event, clock->stream);
    }
    if (status == GEARS_OK) {
        status = DEVICE_CALL(gpu, stream_synchronize(clock->stream), "reading the GPU's clock");
    }
    clock->host_ns = status == GEARS_OK ? gears_clock_ns() : 0;
    return status;
}

void gears_device_clock_free(device *gpu) {
    if (gpu->clock.event) {
        gpu->engine->driver.event_destroy(gpu->clock.event);
    }
    if (gpu->clock.stream) {
        gpu->engine->driver.stream_destroy(gpu->clock.stream);
    }
}

device_span *gears_span_begin(device_stream *stream) {
    device *gpu = stream->gpu;
    device_span *span = calloc(1, sizeof *span);
    if (!span) {
        note_failure(gpu, no_memory_for("timing the GPU"));
        return NULL;
    }
    int status = set_clock(gpu);
    if (status == GEARS_OK) {
        status = make_event(gpu, &span->start);
    }
    if (status == GEARS_OK) {
        status = make_event(gpu, &span->stop);
    }
    if (status == GEARS_OK) {
        status = record_event(gpu, span->start, stream->handle);
    }
    if (status != GEARS_OK) {
        note_failure(gpu, status);
        free_span(gpu, span);
        return NULL;
    }
    return span;
}

void gears_span_end(device_span *span, device_stream *stream, const device_work *work) {
    int status = work ? record_event(stream->gpu, span->stop, stream->handle) : GEARS_OK;
    if (!work || status != GEARS_OK) {
        note_failure(stream->gpu, status);
        free_span(stream->gpu, span);
        return;
    }
    stream_batch *batch = gears_stream_batch(stream);
    span->work = *work;
    span->next = batch->spans;
    batch->spans = span;
}

static const char *name_of(const device_stream *stream) {
    static const char *const names[] = {"stream 1", "stream 2", "stream 3",
                                        "stream 4", "uploads",  "downloads"};
    _Static_assert(sizeof names / sizeof *names == STREAM_COUNT, "each stream has a name");
    return names[stream->index];
}

static int report(device_stream *stream, device_span *span) {
    device *gpu = stream->gpu;
    int64_t since_clock = 0;
    int64_t length = 0;
    int status = set_clock(gpu);
    if (status == GEARS_OK) {
        status = time_between(gpu, gpu->clock.event, span->start, &since_clock, "timing the GPU");
    }
    if (status == GEARS_OK) {
        status = time_between(gpu, span->start, span->stop, &length, "timing the GPU");
    }
    if (status == GEARS_OK) {
        span->work.device = gpu->index;
        span->work.stream = stream->index;
        span->work.stream_name = name_of(stream);
        span->work.start_ns = gpu->clock.host_ns + since_clock;
        span->work.end_ns = span->work.start_ns + length;
        gears_meta_device_work(gpu->engine->runtime, &span->work);
    }
    return status;
}

void gears_spans_collect(device_stream *stream, stream_batch *batch) {
    device_span *earliest = NULL;
    while (batch->spans) {
        device_span *span = batch->spans;
        batch->spans = span->next;
        span->next = earliest;
        earliest = span;
    }
    while (earliest) {
        device_span *span = earliest;
        earliest = span->next;
        if (!stream->gpu->fault) {
            note_failure(stream->gpu, report(stream, span));
        }
        free_span(stream->gpu, span);
    }
}
