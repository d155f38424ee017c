/* Parallel loops (GEARS_LOOP).
 *
 * The loop's own task plans how its range is cut into pieces (pieces.h), by its grain or else by
 * its history (history.h). It then hands those to the workers in shares (shares.h), and joins them.
 */
#ifndef GEARS_TASK_LOOP_LOOP_H
#define GEARS_TASK_LOOP_LOOP_H

#include <gears/code.h>

#include <stdbool.h>

/* The first segment of a task with GEARS_LOOP. */
gears_code *gears_loop_code(void);

/* Whether the segment is one of those that cut a loop into pieces. */
bool gears_code_splits_loop(const gears_code *code);

#endif
