/* Streams and events. Work runs only when some call lets it, and then on a stream picked by chance.
 */
#include "double/inside.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_EVENTS = 8192
};

struct CUevent_st {
    CUcontext context;
    bool has_timing;
    CUstream stream; /* where it was last recorded, and after how much work */
    uint64_t count;
    int64_t time_ns;
    capture_place place;
};

static struct CUstream_st streams[MAX_STREAMS];
static struct CUevent_st events[MAX_EVENTS];
static size_t stream_count = DOUBLE_DEVICES; /* those beyond have never been used */
static uint64_t chance;
static bool streams_are_held;

CUstream stream_at(size_t number) {
    return &streams[number];
}

size_t stream_number(CUstream stream) {
    return (size_t)(stream - streams);
}

void double_seed(uint64_t seed) {
    lock_double();
    chance = seed;
    unlock_double();
}

void double_hold(bool is_held) {
    lock_double();
    streams_are_held = is_held;
    unlock_double();
}

uint64_t chance_below(uint64_t bound) {
    chance = chance * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (chance >> 32) * bound >> 32;
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool can_finish(CUstream stream) {
    stream_work *work = stream->first;
    if (!work || stream->context->fault) {
        return work != NULL;
    }
    if (work->awaited && work->awaited->done < work->awaited_count) {
        return false;
    }
    if (work->duration_ns > 0 && work->ends_ns == 0) {
        work->ends_ns = now_ns() + work->duration_ns;
    }
    return work->duration_ns == 0 || now_ns() >= work->ends_ns;
}

/* Returns false if no stream can move. */
static bool take_step(void) {
    CUstream able[MAX_STREAMS];
    size_t count = 0;
    for (CUstream stream = streams; stream < streams + stream_count; stream++) {
        if (can_finish(stream)) {
            able[count++] = stream;
        }
    }
    if (count == 0) {
        return false;
    }
    CUstream stream = able[chance_below(count)];
    stream_work *work = stream->first;
    if (work->loop && run_round(work->loop, stream->context)) {
        work->ends_ns = 0;
        return true;
    }
    stream->first = work->next;
    if (work->run && !stream->context->fault) {
        work->run(work);
    }
    stream->done++;
    free(work);
    return true;
}

static void let_streams_move(uint64_t steps) {
    while (!streams_are_held && steps > 0 && take_step()) {
        steps--;
    }
}

static void drain(CUstream stream) {
    while (stream->first) {
        if (!take_step()) {
            unlock_double();
            usleep(100);
            lock_double();
        }
    }
}

void drain_context(CUcontext context) {
    for (CUstream stream = streams; context && stream < streams + MAX_STREAMS; stream++) {
        if (stream->context == context) {
            drain(stream);
        }
    }
}

bool streams_have_kernel_of(CUmodule module) {
    for (CUstream stream = streams; stream < streams + MAX_STREAMS; stream++) {
        for (const stream_work *work = stream->first; work; work = work->next) {
            if (work->module == module || (work->loop && loop_has_kernel_of(work->loop, module))) {
                return true;
            }
        }
    }
    return false;
}

/* The first streams are the GPUs' legacy ones. */
static CUstream or_legacy(CUstream stream) {
    if (stream) {
        return stream;
    }
    require(current_context(), "the legacy stream was used with no context");
    stream = &streams[current_context()->gpu];
    stream->context = current_context();
    return stream;
}

CUresult enqueue(CUstream stream, const stream_work *work) {
    stream = or_legacy(stream);
    require(stream->context, "work went to a stream that is gone");
    if (stream->context != current_context()) {
        return INVALID_CONTEXT;
    }
    if (stream->place.origin) {
        return capture_work(stream, work);
    }
    stream_work *added = malloc(sizeof *added);
    require(added, "the test needs more memory than there is");
    *added = *work;
    added->context = stream->context;
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    stream->begun++;
    let_streams_move(chance_below(8) == 0);
    return DRIVER_SUCCESS;
}

stream_work wait_for_stream(CUstream stream) {
    stream = or_legacy(stream);
    return (stream_work){.awaited = stream, .awaited_count = stream->begun};
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    require(flags == DRIVER_STREAM_NON_BLOCKING, "a stream would wait for the host program's");
    CUstream unused = streams + DOUBLE_DEVICES;
    while (unused->context) {
        require(++unused < streams + MAX_STREAMS, "there are too many streams");
    }
    stream_count += unused == streams + stream_count;
    unused->context = current_context();
    unused->context->objects++;
    *stream = unused;
    return DRIVER_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    require(!stream->place.origin, "a stream is destroyed while it is being captured");
    drain(stream);
    stream->context->objects--;
    stream->context = NULL;
    return refusal;
}

CUresult cuStreamSynchronize(CUstream stream) {
    BEGIN_CALL(NEEDS_NOTHING);
    stream = or_legacy(stream);
    if (stream->place.origin) {
        return break_capture(stream);
    }
    drain(stream);
    settle_allocations(stream);
    return stream->context->fault;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    require(flags == 0 && event->context && event->stream, "a stream waits for no recorded event");
    if (event->place.origin || or_legacy(stream)->place.origin) {
        return capture_wait(or_legacy(stream), &event->place);
    }
    return enqueue(stream, &(stream_work){.awaited = event->stream, .awaited_count = event->count});
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    CUevent unused = events;
    while (unused->context) {
        require(++unused < events + MAX_EVENTS, "there are too many events");
    }
    *unused = (struct CUevent_st){.context = current_context(),
                                  .has_timing = !(flags & DRIVER_EVENT_DISABLE_TIMING)};
    unused->context->objects++;
    *event = unused;
    return DRIVER_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    event->context->objects--;
    event->context = NULL;
    return refusal;
}

static void stamp(const stream_work *work) {
    work->event->time_ns = now_ns();
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    BEGIN_CALL(NEEDS_CONTEXT);
    if (event->context != current_context()) {
        return INVALID_HANDLE;
    }
    stream = or_legacy(stream);
    event->place = stream->place;
    CUresult result = stream->place.origin
                          ? DRIVER_SUCCESS
                          : enqueue(stream, &(stream_work){.run = stamp, .event = event});
    event->stream = stream;
    event->count = stream->begun;
    return result;
}

static CUresult state_of(CUevent event) {
    require(event->context && event->stream, "an event was read that was never recorded");
    require(!event->place.origin, "an event of a capture was read");
    if (event->context->fault) {
        return event->context->fault;
    }
    return event->stream->done >= event->count ? DRIVER_SUCCESS : DRIVER_NOT_READY;
}

CUresult cuEventQuery(CUevent event) {
    BEGIN_CALL(NEEDS_NOTHING);
    require_capture_is_safe();
    let_streams_move(chance_below(4));
    return state_of(event);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent stop) {
    BEGIN_CALL(NEEDS_NOTHING);
    require(start->has_timing && stop->has_timing, "an event without timing was timed");
    CUresult result = state_of(start) == DRIVER_SUCCESS ? state_of(stop) : state_of(start);
    if (result == DRIVER_SUCCESS) {
        *milliseconds = (float)(stop->time_ns - start->time_ns) / 1e6F;
    }
    return result;
}
