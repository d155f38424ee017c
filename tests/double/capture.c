/* Stream capture. Work on a capturing stream becomes a node of the capture's graph, and another
 * stream joins the capture by waiting for one of its events. */
#include "double/inside.h"

enum {
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901,
    CAPTURE_UNJOINED = 904,
    CAPTURE_ISOLATION = 905
};

static _Thread_local CUstreamCaptureMode thread_mode;
static long strict_captures; /* which forbid some calls to the other threads */

void require_capture_is_safe(void) {
    require(strict_captures == 0 || thread_mode == DRIVER_CAPTURE_RELAXED,
            "a thread breaks the host program's capture");
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    CUstreamCaptureMode earlier = thread_mode;
    thread_mode = *mode;
    *mode = earlier;
    return refusal;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    BEGIN_CALL(NEEDS_CONTEXT);
    require(stream && !stream->place.origin, "a capture begins on a stream that cannot have one");
    stream->place = (capture_place){.origin = stream};
    stream->capture = (stream_capture){make_graph(), .is_strict = mode != DRIVER_CAPTURE_RELAXED};
    strict_captures += stream->capture.is_strict;
    return DRIVER_SUCCESS;
}

CUresult capture_work(CUstream stream, const stream_work *work) {
    capture_place *place = &stream->place;
    if (place->origin->capture.is_invalid) {
        return CAPTURE_INVALIDATED;
    }
    add_node(place->origin->capture.graph, work, place->depth++);
    place->seen[stream_number(stream)]++;
    return DRIVER_SUCCESS;
}

CUresult break_capture(CUstream stream) {
    stream->place.origin->capture.is_invalid = true;
    return CAPTURE_UNSUPPORTED;
}

CUresult capture_wait(CUstream stream, const capture_place *awaited) {
    capture_place *place = &stream->place;
    if (!awaited->origin) {
        break_capture(stream);
        return CAPTURE_ISOLATION;
    }
    require(awaited->origin->capture.graph,
            "a stream waits for an event of a capture that is over");
    if (!place->origin) {
        *place = *awaited;
    }
    require(place->origin == awaited->origin, "two captures are merged");
    place->depth = place->depth > awaited->depth ? place->depth : awaited->depth;
    for (size_t index = 0; index < MAX_STREAMS; index++) {
        uint16_t seen = awaited->seen[index];
        place->seen[index] = place->seen[index] > seen ? place->seen[index] : seen;
    }
    return DRIVER_SUCCESS;
}

/* Returns whether the origin had waited for all their work. */
static bool dismiss_streams(CUstream origin) {
    bool are_joined = true;
    for (size_t index = 0; index < MAX_STREAMS; index++) {
        capture_place *place = &stream_at(index)->place;
        if (place->origin == origin) {
            are_joined &= place->seen[index] == origin->place.seen[index];
            place->origin = NULL;
        }
    }
    return are_joined;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    require(stream->place.origin == stream, "a capture ends on a stream that did not begin it");
    stream_capture ended = stream->capture;
    stream->capture.graph = NULL;
    strict_captures -= ended.is_strict;
    CUresult result = dismiss_streams(stream) ? refusal : CAPTURE_UNJOINED;
    result = ended.is_invalid ? CAPTURE_INVALIDATED : result;
    *graph = result == DRIVER_SUCCESS ? ended.graph : NULL;
    if (!*graph) {
        destroy_graph(ended.graph);
    }
    return result;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    BEGIN_CALL(NEEDS_CONTEXT);
    *status = stream && stream->place.origin;
    return DRIVER_SUCCESS;
}
