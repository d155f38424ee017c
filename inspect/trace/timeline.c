/* Times each Context's slices, finds what they depend on, and carries the critical path along.
 * timeline.h has the design. */
#include "inspect/trace/timeline.h"

#include "base/clock.h"
#include "base/error.h"
#include "codegear/dispatch.h"
#include "inspect/trace/dot.h"
#include "task/reduce/tree.h"

#include <stdlib.h>

enum {
    MOST_POINTS = 64,
    SHORTEST_SLICE_NS = 2 /* so that an arrow's end can lie inside it */
};

/* A thread's path point: while a segment runs, the segment's start; otherwise the latest that the
 * thread has waited for. */
typedef struct {
    path_point point;
    int64_t started_ns; /* 0 outside a segment */
} position;

static _Thread_local position here;

path_point gears_meta_now(void) {
    path_point now = here.point;
    now.path_ns += here.started_ns ? gears_clock_ns() - here.started_ns : 0;
    return now;
}

void gears_timeline_thread_follows(path_point point) {
    if (here.point.recording != point.recording || here.point.path_ns < point.path_ns) {
        here.point = (path_point){.recording = point.recording, .path_ns = point.path_ns};
    }
}

/* ---- Dependencies. */

static uint64_t next_slice(const context_note *note) {
    return note->number << SLICE_BITS | note->slice_count % (1 << SLICE_BITS);
}

/* Moves the Context's path point to `source`, if that has the longer path. Until the Context has
 * another slice, whatever follows the Context follows the slice at the end of that path. */
static void lengthen_path(context_note *note, path_point source) {
    if (source.recording == note->tools->number && source.path_ns >= note->point.path_ns) {
        note->point.path_ns = source.path_ns;
        note->point.slice = source.slice;
    }
}

static void draw_arrow(context_note *note, path_point source, dependency_kind kind) {
    recording *record = note->tools->recording;
    if (record->trace && source.recording == note->tools->number && source.slice != 0 &&
        source.slice != note->last_source) {
        note->last_source = source.slice;
        gears_trace_arrow(record, source.slice, next_slice(note), kind);
    }
}

/* Makes the Context's next slice depend on `source`. A zero path point, or one from another
 * recording, is ignored. A join is not drawn in the graphs, where it would double each spawn's
 * edge. */
static void follow(context_note *note, path_point source, dependency_kind kind) {
    dot_graphs *graphs = note->tools->recording->graphs;
    lengthen_path(note, source);
    draw_arrow(note, source, kind);
    if (graphs && source.recording == note->tools->number && source.task != 0 &&
        note->point.task != 0 && source.task != note->point.task && kind != DEPENDENCY_JOIN) {
        gears_dot_add_dependency(graphs, source, note->point, kind);
    }
}

static void follow_all(context_note *note, const point_set *sources, dependency_kind kind) {
    for (const point_link *link = sources->first; link; link = link->next) {
        follow(note, link->point, kind);
    }
    lengthen_path(note, sources->longest);
    if (sources->count > MOST_POINTS && note->tools->recording->trace) {
        gears_trace_count_dropped(note->tools->recording, sources->count - MOST_POINTS);
    }
}

void gears_points_add(inspector *tools, point_set *set, path_point point) {
    if (point.path_ns >= set->longest.path_ns) {
        set->longest = point;
    }
    if (++set->count > MOST_POINTS || !(tools->recording->trace || tools->recording->graphs)) {
        return;
    }
    point_link *link = malloc(sizeof *link);
    if (!link) {
        gears_inspector_miss(tools, no_memory_for("an arrow"));
        return;
    }
    *link = (point_link){set->first, point};
    set->first = link;
}

void gears_meta_resumed(context_note *note, path_point cause) {
    if (note->tools->recording) {
        follow(note, cause, DEPENDENCY_RESUME);
    }
}

/* ---- A gear's *history*: its last writer, and its readers since. */

/* A part starts with the history of the nearest gear above it that has one. Either that history is
 * final, or the gear is being read, and then the part can only be read too. */
static void inherit(gear_note *part, inspector *tools) {
    part->has_history = true;
    for (gears_gear *gear = part->gear->whole; gear; gear = gear->whole) {
        gear_note *whole = known_gear_note(gear);
        if (!whole) {
            continue;
        }
        spin_take(&whole->lock);
        bool has_history = whole->has_history;
        part->writer = whole->writer;
        if (whole->readers.count > 0) {
            gears_points_add(tools, &part->readers, whole->readers.longest);
        }
        spin_give(&whole->lock);
        if (has_history) {
            return;
        }
    }
}

/* A task with no slots is a split or a replay, which only stands between tasks that use the
 * data. */
static bool makes_history(const task_record *task, const claim *held) {
    bool is_keeper = mode_keeps_promise(held->mode);
    return task->context.slot_count > 0 &&
           !(task->flags & (TASK_DESTROYS | TASK_ENDS_PARTITIONS)) && !is_keeper;
}

/* Returns the gear's note, locked, or NULL if the claim does not count in the gear's history. */
static gear_note *lock_history(const task_record *task, const claim *held) {
    gear_note *note = makes_history(task, held) ? gears_gear_note(held->queue->gear) : NULL;
    if (note) {
        spin_take(&note->lock);
    }
    if (note && !note->has_history) {
        inherit(note, task_runtime(task)->inspector);
    }
    return note;
}

/* Follows one gear's history, and returns the highest task number followed. The readers followed
 * the writer, so a task that only overwrites needs an arrow from the writer only if there are no
 * readers. */
static uint64_t follow_gear(context_note *note, gear_note *gear, unsigned mode) {
    GEARS_ASSERT(PEEK(gear->lock.held) && gear->has_history);
    uint64_t latest = gear->writer.task;
    if (mode_reads(mode)) {
        follow(note, gear->writer, DEPENDENCY_DATA);
    } else if (gear->readers.count == 0) {
        follow(note, gear->writer, DEPENDENCY_OVERWRITE);
    }
    if (mode_writes(mode)) {
        latest = greater(latest, gear->readers.longest.task);
        follow_all(note, &gear->readers, DEPENDENCY_OVERWRITE);
        gears_points_clear(&gear->readers);
        gear->writer = (path_point){0}; /* the task's children follow it by their spawns */
    }
    return latest;
}

/* Follows the earlier users of all the task's gears. Returns the highest task number among them. */
static uint64_t follow_gears(context_note *note, task_record *task) {
    uint64_t latest = 0;
    for (const claim *held = task_claims(task); held < task_claims(task) + task->claim_count;
         held++) {
        gear_note *gear = lock_history(task, held);
        if (gear) {
            latest = greater(latest, follow_gear(note, gear, held->mode));
            spin_give(&gear->lock);
        }
    }
    return latest;
}

/* A fold's note is made before any contribution can start. */
static void tell_folds(const context_note *note, const task_record *task) {
    TEMPORARY_EACH (own, task) {
        task_record *fold = own->place.block ? own->place.block->fold : NULL;
        context_note *later = fold && task_is_users(task) ? note_of(&fold->context) : NULL;
        if (later) {
            spin_take(&later->lock);
            gears_points_add(note->tools, &later->children, note->point);
            spin_give(&later->lock);
        }
    }
}

static void add_part_history(gear_note *whole, const gear_note *part, inspector *tools) {
    path_point other = part->writer;
    if (other.path_ns >= whole->writer.path_ns) {
        other = whole->writer;
        whole->writer = part->writer;
    }
    gears_points_add(tools, &whole->readers,
                     part->readers.longest.path_ns > other.path_ns ? part->readers.longest : other);
}

/* The parts are idle. A history has one writer, so the others count as readers. */
void gears_timeline_unsplit(task_record *task) {
    inspector *tools = task_runtime(task)->inspector;
    const claim *held = task_claims(task);
    gear_note *whole = gears_gear_note(held->queue->gear);
    if (!whole) {
        return;
    }
    spin_take(&whole->lock);
    if (!whole->has_history) {
        inherit(whole, tools);
    }
    for (const claim *part = held + 1; part < held + task->claim_count; part++) {
        const gear_note *known = known_gear_note(part->queue->gear);
        if (known && known->has_history) {
            add_part_history(whole, known, tools);
        }
    }
    spin_give(&whole->lock);
}

void gears_timeline_release(const context_note *note, task_record *task) {
    if (task->flags & TASK_HAS_TEMPORARIES) {
        tell_folds(note, task);
    }
    for (const claim *held = task_claims(task); held < task_claims(task) + task->claim_count;
         held++) {
        gear_note *gear = mode_is_for_promise(held->mode) ? NULL : lock_history(task, held);
        if (!gear) {
            continue;
        }
        if (!mode_writes(held->mode)) {
            gears_points_add(note->tools, &gear->readers, note->point);
        } else {
            gears_points_clear(&gear->readers);
            gear->writer = note->point;
        }
        spin_give(&gear->lock);
    }
}

void gears_meta_promise_kept(gears_gear *promise) {
    gear_note *note =
        promise->root->runtime->inspector->recording ? gears_gear_note(promise) : NULL;
    if (note) {
        spin_take(&note->lock);
        note->writer = gears_meta_now();
        spin_give(&note->lock);
    }
}

/* ---- The beginning and the end. */

/* A loop's pieces, and system tasks, are shown as part of the task that made them. */
static void take_identity(context_note *note, const gears_code *first, const task_record *task) {
    recording *record = note->tools->recording;
    note->point.recording = note->tools->number;
    if (task && (!task_is_users(task) || (task->flags & TASK_IS_PIECE))) {
        bool is_ours = note->creator.recording == note->tools->number;
        note->point.task = is_ours ? note->creator.task : 0;
        note->point.task_name = is_ours ? note->creator.task_name : NULL;
        return;
    }
    const tally *named = gears_tally_of(record, code_name(first), WORK_SEGMENT);
    note->point.task = named ? note->number : 0;
    note->point.task_name = named ? named->name : NULL;
    if (named && record->graphs) {
        gears_dot_add_task(record->graphs, note->point, task);
    }
}

/* In the graphs, a child that follows a sibling needs no edge from its parent too. */
void gears_timeline_begin(context_note *note, const gears_code *first, task_record *task) {
    GEARS_ASSERT(note->tools->recording && note->slice_count == 0);
    note->is_chain = !task || !(task->flags & TASK_ALWAYS);
    take_identity(note, first, task);
    uint64_t latest = task ? follow_gears(note, task) : 0;
    if (task && (task->flags & TASK_COMBINES)) {
        follow_all(note, &note->children, DEPENDENCY_DATA); /* they have all deposited */
        gears_points_clear(&note->children);
        latest = UINT64_MAX;
    }
    path_point creator = note->creator;
    creator.task = latest > creator.task ? 0 : creator.task;
    follow(note, creator, DEPENDENCY_SPAWN);
}

void gears_timeline_join(context_note *note, bool is_ending) {
    spin_take(&note->lock);
    point_set children = note->children;
    note->children = (point_set){0};
    spin_give(&note->lock);
    if (is_ending) {
        lengthen_path(note, children.longest);
    } else {
        follow_all(note, &children, DEPENDENCY_JOIN);
    }
    gears_points_clear(&children);
}

void gears_timeline_end(context_note *note, bool has_failed) {
    dot_graphs *graphs = note->tools->recording->graphs;
    if (graphs && note->last_work && note->is_chain) {
        gears_dot_end_chain(graphs, note->last_work, has_failed);
    }
    if (graphs && has_failed && note->point.task == note->number) {
        gears_dot_add_failure(graphs, note->point);
    }
}

/* ---- Slices. */

static void begin_slice(context_note *note, const char *name, work_kind kind) {
    recording *record = note->tools->recording;
    tally *work = gears_tally_of(record, name, kind);
    if (work && record->graphs && note->is_chain) {
        gears_dot_add_transition(record->graphs, note->last_work, work);
    }
    note->last_work = work;
    note->point.slice = next_slice(note);
    note->slice_count++;
}

static void add_slice(recording *record, slice done, int64_t path_ns) {
    if (done.end_ns < done.start_ns + SHORTEST_SLICE_NS) {
        done.end_ns = done.start_ns + SHORTEST_SLICE_NS;
    }
    if (done.work && done.track) {
        gears_recording_add(record, &done, path_ns);
    }
}

static void end_slice(context_note *note, const track *where, int64_t start_ns, int64_t end_ns) {
    note->point.path_ns += end_ns - start_ns;
    slice done = {note->point.slice, start_ns, end_ns, note->last_work, where, note->point.task};
    add_slice(note->tools->recording, done, note->point.path_ns);
}

/* A system task may run within another segment, so the thread's position is saved and restored. */
int gears_timeline_step(context_note *note, gears_context *context) {
    begin_slice(note, code_name(gears_current_code(context)), WORK_SEGMENT);
    position outer = here;
    int64_t start_ns = gears_clock_ns();
    here = (position){note->point, start_ns};
    int step = context_run(context, 1);
    int64_t end_ns = gears_clock_ns();
    here = outer;
    end_slice(note, gears_track_of_thread(note->tools->recording), start_ns, end_ns);
    return step;
}

void gears_meta_launch(task_record *task, const char *name) {
    context_note *note = note_of(&task->context);
    if (note && note->tools->recording) {
        begin_slice(note, name, WORK_KERNEL);
    }
}

/* The GPU's clock is known only to a few microseconds, and the slices of one track must not
 * overlap. So a slice may be moved later. */
void gears_meta_device_work(gears_runtime *runtime, const device_work *work) {
    recording *record = runtime->inspector->recording;
    track *stream = gears_track_of_stream(record, work);
    if (!stream) {
        return;
    }
    int64_t start_ns = work->start_ns > stream->free_ns ? work->start_ns : stream->free_ns;
    int64_t end_ns = start_ns + (work->end_ns - work->start_ns);
    stream->free_ns = end_ns + SHORTEST_SLICE_NS;
    if (!work->task) {
        tally *copy = gears_tally_of(record, work->is_upload ? "upload" : "download", WORK_COPY);
        add_slice(record, (slice){0, start_ns, end_ns, copy, stream, work->bytes}, 0);
    } else if (note_of(&work->task->context)) {
        end_slice(note_of(&work->task->context), stream, start_ns, end_ns);
    }
}
