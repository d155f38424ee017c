/* Recording the course of a Context: its slices, and what each had to wait for.
 *
 * The runtime keeps no edges, only queues. But a task starts when its gears are granted, so then
 * each gear's note has just what it followed: the last writer, and the readers since. Each mark
 * has the longest chain of work that leads to it, and so the critical path needs no graph.
 *
 * All these are for a note whose inspector has a recording. */
#ifndef GEARS_INSPECT_TRACE_TIMELINE_H
#define GEARS_INSPECT_TRACE_TIMELINE_H

#include "inspect/trace/recording.h"

/* With the set's lock. */
void gears_points_add(inspector *tools, point_set *set, run_mark point);

/* Before its first slice, or its end. `task` is NULL for a lone Context. */
void gears_timeline_begin(context_note *note, const gears_code *first, task_record *task);

/* Runs one segment, as a slice. */
int gears_timeline_step(context_note *note, gears_context *context);

/* Takes in the children that have ended. If the task is ending, no slice follows them. */
void gears_timeline_join(context_note *note, bool is_ending);

void gears_timeline_end(context_note *note, bool has_failed);

/* What this thread submits from now on follows `mark`. */
void gears_timeline_thread_follows(run_mark point);

/* Leaves the task as the last to use its gears. */
void gears_timeline_release(const context_note *note, task_record *task);

#endif
