/* Which leaves a task uses, and which of those are not on the host. cuda/ does the moving. */
#ifndef GEARS_TASK_DATA_RESIDENCY_H
#define GEARS_TASK_DATA_RESIDENCY_H

#include "task/data/gear.h"
#include "task/device.h"

typedef void leaf_visitor(gears_gear *leaf, unsigned mode, void *user);

void gears_visit_leaves(dep_queue *queue, unsigned mode, leaf_visitor *visit, void *user);

/* The node of a claimed leaf that the task has split since, or else NULL. */
dep_queue *gears_task_split_of(const task_record *task, const claim *held);

/* Visits the leaves that a task with no children running may use, as its own splits have left
 * them. After its first step a write is visited as an update, unless no segment or child of the
 * task can have written. Of a task that is ending, it visits those leaves that end with it: as
 * writes, or as updates if they are borrowed. */
void gears_task_visit_leaves(task_record *task, bool is_first_step, leaf_visitor *visit,
                             void *user);

/* The same, for those leaves only that must be readied before the task goes on on the CPU. */
void gears_task_visit_absent(task_record *task, leaf_visitor *visit, void *user);

/* Returns true if no leaf is absent. Otherwise the hub has the task. */
bool gears_task_fetch(task_record *task);

#endif
