/* Parallel loops (GEARS_LOOP).
 *
 * The loop's own task plans how its range is cut (pieces.h), by its grain or else by its history
 * (history.h). It parts the pieces into one *share* for each worker, and deals those
 * (sched/deal.h). So a loop reaches all the workers at once, and each gets the same range as in the
 * last loop of that length. */
#ifndef GEARS_TASK_LOOP_LOOP_H
#define GEARS_TASK_LOOP_LOOP_H

#include "task/worker.h"

/* The first segment of a task with GEARS_LOOP. */
gears_code *gears_loop_code(void);

/* Whether the segment is one of those that cut a loop into pieces. */
bool gears_code_splits_loop(const gears_code *code);

/* Takes the share that was dealt to `owner`, and returns its task; or NULL. With no memory for the
 * task the loop fails, and is itself returned if it has waited only for this share. */
task_record *gears_share_take(worker *self, worker *owner);

/* For the thread that will end the loop: starts to load what the shares have read or written. */
void gears_loop_prefetch(task_record *loop);

#endif
