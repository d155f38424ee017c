/* The part of a submission that concerns reductions (reduce/reduction.h). Each run of the access
 * set *joins* a reduction: the one that is open on its gear if that is alike, or else a new one.
 *
 * All but the last of these calls are made with the set's leaves locked, in this order. */
#ifndef GEARS_TASK_SUBMIT_CONTRIBUTE_H
#define GEARS_TASK_SUBMIT_CONTRIBUTE_H

#include "task/submit/admit.h"
#include "task/submit/resolve.h"

/* Finds the open reductions that the runs join. While `is_continued`, those are no obstacle. */
void gears_runs_mark(access_set *set, bool is_continued);

/* Does all that can fail. After an error, or if the task is not made, call gears_runs_abandon. */
int gears_runs_prepare(admission entry, access_set *set);
void gears_runs_abandon(admission entry, access_set *set);

/* Gives a task, or a replay, its places in the trees. */
void gears_runs_commit(const access_set *set, task_record *task);

/* With the leaves unlocked: seals the reductions whose folds are a replay's nodes. */
void gears_runs_seal(admission entry, const access_set *set);

#endif
