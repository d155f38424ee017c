/* Timed intervals, and the clock that converts their events to the host's time. */
#include "cuda/core/interval.h"

#include "cuda/core/event.h"
#include "task/place/planner.h"

#include <stdlib.h>

/* The driver gives milliseconds as a float, which over a second resolves 0.06 microseconds. Setting
 * the clock anew each second also keeps the GPU's time from drifting from the host's. */
enum {
    CLOCK_LIFE_NS = 1000 * NS_PER_MS
};

struct timed_interval {
    timed_interval *next;
    CUevent start;
    CUevent stop;
    device_work work;
};

static void free_interval(device *gpu, timed_interval *interval) {
    if (interval->start) {
        gears_device_driver(gpu)->event_destroy(interval->start);
    }
    if (interval->stop) {
        gears_device_driver(gpu)->event_destroy(interval->stop);
    }
    free(interval);
}

/* A lost GPU is reported by its tasks, and the planner can do without a sample. */
static void note_failure(device *gpu, int status) {
    if (status != GEARS_OK && !gpu->fault && gpu->engine->runtime->meta.times_device) {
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

timed_interval *gears_interval_begin(device_stream *stream) {
    device *gpu = stream->gpu;
    timed_interval *interval = calloc(1, sizeof *interval);
    if (!interval) {
        note_failure(gpu, no_memory_for("timing the GPU"));
        return NULL;
    }
    int status = set_clock(gpu);
    if (status == GEARS_OK) {
        status = make_event(gpu, &interval->start);
    }
    if (status == GEARS_OK) {
        status = make_event(gpu, &interval->stop);
    }
    if (status == GEARS_OK) {
        status = record_event(gpu, interval->start, gears_stream_end(stream));
    }
    if (status != GEARS_OK) {
        note_failure(gpu, status);
        free_interval(gpu, interval);
        return NULL;
    }
    return interval;
}

void gears_interval_end(timed_interval *interval, device_stream *stream, const device_work *work) {
    int status = work ? record_event(stream->gpu, interval->stop, stream->handle) : GEARS_OK;
    if (!work || status != GEARS_OK) {
        note_failure(stream->gpu, status);
        free_interval(stream->gpu, interval);
        return;
    }
    stream_batch *batch = gears_stream_batch(stream);
    interval->work = *work;
    interval->next = batch->intervals;
    batch->intervals = interval;
}

static const char *name_of(const device_stream *stream) {
    static const char *const names[] = {"stream 1", "stream 2", "stream 3",
                                        "stream 4", "uploads",  "downloads"};
    _Static_assert(sizeof names / sizeof *names == STREAM_COUNT, "each stream has a name");
    return names[stream->index];
}

static int report(device_stream *stream, timed_interval *interval) {
    device *gpu = stream->gpu;
    int64_t since_clock = 0;
    int64_t length = 0;
    int status = set_clock(gpu);
    if (status == GEARS_OK) {
        status =
            time_between(gpu, gpu->clock.event, interval->start, &since_clock, "timing the GPU");
    }
    if (status == GEARS_OK) {
        status = time_between(gpu, interval->start, interval->stop, &length, "timing the GPU");
    }
    gears_runtime *runtime = gpu->engine->runtime;
    const task_record *task = interval->work.task;
    if (status == GEARS_OK && task && (task->flags & TASK_IS_TIMED)) {
        gears_planner_note_launch(runtime_planner(runtime), task, length, interval->work.threads,
                                  gpu->info.multiprocessors);
    }
    if (status == GEARS_OK && runtime->meta.times_device) {
        interval->work.device = gpu->index;
        interval->work.stream = stream->index;
        interval->work.stream_name = name_of(stream);
        interval->work.start_ns = gpu->clock.host_ns + since_clock;
        interval->work.end_ns = interval->work.start_ns + length;
        gears_meta_device_work(runtime, &interval->work);
    }
    return status;
}

void gears_intervals_collect(device_stream *stream, stream_batch *batch) {
    timed_interval *earliest = NULL;
    while (batch->intervals) {
        timed_interval *interval = batch->intervals;
        batch->intervals = interval->next;
        interval->next = earliest;
        earliest = interval;
    }
    while (earliest) {
        timed_interval *interval = earliest;
        earliest = interval->next;
        if (!stream->gpu->fault) {
            note_failure(stream->gpu, report(stream, interval));
        }
        free_interval(stream->gpu, interval);
    }
}
