/* Mutual exclusion among commuting updates.
 *
 * The dependency queue grants a run of commuting updates together, so their tasks become ready in
 * any order. Before such a task starts it must *take* the leaves that it commutes on: all of them
 * at once, or none. If one is taken, the task is *parked* on that leaf and holds nothing, so there
 * is no deadlock. Whoever gives a leaf back tries again for the tasks that are parked on it, oldest
 * first.
 *
 * A task that needs several leaves might never find them all free. So once it has been parked
 * often, it closes their runs: updates that are submitted from then on wait for it. That only adds
 * dependencies in submission order.
 *
 * A task that will be skipped or cancelled takes its leaves too, since it poisons them. A graph has
 * queues of its own for its nodes to take: the replay's parent may have taken the leaves' own. */
#ifndef GEARS_TASK_DATA_EXCLUSION_H
#define GEARS_TASK_DATA_EXCLUSION_H

#include "task/data/gear.h"
#include "task/task.h"

/* For a ready task with TASK_NEEDS_EXCLUSION. Returns true, and the flag becomes
 * TASK_HAS_EXCLUSION; or parks the task, which the caller then no longer owns. */
bool gears_exclusion_take(task_record *task);

/* For a task with TASK_HAS_EXCLUSION, before it releases its claims. Returns the stack `ready`,
 * with the parked tasks that have now taken their leaves on top. */
task_record *gears_exclusion_give(task_record *task, task_record *ready);

/* For a graph's node that got no task, and so cannot be parked: poisons the leaf now, or as soon as
 * it is given back. It takes over the reference to `cause`. */
void gears_exclusion_poison(dep_queue *queue, failure *cause);

#endif
