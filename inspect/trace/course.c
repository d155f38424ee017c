#include "inspect/trace/course.h"

#include "base/clock.h"
#include "base/error.h"
#include "codegear/dispatch.h"
#include "inspect/trace/picture.h"

#include <stdlib.h>

enum {
    MOST_MARKS = 64,
    SHORTEST_SLICE_NS = 2 /* so that an arrow's end can lie inside it */
};

/* While a segment runs, its start; otherwise what the thread has last waited for. */
typedef struct {
    run_mark mark;
    int64_t started_ns; /* 0 outside a segment */
} position;

static _Thread_local position here;

run_mark gears_meta_now(void) {
    run_mark now = here.mark;
    now.path_ns += here.started_ns ? gears_clock_ns() - here.started_ns : 0;
    return now;
}

void gears_course_pass(run_mark mark) {
    if (here.mark.recording != mark.recording || here.mark.path_ns < mark.path_ns) {
        here.mark = (run_mark){.recording = mark.recording, .path_ns = mark.path_ns};
    }
}

/* ---- Causes. */

static uint64_t next_slice(const context_note *note) {
    return note->number << SLICE_BITS | note->slice_count % (1 << SLICE_BITS);
}

/* Until the Context has another slice, those that follow it follow the end of its longest path. */
static void lengthen_path(context_note *note, run_mark cause) {
    if (cause.recording == note->tools->number && cause.path_ns >= note->mark.path_ns) {
        note->mark.path_ns = cause.path_ns;
        note->mark.slice = cause.slice;
    }
}

static void draw_arrow(context_note *note, run_mark cause, cause_kind kind) {
    recording *record = note->tools->recording;
    if (record->trace && cause.recording == note->tools->number && cause.slice != 0 &&
        cause.slice != note->last_cause) {
        note->last_cause = cause.slice;
        gears_trace_arrow(record, cause.slice, next_slice(note), kind);
    }
}

/* The Context's next slice follows `cause`, which may be no mark, or one of another recording. A
 * join is not drawn in the graph, where it would double each spawn. */
static void course_follow(context_note *note, run_mark cause, cause_kind kind) {
    pictures *all = note->tools->recording->pictures;
    lengthen_path(note, cause);
    draw_arrow(note, cause, kind);
    if (all && cause.recording == note->tools->number && cause.task != 0 && note->mark.task != 0 &&
        cause.task != note->mark.task && kind != CAUSE_JOIN) {
        gears_pictures_add_cause(all, cause, note->mark, kind);
    }
}

static void course_follow_all(context_note *note, const mark_set *causes, cause_kind kind) {
    for (const mark_link *link = causes->first; link; link = link->next) {
        course_follow(note, link->mark, kind);
    }
    lengthen_path(note, causes->longest);
    if (causes->count > MOST_MARKS && note->tools->recording->trace) {
        gears_trace_leave_out(note->tools->recording, causes->count - MOST_MARKS);
    }
}

void gears_marks_add(inspector *tools, mark_set *set, run_mark mark) {
    if (mark.path_ns >= set->longest.path_ns) {
        set->longest = mark;
    }
    if (++set->count > MOST_MARKS || !(tools->recording->trace || tools->recording->pictures)) {
        return;
    }
    mark_link *link = malloc(sizeof *link);
    if (!link) {
        gears_inspector_miss(tools, no_memory_for("an arrow"));
        return;
    }
    *link = (mark_link){set->first, mark};
    set->first = link;
}

void gears_meta_resumed(context_note *note, run_mark cause) {
    if (note->tools->recording) {
        course_follow(note, cause, CAUSE_RESUME);
    }
}

/* ---- Who has last used each gear. */

/* A part starts with the past of the nearest gear above it that has one. That is settled, or else
 * is being read, and the part can then only be read too. */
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
            gears_marks_add(tools, &part->readers, whole->readers.longest);
        }
        spin_give(&whole->lock);
        if (has_history) {
            return;
        }
    }
}

/* A task with no slots is a split or a replay, which only stands between those that have. */
static bool makes_history(const task_record *task, const claim *held) {
    bool is_keeper = mode_keeps_promise(held->mode);
    return task->context.slot_count > 0 && !(task->flags & TASK_DESTROYS) && !is_keeper;
}

/* Returns the gear's note, locked, or NULL if the claim has no part in its history. */
static gear_note *open_history(const task_record *task, const claim *held) {
    gear_note *note = makes_history(task, held) ? gears_gear_note(held->queue->gear) : NULL;
    if (note) {
        spin_take(&note->lock);
    }
    if (note && !note->has_history) {
        inherit(note, task_runtime(task)->inspector);
    }
    return note;
}

/* The readers followed the writer. So one that only overwrites needs no arrow from that too. */
static uint64_t take(context_note *note, gear_note *gear, unsigned mode) {
    uint64_t latest = gear->writer.task;
    if (mode_reads(mode)) {
        course_follow(note, gear->writer, CAUSE_DATA);
    } else if (gear->readers.count == 0) {
        course_follow(note, gear->writer, CAUSE_OVERWRITE);
    }
    if (mode_writes(mode)) {
        latest = greater(latest, gear->readers.longest.task);
        course_follow_all(note, &gear->readers, CAUSE_OVERWRITE);
        gears_marks_clear(&gear->readers);
        gear->writer = (run_mark){0}; /* its children follow it by their spawns */
    }
    return latest;
}

/* Follows those that used the task's gears before. Returns the latest task of those. */
static uint64_t history_take(context_note *note, task_record *task) {
    uint64_t latest = 0;
    for (const claim *held = task_claims(task); held < task_claims(task) + task->claim_count;
         held++) {
        gear_note *gear = open_history(task, held);
        if (gear) {
            latest = greater(latest, take(note, gear, held->mode));
            spin_give(&gear->lock);
        }
    }
    return latest;
}

void gears_history_give(const context_note *note, task_record *task) {
    for (const claim *held = task_claims(task); held < task_claims(task) + task->claim_count;
         held++) {
        gear_note *gear = mode_is_for_promise(held->mode) ? NULL : open_history(task, held);
        if (!gear) {
            continue;
        }
        if (!mode_writes(held->mode)) {
            gears_marks_add(note->tools, &gear->readers, note->mark);
        } else {
            gears_marks_clear(&gear->readers);
            gear->writer = note->mark;
        }
        spin_give(&gear->lock);
    }
}

void gears_meta_kept(gears_gear *promise) {
    gear_note *note =
        promise->root->runtime->inspector->recording ? gears_gear_note(promise) : NULL;
    if (note) {
        spin_take(&note->lock);
        note->writer = gears_meta_now();
        spin_give(&note->lock);
    }
}

/* ---- The beginning and the end. */

/* A loop's pieces, and the runtime's own tasks, are shown as part of the task that made them. */
static void take_identity(context_note *note, const gears_code *first, const task_record *task) {
    recording *record = note->tools->recording;
    note->mark.recording = note->tools->number;
    if (task && (!task_is_users(task) || (task->flags & TASK_IS_PIECE))) {
        bool is_ours = note->creator.recording == note->tools->number;
        note->mark.task = is_ours ? note->creator.task : 0;
        note->mark.task_name = is_ours ? note->creator.task_name : NULL;
        return;
    }
    const tally *named = gears_tally_of(record, code_name(first), WORK_SEGMENT);
    note->mark.task = named ? note->number : 0;
    note->mark.task_name = named ? named->name : NULL;
    if (named && record->pictures) {
        gears_pictures_add_task(record->pictures, note->mark, task);
    }
}

/* In the graph, a child that follows a sibling needs no line from its parent too. */
void gears_course_begin(context_note *note, const gears_code *first, task_record *task) {
    note->is_chain = !task || !(task->flags & TASK_ALWAYS);
    take_identity(note, first, task);
    uint64_t latest = task ? history_take(note, task) : 0;
    run_mark creator = note->creator;
    creator.task = latest > creator.task ? 0 : creator.task;
    course_follow(note, creator, CAUSE_SPAWN);
}

void gears_course_join(context_note *note, bool is_ending) {
    spin_take(&note->lock);
    mark_set children = note->children;
    note->children = (mark_set){0};
    spin_give(&note->lock);
    if (is_ending) {
        lengthen_path(note, children.longest);
    } else {
        course_follow_all(note, &children, CAUSE_JOIN);
    }
    gears_marks_clear(&children);
}

void gears_course_end(context_note *note, bool has_failed) {
    pictures *all = note->tools->recording->pictures;
    if (all && note->last_work && note->is_chain) {
        gears_pictures_end_chain(all, note->last_work, has_failed);
    }
    if (all && has_failed && note->mark.task == note->number) {
        gears_pictures_add_failure(all, note->mark);
    }
}

/* ---- Slices. */

static void begin_slice(context_note *note, const char *name, work_kind kind) {
    recording *record = note->tools->recording;
    tally *work = gears_tally_of(record, name, kind);
    if (work && record->pictures && note->is_chain) {
        gears_pictures_add_transition(record->pictures, note->last_work, work);
    }
    note->last_work = work;
    note->mark.slice = next_slice(note);
    note->slice_count++;
}

static void add_slice(recording *record, slice done, int64_t path_ns) {
    if (done.end_ns < done.start_ns + SHORTEST_SLICE_NS) {
        done.end_ns = done.start_ns + SHORTEST_SLICE_NS;
    }
    if (done.work && done.lane) {
        gears_recording_add(record, &done, path_ns);
    }
}

static void end_slice(context_note *note, const lane *where, int64_t start_ns, int64_t end_ns) {
    note->mark.path_ns += end_ns - start_ns;
    slice done = {note->mark.slice, start_ns, end_ns, note->last_work, where, note->mark.task};
    add_slice(note->tools->recording, done, note->mark.path_ns);
}

/* A task of the runtime's own may run within a segment. */
int gears_course_run(context_note *note, gears_context *context) {
    begin_slice(note, code_name(gears_current_code(context)), WORK_SEGMENT);
    position outer = here;
    int64_t start_ns = gears_clock_ns();
    here = (position){note->mark, start_ns};
    int step = context_run(context, 1);
    int64_t end_ns = gears_clock_ns();
    here = outer;
    end_slice(note, gears_lane_of_thread(note->tools->recording), start_ns, end_ns);
    return step;
}

void gears_meta_launch(task_record *task, const char *name) {
    context_note *note = note_of(&task->context);
    if (note && note->tools->recording) {
        begin_slice(note, name, WORK_KERNEL);
    }
}

/* The GPU's clock is known only to a few microseconds, and slices of one lane must not overlap. */
void gears_meta_device_work(gears_runtime *runtime, const device_work *work) {
    recording *record = runtime->inspector->recording;
    lane *stream = gears_lane_of_stream(record, work);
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
