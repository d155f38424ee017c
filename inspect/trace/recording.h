/* What the trace, the summary and the graphs are made from.
 *
 * Each thread writes to a *lane* of its own, so that to be traced does not make the workers wait
 * for each other. A lane's lock is contended only when the process exits under running tasks: the
 * writer closes each lane, and from then on it is the writer's alone. */
#ifndef GEARS_INSPECT_TRACE_RECORDING_H
#define GEARS_INSPECT_TRACE_RECORDING_H

#include "inspect/common/inspector.h"
#include "inspect/common/output.h"
#include "inspect/common/table.h"

typedef struct trace_ring trace_ring;
typedef struct event_chunk event_chunk;
typedef struct dot_graphs dot_graphs;

typedef struct {
    output_config trace;
    output_config dot;
    size_t trace_events; /* 0 for the default */
    bool summarises;
} recording_config;

typedef enum {
    WORK_SEGMENT,
    WORK_KERNEL,
    WORK_COPY
} work_kind;

/* All the work of one kind and name. Segments that share a name are one. The name lasts as long as
 * the recording, which a descriptor need not. */
struct tally {
    const char *name;
    uint64_t key;
    work_kind kind;
    uint64_t count;
    uint64_t bytes;
    int64_t total_ns;
    int64_t longest_ns;
};

/* A thread, or a GPU's stream, whose slices are in the chunks of the thread that drives it. */
typedef struct {
    char name[48];
    unsigned number;
    size_t device; /* the GPU's number plus 1; 0 for a thread */
    uint64_t key;
    int64_t free_ns; /* when a stream's next slice may start; for that thread alone */

    spin_lock lock;
    bool is_closed;
    block_table tallies;
    event_chunk *chunk;
    int64_t last_ns; /* when its latest slice ended */
    int64_t longest_path_ns;
    int64_t idle_ns;
    int64_t idle_since; /* 0 unless it is a worker that searches or sleeps */
    int64_t woke_ns;
    uint64_t steals;
    uint64_t dropped;
} track;

struct recording {
    inspector *tools;
    int64_t opened_ns;
    _Atomic int64_t first_ns; /* about when the first slice began, or 0; relaxed */
    trace_ring *trace;        /* these two may be NULL */
    dot_graphs *graphs;
    bool summarises;
    output_file trace_file;
    output_file dot_file;

    pthread_mutex_t lock; /* of these two */
    block_table tracks;
    bool is_closed;
};

/* One run of a segment, a launch or a copy. */
typedef struct {
    uint64_t id; /* 0 if no arrow can touch it */
    int64_t start_ns;
    int64_t end_ns;
    tally *work;
    const track *track;
    uint64_t task_or_bytes;
} slice;

/* Sets the inspector's `recording`, even where it fails. */
int gears_recording_open(inspector *tools, const recording_config *config);

/* Closes the lanes, and writes what was asked for. */
int gears_recording_write(recording *record);

/* NULL is fine. */
void gears_recording_free(recording *record);

/* These return NULL once the recording is closed, or if there is no memory, which they note. */
track *gears_track_of_thread(recording *record);
track *gears_track_of_stream(recording *record, const device_work *work);
tally *gears_tally_of(recording *record, const char *name, work_kind kind);

/* The calling thread adds a slice, whose tally is of its own lane. */
void gears_recording_add(recording *record, const slice *done, int64_t path_ns);

/* In summary.c, for a closed recording. */
int gears_summary_write(recording *record, FILE *file);

/* ---- The latest events of a run, in bounded memory. Each lane fills a chunk, and trades it for
 * the oldest once there are enough. */

enum {
    CHUNK_EVENTS = 128,
    SLICE_BITS = 24 /* a slice's id is its Context's number, and its place among that one's */
};

typedef enum {
    DEPENDENCY_DATA,      /* it reads what the other wrote */
    DEPENDENCY_OVERWRITE, /* it overwrites what the other used */
    DEPENDENCY_SPAWN,
    DEPENDENCY_JOIN,
    DEPENDENCY_RESUME
} dependency_kind;

/* A slice, or else with a NULL `work` an arrow, which is drawn if both its slices are there. */
typedef union {
    slice slice;
    struct {
        uint64_t from;
        uint64_t to;
        dependency_kind kind;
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
    size_t free_chunks; /* for so many more of those */
};

/* On the calling thread's lane: adds an arrow, or counts some as dropped. */
void gears_trace_arrow(recording *record, uint64_t from, uint64_t to, dependency_kind kind);
void gears_trace_count_dropped(recording *record, size_t count);

/* In chrome.c, for a closed recording. */
int gears_trace_write(recording *record, FILE *file);

#endif
