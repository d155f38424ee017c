/* What the runtime needs of the GPUs. cuda/ implements this, and task/ calls up into cuda/ through
 * nothing else.
 *
 * The *engine* is a runtime's GPUs, with the one thread that drives them. A *device root* is what
 * the engine keeps for a root, which is a gear that is not a part of another. Replays and kernel
 * groups are defined in run/replay.h. */
#ifndef GEARS_TASK_DEVICE_H
#define GEARS_TASK_DEVICE_H

#include "task/runtime.h"

typedef struct device_group device_group;
typedef struct device_root device_root;
typedef struct gear_root gear_root;

/* ---- The engine. */

/* These start the runtime's engine if it has none, and open the given GPU, or any GPU. */
int gears_device_open(gears_runtime *runtime, size_t index);
int gears_device_open_any(gears_runtime *runtime);

/* Stops and frees the engine, once no task is left. */
void gears_device_close(device_engine *engine);

/* Checks those members of a launch that do not depend on a task's slots. */
int gears_device_check_launch(const gears_cuda_task *launch);

enum {
    THE_HOST = GEARS_MAX_DEVICES
};

/* For a ready task with GEARS_EITHER: the GPU that it should run on, or THE_HOST. */
size_t gears_device_choose(task_record *task);

/* Takes a ready task with GEARS_FASTEST, and queues it for the CPU or a GPU: at once, or when
 * another such task makes room. */
void gears_device_place(task_record *task);

/* For a task with TASK_HAS_TICKET: runs its chain, as task_run_chain or gears_meta_step does, and
 * times it. */
int gears_device_run_placed(task_record *task);

/* For a task with TASK_HAS_TICKET that is about to complete. */
void gears_device_end_placed(task_record *task);

/* The first segment of a task that is placed on a GPU. */
gears_code *gears_device_code(void);

/* The first segment of the replay of a kernel group. */
gears_code *gears_device_group_code(void);

bool gears_device_is_kernel(const gears_cuda_task *launch);

/* For any thread: frees what the engine made for a kernel group that no replay is using. NULL is
 * fine. */
void gears_device_forget(device_group *group);

/* The segment for a split: it passes the GPU copies of a task's first claim, the whole, on to its
 * other claims, the parts. */
gears_code *gears_device_split_code(void);

/* The segment that destroys a root whose device memory is borrowed. */
gears_code *gears_device_give_back_code(void);

/* Hands a task to the engine, which then owns it. A task that is placed on a GPU is run there. For
 * any other, the engine makes the task's leaves usable on the host, or records why it cannot, and
 * queues the task again with TASK_SKIPS_FETCH. */
void gears_device_take(task_record *task);

/* With a GPU open: allocates page-locked memory for a root. It is freed with the device root. */
int gears_device_pin(gear_root *root, size_t bytes, void **memory);

/* Frees a device root that nothing uses any more, without blocking. A temporary may still be in use
 * on a GPU, and its root is freed too. */
void gears_device_discard(device_engine *engine, device_root *on_device);

#endif
