/* What the runtime needs of the GPUs. cuda/ implements this, and task/ calls up into cuda/ through
 * nothing else. */
#ifndef GEARS_TASK_DEVICE_H
#define GEARS_TASK_DEVICE_H

#include "task/runtime.h"

typedef struct device_group device_group;
typedef struct device_root device_root;
typedef struct gear_root gear_root;

/* ---- What the runtime needs of the GPUs. The hub is all of them, with the thread that drives
 * them. */

/* These give the runtime a hub if it has none, and see that a GPU is open. */
int gears_device_open(gears_runtime *runtime, size_t index);
int gears_device_open_any(gears_runtime *runtime);

/* No task is left. */
void gears_device_close(device_engine *engine);

/* Checks what does not depend on a task's slots. */
int gears_device_check_launch(const gears_cuda_task *launch);

enum {
    THE_HOST = GEARS_MAX_DEVICES
};

/* For a ready task with GEARS_EITHER: the GPU that it should run on, or THE_HOST. */
size_t gears_device_choose(task_record *task);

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

#endif
