/* Finding the tasks that cannot go on until something happens outside.
 *
 * Workers run on meanwhile, so the walk touches only tasks that cannot move. With the lobby and the
 * store locked, those are the tasks that wait for a promise or a token, and the acquisitions; then
 * whatever is queued on a gear that one of those, or a parent of one, holds. */
#ifndef GEARS_TASK_STUCK_H
#define GEARS_TASK_STUCK_H

#include "task/task.h"

typedef struct {
    task_record *task;
    const gears_gear *gear;    /* what it waits for; NULL for a token, or for an acquisition */
    const task_record *holder; /* of that gear; NULL for a promise */
} stuck_task;

/* Returns false to end the walk. */
typedef bool stuck_visitor(stuck_task stuck, void *user);

/* In the lobby: visits each stuck task once, causes before their effects. */
void gears_visit_stuck(gears_runtime *runtime, stuck_visitor *visit, void *user);

#endif
