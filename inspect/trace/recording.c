/* Stores what a recording gathers: the trace's events, the tracks and their tallies. At the end it
 * closes the tracks and calls the writers. */
#include "inspect/trace/recording.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "inspect/trace/dot.h"
#include "task/worker.h"

#include <stdlib.h>

/* ---- The trace's ring. */

enum {
    DEFAULT_EVENTS = 500000,
    MOST_EVENTS = 16000000 /* so that no two slices in the ring have the same id */
};

_Static_assert(MOST_EVENTS < 1 << SLICE_BITS, "see above");

static int trace_open(size_t events, trace_ring **ring) {
    if (events > MOST_EVENTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a trace keeps at most %d events, not %zu", MOST_EVENTS,
                      events);
    }
    *ring = calloc(1, sizeof **ring);
    if (!*ring) {
        return no_memory_for("a trace");
    }
    (*ring)->free_chunks = round_up(events ? events : DEFAULT_EVENTS, CHUNK_EVENTS) / CHUNK_EVENTS;
    return GEARS_OK;
}

/* Accepts NULL. */
static void trace_free(trace_ring *ring) {
    while (ring && ring->oldest) {
        event_chunk *chunk = ring->oldest;
        ring->oldest = chunk->next;
        free(chunk);
    }
    free(ring);
}

/* If the ring is then over its size, removes and returns the oldest chunk. Otherwise returns
 * NULL. */
static event_chunk *push_full_chunk(trace_ring *ring, event_chunk *full) {
    event_chunk *oldest = NULL;
    full->next = NULL;
    spin_take(&ring->lock);
    *(ring->oldest ? &ring->newest->next : &ring->oldest) = full;
    ring->newest = full;
    if (ring->free_chunks > 0) {
        ring->free_chunks--;
    } else {
        oldest = ring->oldest;
        ring->oldest = oldest->next;
    }
    spin_give(&ring->lock);
    return oldest;
}

static void renew_chunk(trace_ring *ring, track *own) {
    event_chunk *oldest = own->chunk ? push_full_chunk(ring, own->chunk) : NULL;
    own->dropped += oldest ? oldest->count : 0;
    own->chunk = oldest ? oldest : malloc(sizeof *own->chunk);
    if (own->chunk) {
        own->chunk->count = 0;
    }
}

/* The caller holds the track's lock. */
static void trace_add(trace_ring *ring, track *own, const trace_event *event) {
    GEARS_ASSERT(PEEK(own->lock.held) && !own->is_closed);
    if (!own->chunk || own->chunk->count == CHUNK_EVENTS) {
        renew_chunk(ring, own);
    }
    if (own->chunk) {
        own->chunk->events[own->chunk->count++] = *event;
    } else {
        own->dropped++;
    }
}

/* ---- Opening. */

/* A track's key is a worker's index, FIRST_STREAM_KEY plus a stream's index, or a pthread_t, which
 * is an address and so is larger than both. */
enum {
    FIRST_STREAM_KEY = GEARS_MAX_WORKERS,
    KEYS_PER_DEVICE = 16
};

static _Thread_local struct {
    uint64_t inspector;
    track *track;
} cached;

static atomic_uint trace_users;
static atomic_uint dot_users;

static int open_trace(recording *record, const recording_config *config) {
    int status = trace_open(config->trace_events, &record->trace);
    return status == GEARS_OK ? gears_output_open(&record->trace_file, config->trace, &trace_users)
                              : status;
}

static int open_dot(recording *record, const recording_config *config) {
    int status = gears_dot_open(record->tools, &record->graphs);
    return status == GEARS_OK ? gears_output_open(&record->dot_file, config->dot, &dot_users)
                              : status;
}

int gears_recording_open(inspector *tools, const recording_config *config) {
    recording *record = calloc(1, sizeof *record);
    if (!record) {
        return no_memory_for("a recording");
    }
    tools->recording = record;
    record->tools = tools;
    record->opened_ns = gears_clock_ns();
    record->summarises = config->summarises;
    pthread_mutex_init(&record->lock, NULL);
    int status = config->trace.path ? open_trace(record, config) : GEARS_OK;
    if (status == GEARS_OK && config->dot.path) {
        status = open_dot(record, config);
    }
    if (status == GEARS_OK && gears_output_is_same_file(&record->trace_file, &record->dot_file)) {
        return REFUSE(GEARS_ERROR_INVALID, "the trace and the graphs would both be '%s'",
                      record->dot_file.path);
    }
    return status;
}

/* ---- Tracks. */

static track *add_track(recording *record, const track *initial) {
    track *added = gears_blocks_add(&record->tracks, initial->key, sizeof *added, "");
    if (!added) {
        gears_inspector_miss(record->tools, no_memory_for("a lane"));
        return NULL;
    }
    *added = *initial;
    added->number = (unsigned)gears_blocks_count(&record->tracks);
    return added;
}

static track *find_track(recording *record, const track *initial) {
    pthread_mutex_lock(&record->lock);
    track *found = record->is_closed ? NULL : gears_blocks_find(&record->tracks, initial->key);
    if (!found && !record->is_closed) {
        found = add_track(record, initial);
    }
    pthread_mutex_unlock(&record->lock);
    return found;
}

track *gears_track_of_thread(recording *record) {
    if (cached.inspector == record->tools->number && cached.track) {
        return cached.track;
    }
    track initial = {.key = (uintptr_t)pthread_self()};
    const worker *self = gears_this_worker;
    if (self && self->runtime == record->tools->runtime && !self->has_no_deque) {
        initial.key = (uint64_t)(self - self->runtime->workers);
        snprintf(initial.name, sizeof initial.name, "worker %u", (unsigned)initial.key + 1);
    } else {
        pthread_getname_np(pthread_self(), initial.name, sizeof initial.name);
    }
    cached.inspector = record->tools->number;
    cached.track = find_track(record, &initial);
    return cached.track;
}

track *gears_track_of_stream(recording *record, const device_work *work) {
    track initial = {.key = FIRST_STREAM_KEY + work->device * KEYS_PER_DEVICE + work->stream,
                     .device = work->device + 1};
    snprintf(initial.name, sizeof initial.name, "%s", work->stream_name);
    return find_track(record, &initial);
}

static tally *add_tally(recording *record, track *own, tally initial) {
    tally *added = gears_blocks_add(&own->tallies, initial.key, sizeof *added, initial.name);
    if (!added) {
        gears_inspector_miss(record->tools, no_memory_for("a segment's tally"));
        return NULL;
    }
    *added = initial;
    added->name = (const char *)(added + 1);
    return added;
}

tally *gears_tally_of(recording *record, const char *name, work_kind kind) {
    track *own = gears_track_of_thread(record);
    if (!own) {
        return NULL;
    }
    uint64_t key = hash_text(name) + kind;
    spin_take(&own->lock);
    tally *found = own->is_closed ? NULL : gears_blocks_find(&own->tallies, key);
    if (!found && !own->is_closed) {
        found = add_tally(record, own, (tally){.name = name, .key = key, .kind = kind});
    }
    spin_give(&own->lock);
    return found;
}

static void raise_to(int64_t *value, int64_t least) {
    *value = *value > least ? *value : least;
}

static void note_first(recording *record, int64_t start_ns) {
    int64_t first = atomic_load_explicit(&record->first_ns, memory_order_relaxed);
    while ((first == 0 || start_ns < first) &&
           !atomic_compare_exchange_weak(&record->first_ns, &first, start_ns)) {
    }
}

void gears_recording_add(recording *record, const slice *done, int64_t path_ns) {
    track *own = gears_track_of_thread(record);
    if (!own) {
        return;
    }
    note_first(record, done->start_ns);
    spin_take(&own->lock);
    if (!own->is_closed) {
        tally *work = done->work;
        GEARS_ASSERT(gears_blocks_find(&own->tallies, work->key) == work);
        work->count++;
        work->bytes += work->kind == WORK_COPY ? done->task_or_bytes : 0;
        work->total_ns += done->end_ns - done->start_ns;
        raise_to(&work->longest_ns, done->end_ns - done->start_ns);
        raise_to(&own->last_ns, done->end_ns);
        raise_to(&own->longest_path_ns, path_ns);
        if (record->trace) {
            trace_add(record->trace, own, &(trace_event){.slice = *done});
        }
    }
    spin_give(&own->lock);
}

/* Returns the calling thread's track, locked, or NULL if there is none or it is closed. */
static track *lock_open_track(recording *record) {
    track *own = gears_track_of_thread(record);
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

void gears_trace_arrow(recording *record, uint64_t from, uint64_t to, dependency_kind kind) {
    trace_event event = {.slice.work = NULL};
    event.arrow.from = from;
    event.arrow.to = to;
    event.arrow.kind = kind;
    track *own = lock_open_track(record);
    if (own) {
        trace_add(record->trace, own, &event);
        spin_give(&own->lock);
    }
}

void gears_trace_count_dropped(recording *record, size_t count) {
    track *own = lock_open_track(record);
    if (own) {
        own->dropped += count;
        spin_give(&own->lock);
    }
}

/* Idle time before the first slice belongs to the program's start, and is not counted. */
void gears_meta_idle(worker *self, bool is_idle) {
    recording *record = self->runtime->inspector->recording;
    track *own = record ? gears_track_of_thread(record) : NULL;
    if (!own || is_idle == (own->idle_since != 0)) {
        return;
    }
    int64_t now = gears_clock_ns();
    if (!is_idle) {
        note_first(record, now);
    }
    int64_t since = atomic_load_explicit(&record->first_ns, memory_order_relaxed);
    raise_to(&since, own->idle_since);
    spin_take(&own->lock);
    if (!own->is_closed) {
        own->idle_ns += is_idle || since > now ? 0 : now - since;
        own->idle_since = is_idle ? now : 0;
        own->woke_ns = is_idle ? own->woke_ns : now;
        own->steals = self->steals;
    }
    spin_give(&own->lock);
}

/* ---- Writing and freeing. */

static void close_track(void *block, void *user) {
    (void)user;
    track *closed = block;
    spin_take(&closed->lock);
    closed->is_closed = true;
    spin_give(&closed->lock);
}

static int write_file(recording *record, output_file *output, int (*write)(recording *, FILE *)) {
    int status = gears_output_begin(output);
    if (status == GEARS_OK) {
        status = write(record, output->file);
    }
    return status == GEARS_OK ? gears_output_finish(output) : status;
}

/* Each output is written even if another has failed. The last error is returned. */
int gears_recording_write(recording *record) {
    pthread_mutex_lock(&record->lock);
    record->is_closed = true;
    pthread_mutex_unlock(&record->lock);
    gears_blocks_visit(&record->tracks, close_track, NULL);
    int status = record->summarises ? gears_summary_write(record, stderr) : GEARS_OK;
    if (record->graphs) {
        int written = write_file(record, &record->dot_file, gears_dot_write);
        status = written == GEARS_OK ? status : written;
    }
    if (record->trace) {
        int written = write_file(record, &record->trace_file, gears_trace_write);
        status = written == GEARS_OK ? status : written;
    }
    return status;
}

static void clear_track(void *block, void *user) {
    (void)user;
    track *cleared = block;
    gears_blocks_clear(&cleared->tallies);
    free(cleared->chunk);
}

void gears_recording_free(recording *record) {
    if (!record) {
        return;
    }
    gears_blocks_visit(&record->tracks, clear_track, NULL);
    gears_blocks_clear(&record->tracks);
    trace_free(record->trace);
    gears_dot_free(record->graphs);
    gears_output_close(&record->trace_file);
    gears_output_close(&record->dot_file);
    pthread_mutex_destroy(&record->lock);
    free(record);
}
