#include "inspect/trace/trace.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    DEFAULT_EVENTS = 500000,
    MOST_EVENTS = 16000000 /* so that no two slices that are kept have one id */
};

_Static_assert(MOST_EVENTS < 1 << SLICE_BITS, "see above");

int gears_trace_open(size_t events, trace_ring **ring) {
    if (events > MOST_EVENTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a trace keeps at most %d events, not %zu", MOST_EVENTS,
                      events);
    }
    *ring = calloc(1, sizeof **ring);
    if (!*ring) {
        return no_memory_for("a trace");
    }
    (*ring)->room = round_up(events ? events : DEFAULT_EVENTS, CHUNK_EVENTS) / CHUNK_EVENTS;
    return GEARS_OK;
}

void gears_trace_free(trace_ring *ring) {
    while (ring && ring->oldest) {
        event_chunk *chunk = ring->oldest;
        ring->oldest = chunk->next;
        free(chunk);
    }
    free(ring);
}

/* Returns the oldest chunk if there is no room for both, or else NULL. */
static event_chunk *hand_in(trace_ring *ring, event_chunk *full) {
    event_chunk *oldest = NULL;
    full->next = NULL;
    spin_take(&ring->lock);
    *(ring->oldest ? &ring->newest->next : &ring->oldest) = full;
    ring->newest = full;
    if (ring->room > 0) {
        ring->room--;
    } else {
        oldest = ring->oldest;
        ring->oldest = oldest->next;
    }
    spin_give(&ring->lock);
    return oldest;
}

static void renew_chunk(trace_ring *ring, lane *own) {
    event_chunk *oldest = own->chunk ? hand_in(ring, own->chunk) : NULL;
    own->dropped += oldest ? oldest->count : 0;
    own->chunk = oldest ? oldest : malloc(sizeof *own->chunk);
    if (own->chunk) {
        own->chunk->count = 0;
    }
}

void gears_trace_add(trace_ring *ring, lane *own, const trace_event *event) {
    if (!own->chunk || own->chunk->count == CHUNK_EVENTS) {
        renew_chunk(ring, own);
    }
    if (own->chunk) {
        own->chunk->events[own->chunk->count++] = *event;
    } else {
        own->dropped++;
    }
}

/* Returns the calling thread's lane, locked, or NULL. */
static lane *take_open_lane(recording *record) {
    lane *own = gears_lane_of_thread(record);
    if (!own) {
        return NULL;
    }
    spin_take(&own->lock);
    if (own->is_closed) {
        spin_give(&own->lock);
        return NULL;
    }
    return own;
}

void gears_trace_arrow(recording *record, uint64_t from, uint64_t to, cause_kind kind) {
    trace_event event = {.slice.work = NULL};
    event.arrow.from = from;
    event.arrow.to = to;
    event.arrow.kind = kind;
    lane *own = take_open_lane(record);
    if (own) {
        gears_trace_add(record->trace, own, &event);
        spin_give(&own->lock);
    }
}

void gears_trace_leave_out(recording *record, size_t count) {
    lane *own = take_open_lane(record);
    if (own) {
        own->dropped += count;
        spin_give(&own->lock);
    }
}
