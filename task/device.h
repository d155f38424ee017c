/* Between the runtime and the GPUs. cuda/ implements the first part, and uses the second. */
#ifndef GEARS_TASK_DEVICE_H
#define GEARS_TASK_DEVICE_H

#include "task/data/gear.h"
#include "task/runtime.h"

typedef struct device_group device_group;

/* ---- What the runtime needs of the GPUs. The hub is all of them, with the thread that drives
 * them. */

/* These give the runtime a hub if it has none, and see that a GPU is open. */
int gears_device_open(gears_runtime *runtime, size_t index);
int gears_device_open_any(gears_runtime *runtime);

/* No task is left. */
void gears_device_close(device_engine *engine);

/* Checks what does not depend on a task's slots. */
int gears_device_check_launch(const gears_cuda_task *launch);

/* Whether a GPU is open and sound and could hold `bytes`, and the launch may follow its data there.
 */
bool gears_device_can_run(device_engine *engine, size_t index, const gears_cuda_task *launch,
                          uint64_t bytes);

/* The first segment of a task that is placed on a GPU. */
gears_code *gears_device_code(void);

/* The first segment of the run of a stretch. */
gears_code *gears_device_group_code(void);

bool gears_device_is_kernel(const gears_cuda_task *launch);

/* For any thread: frees what was made for a stretch that no run has. NULL is fine. */
void gears_device_forget(device_group *group);

/* The segment that passes the copies of a task's first claim on to its others, which are the
 * first one's parts. */
gears_code *gears_device_split_code(void);

/* The segment that destroys a root whose device memory is borrowed. */
gears_code *gears_device_give_back_code(void);

/* Takes over a task. One that is placed on a GPU is run. For any other the hub readies the absent
 * leaves, or records why it cannot, and queues it again with TASK_SKIPS_FETCH. */
void gears_device_take(task_record *task);

/* With a GPU open: allocates page-locked memory for a root. It is freed with the root's mirror. */
int gears_device_pin(gear_root *root, size_t bytes, void **memory);

/* Frees a mirror that nothing uses any more, without blocking. */
void gears_device_discard(device_engine *engine, device_root *on_device);

/* ---- What the hub needs of the runtime. */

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
