/* Between the runtime and the GPU. cuda/ implements the first part, and uses the second. */
#ifndef GEARS_TASK_DEVICE_H
#define GEARS_TASK_DEVICE_H

#include "task/gear.h"
#include "task/runtime.h"

/* ---- What the runtime needs of a device. */

/* Sets the runtime's device, unless it has one. */
int gears_device_open(gears_runtime *runtime);

/* No task is left. */
void gears_device_close(device *gpu);

/* The first segment of a task that is placed on the device. */
gears_code *gears_device_code(void);

/* Takes over a ready task that is placed on the device, and runs it on the device's thread. */
void gears_device_queue(task_record *task);

/* Takes over a task, readies its leaves for the CPU or records why it cannot, and queues the task
 * again with TASK_SKIPS_FETCH. */
void gears_device_fetch(device *gpu, task_record *task);

/* With the device open: allocates page-locked memory for a root. It is freed with the root's
 * mirror. */
int gears_device_pin(gear_root *root, size_t bytes, void **memory);

/* Frees a mirror that nothing uses any more, without blocking. */
void gears_device_discard(device *gpu, device_mirror *mirror);

/* ---- What a device needs of the runtime. */

typedef void leaf_visitor(gears_gear *leaf, unsigned mode, void *user);

/* Visits the leaves that a task with no children running may use, as its own splits have left
 * them. Unless this is the task's first step it may have written already, so a write is visited
 * as an update. */
void gears_task_visit_leaves(task_record *task, bool is_first_step, leaf_visitor *visit,
                             void *user);

/* The same, for those leaves only that must be readied before the task goes on on the CPU. */
void gears_task_visit_absent(task_record *task, leaf_visitor *visit, void *user);

/* Returns true if there are no such leaves. Otherwise the device has the task. */
bool gears_task_fetch(task_record *task);

#endif
