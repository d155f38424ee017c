/* What the rest of the library needs of acquisitions, by which outside threads hold gears.
 * system/acquire.c says how they work. */
#ifndef GEARS_TASK_SYSTEM_ACQUIRE_H
#define GEARS_TASK_SYSTEM_ACQUIRE_H

#include "base/hash_table.h"
#include "task/wait/holders.h"

#include <pthread.h>

/* With the wait lock held: ends the acquisitions that were never released, and frees the
 * registry. */
void gears_acquisitions_end(gears_runtime *runtime);

/* The engine calls this before it drops a gear's GPU copies for an acquisition that only writes.
 * Returns false if the acquisition has been abandoned, and the copies must stay. Otherwise it can
 * no longer be abandoned, and the caller must run the task at once. */
bool gears_acquisition_commit(task_record *task);

#endif
