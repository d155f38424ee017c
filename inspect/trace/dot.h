/* The graphs of a run, gathered in bounded memory.
 *
 * Three pictures grow side by side: a box for each task; the same *folded*, with one box for all
 * the tasks that start at a segment; and the transitions between segments. The first is given up
 * when it is too large to read. */
#ifndef GEARS_INSPECT_TRACE_DOT_H
#define GEARS_INSPECT_TRACE_DOT_H

#include "inspect/trace/recording.h"

int gears_dot_open(inspector *tools, dot_graphs **made);

/* NULL is fine. */
void gears_dot_free(dot_graphs *graphs);

/* `own` is a mark of the task. `task` is NULL for a lone Context. */
void gears_dot_add_task(dot_graphs *graphs, run_mark own, const task_record *task);
void gears_dot_add_failure(dot_graphs *graphs, run_mark own);
void gears_dot_add_dependency(dot_graphs *graphs, run_mark from, run_mark to, dependency_kind kind);

/* A NULL `from` is the start of a chain. */
void gears_dot_add_transition(dot_graphs *graphs, const tally *from, const tally *to);
void gears_dot_end_chain(dot_graphs *graphs, const tally *last, bool has_failed);

int gears_dot_write(recording *record, FILE *file);

#endif
