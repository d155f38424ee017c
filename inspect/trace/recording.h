/* The *recording*: the data from which the trace, the summary and the graphs are made.
 *
 * A *slice* is one run of a segment, a launch or a copy, and an *arrow* is a dependency between two
 * slices. Each thread records into a *track* of its own, so that tracing does not make the workers
 * wait for each other. A track's lock is contended only when the process exits while tasks run: the
 * thread that writes the results closes each track, and from then on is its only user. */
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

/* The totals of all the work of one kind and name on a track; segments that share a name share a
 * tally. `name` is a copy, since a segment's descriptor may not last as long as the recording. */
struct tally {
    const char *name;
    uint64_t key;
    work_kind kind;
    uint64_t count;
    uint64_t bytes;
    int64_t total_ns;
    int64_t longest_ns;
};

/* The row of one thread, or of one stream of a GPU. A stream's slices are stored in the chunks of
 * the thread that drives the GPU. */
typedef struct {
    char name[48];
    unsigned number;
    size_t device; /* the GPU's number plus 1; 0 for a thread */
    uint64_t key;
    int64_t free_ns; /* when a stream's next slice may start; only its driver uses it */

    spin_lock lock;
    bool is_closed;
    block_table tallies;
    event_chunk *chunk;
    int64_t last_ns; /* when its latest slice ended */
    int64_t longest_path_ns;
    int64_t idle_ns;
    int64_t idle_since; /* 0 unless the thread is a worker that searches or sleeps */
    int64_t woke_ns;
    uint64_t steals;
    uint64_t dropped;
} track;

struct recording {
    inspector *tools;
    int64_t opened_ns;
    _Atomic int64_t first_ns; /* about when the first slice began, or 0; relaxed */
    trace_ring *trace;        /* this and `graphs` are NULL unless wanted */
    dot_graphs *graphs;
    bool summarises;
    output_file trace_file;
    output_file dot_file;

    pthread_mutex_t lock; /* guards the next two */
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

/* Sets the inspector's `recording` even if it fails, so the caller must free that. */
int gears_recording_open(inspector *tools, const recording_config *config);

/* Closes the tracks, and writes the outputs that were asked for. */
int gears_recording_write(recording *record);

/* Accepts NULL. */
void gears_recording_free(recording *record);

/* Each finds or makes its result. It returns NULL once the recording is closed, or if there is no
 * memory, which it notes as a miss. */
track *gears_track_of_thread(recording *record);
track *gears_track_of_stream(recording *record, const device_work *work);
tally *gears_tally_of(recording *record, const char *name, work_kind kind);

/* Adds a slice, whose tally must be from the calling thread's track. `path_ns` is the longest chain
 * of work up to the slice's end. */
void gears_recording_add(recording *record, const slice *done, int64_t path_ns);

/* What the summary and the trace say of CUDA graphs, if a GPU was used. */
#define GRAPHS_ARE_OFF "off under the tools: each kernel was launched by itself, which is slower"

/* In summary.c. The recording must be closed. */
int gears_summary_write(recording *record, FILE *file);

/* ---- The trace: the latest events, in bounded memory. Each track fills a chunk and puts it in a
 * shared ring. Once the ring is full, the track reuses the oldest chunk. */

enum {
    CHUNK_EVENTS = 128,
    SLICE_BITS = 24 /* a slice's id is its Context's number, above a count of this many bits */
};

typedef enum {
    DEPENDENCY_DATA,      /* the later task reads what the earlier wrote */
    DEPENDENCY_OVERWRITE, /* the later task overwrites what the earlier used */
    DEPENDENCY_SPAWN,
    DEPENDENCY_JOIN,
    DEPENDENCY_RESUME
} dependency_kind;

/* A slice, or an arrow if `slice.work` is NULL. An arrow is drawn only if both its slices are still
 * in the trace. */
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
    event_chunk *oldest; /* a list of the full chunks */
    event_chunk *newest;
    size_t free_chunks; /* how many more it may hold */
};

/* On the calling thread's track: the first adds an arrow, and the second counts arrows as
 * dropped. */
void gears_trace_arrow(recording *record, uint64_t from, uint64_t to, dependency_kind kind);
void gears_trace_count_dropped(recording *record, size_t count);

/* In chrome.c. The recording must be closed. */
int gears_trace_write(recording *record, FILE *file);

#endif
