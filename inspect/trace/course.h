/* Recording the course of a Context: its slices, and what each had to wait for.
 *
 * The runtime keeps no edges, only queues. But a task starts when its gears are granted, so then
 * each gear's note has just what it followed: the last writer, and the readers since. Each mark
 * has the longest chain of work that leads to it, and so the critical path needs no graph.
 *
 * All these are for a note whose inspector has a recording. */
#ifndef GEARS_INSPECT_TRACE_COURSE_H
#define GEARS_INSPECT_TRACE_COURSE_H

#include "inspect/trace/trace.h"

/* ---- course.c */

/* The Context's next slice follows `cause`, which may be no mark, or one of another recording. */
void gears_course_follow(context_note *note, run_mark cause, cause_kind kind);
void gears_course_follow_all(context_note *note, const mark_set *causes, cause_kind kind);

/* With the set's lock. */
void gears_marks_add(inspector *tools, mark_set *set, run_mark mark);

/* Before its first slice, or its end. `task` is NULL for a lone Context. */
void gears_course_begin(context_note *note, const gears_code *first, task_record *task);

/* Runs one segment, as a slice. */
int gears_course_run(context_note *note, gears_context *context);

/* Takes in the children that have ended. If the task is ending, no slice follows them. */
void gears_course_join(context_note *note, bool is_ending);

void gears_course_end(context_note *note, bool has_failed);

/* What this thread submits from now on follows `mark`. */
void gears_course_pass(run_mark mark);

/* ---- history.c */

/* Follows those that used the task's gears before. Returns the latest task of those. */
uint64_t gears_history_take(context_note *note, task_record *task);

/* Leaves the task as the last to use its gears. */
void gears_history_give(const context_note *note, task_record *task);

#endif
