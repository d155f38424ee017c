/* The latest events of a run, in bounded memory. Each lane fills a chunk, and trades it for the
 * oldest once there are enough. */
#ifndef GEARS_INSPECT_TRACE_TRACE_H
#define GEARS_INSPECT_TRACE_TRACE_H

#include "inspect/trace/recording.h"

enum {
    CHUNK_EVENTS = 128,
    SLICE_BITS = 24 /* a slice's id is its Context's number, and its place among that one's */
};

typedef enum {
    CAUSE_DATA,      /* it reads what the other wrote */
    CAUSE_OVERWRITE, /* it overwrites what the other used */
    CAUSE_SPAWN,
    CAUSE_JOIN,
    CAUSE_RESUME
} cause_kind;

/* A slice, or else with a NULL `work` an arrow, which is drawn if both its slices are there. */
typedef union {
    slice slice;
    struct {
        uint64_t from;
        uint64_t to;
        cause_kind kind;
    } arrow;
} trace_event;

_Static_assert(offsetof(slice, work) >= sizeof(((trace_event *)0)->arrow), "see above");

struct event_chunk {
    event_chunk *next;
    size_t count;
    trace_event events[CHUNK_EVENTS];
};

struct trace_ring {
    spin_lock lock;
    event_chunk *oldest; /* of the full ones */
    event_chunk *newest;
    size_t room; /* for so many more of those */
};

int gears_trace_open(size_t events, trace_ring **ring);

/* NULL is fine. */
void gears_trace_free(trace_ring *ring);

/* With the lane locked. */
void gears_trace_add(trace_ring *ring, lane *own, const trace_event *event);

/* On the calling thread's lane: adds an arrow, or counts some as dropped. */
void gears_trace_arrow(recording *record, uint64_t from, uint64_t to, cause_kind kind);
void gears_trace_leave_out(recording *record, size_t count);

/* In chrome.c, for a closed recording. */
int gears_trace_write(recording *record, FILE *file);

#endif
