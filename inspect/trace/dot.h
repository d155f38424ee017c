/* The graphs that GEARS_DOT draws, gathered in bounded memory.
 *
 * Three graphs grow side by side. The first has a box for each task. The second is the first
 * *folded*, with one box for all the tasks that start at the same segment; it is drawn instead when
 * the first is too large to read. The third has the transitions between segments. */
#ifndef GEARS_INSPECT_TRACE_DOT_H
#define GEARS_INSPECT_TRACE_DOT_H

#include "inspect/trace/recording.h"

int gears_dot_open(inspector *tools, dot_graphs **made);

/* Accepts NULL. */
void gears_dot_free(dot_graphs *graphs);

/* `own` is a path point of the task. `task` is NULL for a lone Context. */
void gears_dot_add_task(dot_graphs *graphs, path_point own, const task_record *task);
void gears_dot_add_failure(dot_graphs *graphs, path_point own);
void gears_dot_add_dependency(dot_graphs *graphs, path_point from, path_point to,
                              dependency_kind kind);

/* A NULL `from` is the start of a chain. */
void gears_dot_add_transition(dot_graphs *graphs, const tally *from, const tally *to);
void gears_dot_end_chain(dot_graphs *graphs, const tally *last, bool has_failed);

/* The recording must be closed. */
int gears_dot_write(recording *record, FILE *file);

#endif
