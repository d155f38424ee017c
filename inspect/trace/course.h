/* Recording the course of a Context: its slices, and what each had to wait for.
 *
 * The runtime keeps no edges, only queues. But a task starts when its gears are granted, so then
 * each gear's note has just what it followed: the last writer, and the readers since. Each mark
 * has the longest chain of work that leads to it, and so the critical path needs no graph.
 *
 * All these are for a note whose inspector has a recording. */
#ifndef GEARS_INSPECT_TRACE_COURSE_H
#define GEARS_INSPECT_TRACE_COURSE_H

#include "inspect/trace/recording.h"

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

/* Leaves the task as the last to use its gears. */
void gears_history_give(const context_note *note, task_record *task);

#endif
