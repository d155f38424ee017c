/* An outside thread's hold on a gear. It is a task that, once ready, is lent to that thread. */
#ifndef GEARS_TASK_SYSTEM_ACQUIRE_H
#define GEARS_TASK_SYSTEM_ACQUIRE_H

#include "base/hash_table.h"
#include "task/wait/holders.h"

#include <pthread.h>

/* In the lobby: ends the acquisitions that were never released, and frees the registry. */
void gears_acquisitions_end(gears_runtime *runtime);

/* Before contents are dropped for an acquire that only writes. Returns false if it was abandoned;
 * otherwise it no longer can be, and the caller must run the task at once. */
bool gears_acquisition_commit(task_record *task);

#endif
