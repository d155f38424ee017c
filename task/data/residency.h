/* Residency: which leaves a task uses, and which of those are *absent*, that is, not ready on the
 * host for the way that the task uses them. A task with an absent leaf goes to the engine, in
 * cuda/, before it runs a segment on the CPU. The engine does all the copying. */
#ifndef GEARS_TASK_DATA_RESIDENCY_H
#define GEARS_TASK_DATA_RESIDENCY_H

#include "task/data/gear.h"
#include "task/device.h"

/* `area` is the part of the leaf that a view covers, or NULL for all of the leaf. A task with views
 * may have a leaf visited several times, with areas that overlap. */
typedef void leaf_visitor(gears_gear *leaf, const gears_region *area, unsigned mode, void *user);

/* Visits the leaves below the queue's gear, or the gear itself if it is a leaf. */
void gears_visit_leaves(dep_queue *queue, unsigned mode, leaf_visitor *visit, void *user);

/* If the task has split a leaf that it claimed, returns that leaf's queue in the task's child
 * domain, which leads to the parts. Otherwise returns NULL. */
dep_queue *gears_task_split_of(const task_record *task, const claim *held);

/* For a task that succeeds although a descendant may not have: each leaf that it writes and has
 * split is poisoned if one of the parts is, and else clean, as after an unsplit. */
void gears_task_join_poison(task_record *task);

/* For a task with no children running: visits the leaves that it may use, which are those that it
 * claimed or made, as its own splits have left them, and its temporaries.
 *
 * After the task's first step a write is visited as an update, so that what was written is kept,
 * unless no segment or child of the task can have written. For a task that is ending, only the
 * leaves that end with it are visited: as writes, or as updates if they are borrowed. */
void gears_task_visit_leaves(task_record *task, bool is_first_step, leaf_visitor *visit,
                             void *user);

/* As gears_task_visit_leaves, but visits only the absent leaves. */
void gears_task_visit_absent(task_record *task, leaf_visitor *visit, void *user);

/* Returns true if no leaf is absent. Otherwise it hands the task to the engine, which fetches the
 * leaves and queues the task again; the caller no longer owns the task. */
bool gears_task_fetch(task_record *task);

#endif
