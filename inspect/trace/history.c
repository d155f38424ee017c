/* Who has last used each gear. */
#include "inspect/trace/course.h"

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
        gears_course_follow(note, gear->writer, CAUSE_DATA);
    } else if (gear->readers.count == 0) {
        gears_course_follow(note, gear->writer, CAUSE_OVERWRITE);
    }
    if (mode_writes(mode)) {
        latest = greater(latest, gear->readers.longest.task);
        gears_course_follow_all(note, &gear->readers, CAUSE_OVERWRITE);
        gears_marks_clear(&gear->readers);
        gear->writer = (run_mark){0}; /* its children follow it by their spawns */
    }
    return latest;
}

uint64_t gears_history_take(context_note *note, task_record *task) {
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
