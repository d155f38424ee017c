/* A Context's *timeline*: its slices, and what each had to wait for.
 *
 * The runtime keeps no edges between tasks, only queues. But a task starts when its claims are
 * granted, and at that moment each gear's note has just what the task depends on: the last writer,
 * and the readers since. Each of those is a *path point* (context/meta.h): a place in the run, with
 * the length of the longest chain of work that leads to it. So the critical path needs no graph.
 *
 * Every call here needs an inspector that has a recording. */
#ifndef GEARS_INSPECT_TRACE_TIMELINE_H
#define GEARS_INSPECT_TRACE_TIMELINE_H

#include "inspect/trace/recording.h"

/* The caller holds the lock that guards the set. */
void gears_points_add(inspector *tools, point_set *set, path_point point);

/* Call it before the Context's first slice, or before its end if it has none. `task` is NULL for a
 * lone Context. */
void gears_timeline_begin(context_note *note, const gears_code *first, task_record *task);

/* Runs one segment, as a slice. */
int gears_timeline_step(context_note *note, gears_context *context);

/* Follows the children that have ended. If the task is ending, no slice follows them, so no arrows
 * are drawn. */
void gears_timeline_join(context_note *note, bool is_ending);

void gears_timeline_end(context_note *note, bool has_failed);

/* Whatever this thread submits from now on follows `point`. */
void gears_timeline_thread_follows(path_point point);

/* For an unsplit that ends: gives the whole the history of its parts. */
void gears_timeline_unsplit(task_record *task);

/* Enters the task in the history of each gear that it gives up. */
void gears_timeline_release(const context_note *note, task_record *task);

#endif
