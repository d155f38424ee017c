/* The graphs of a run, gathered in bounded memory.
 *
 * Three pictures grow side by side: a box for each task; the same *folded*, with one box for all
 * the tasks that start at a segment; and the transitions between segments. The first is given up
 * when it is too large to read. */
#ifndef GEARS_INSPECT_TRACE_PICTURE_H
#define GEARS_INSPECT_TRACE_PICTURE_H

#include "inspect/trace/recording.h"

int gears_pictures_open(inspector *tools, pictures **made);

/* NULL is fine. */
void gears_pictures_free(pictures *all);

/* `own` is a mark of the task. `task` is NULL for a lone Context. */
void gears_pictures_add_task(pictures *all, run_mark own, const task_record *task);
void gears_pictures_add_failure(pictures *all, run_mark own);
void gears_pictures_add_cause(pictures *all, run_mark from, run_mark to, cause_kind kind);

/* A NULL `from` is the start of a chain. */
void gears_pictures_add_transition(pictures *all, const tally *from, const tally *to);
void gears_pictures_end_chain(pictures *all, const tally *last, bool has_failed);

int gears_dot_write(recording *record, FILE *file);

#endif
