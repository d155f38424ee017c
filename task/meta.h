/* The meta level, as a runtime sees it: the hooks for the *tools*, which trace, check and explore a
 * program. inspect/ implements this, and task/ calls up into inspect/ through nothing else.
 *
 * A runtime has an *inspector* only if a tool is on. Its tasks then avoid the three fast paths
 * (submit, spawn and run), so those need no hooks. Every call here but gears_inspector_open needs
 * an inspector. */
#ifndef GEARS_TASK_META_H
#define GEARS_TASK_META_H

#include "task/runtime.h"

typedef struct gear_note gear_note;
typedef struct gear_root gear_root;

/* Before the workers start: sets the runtime's `inspector` and `meta`, if a tool is asked for. */
int gears_inspector_open(gears_runtime *runtime, const gears_runtime_options *options,
                         bool reads_environment);

/* Once the threads have ended: writes the results if the runtime ever ran, and frees the
 * inspector. */
int gears_inspector_close(inspector *tools, bool has_run);

static inline bool task_is_inspected(const task_record *task) {
    return UNLIKELY(task_runtime(task)->inspector != NULL);
}

/* ---- Tasks. Each call is for the thread that owns the task. */

/* A task has been made. This is not called for the nodes of a graph, which the tools first see at
 * their first step. */
void gears_meta_made(task_record *task);

/* A task has been recorded with this prototype, whose `fingerprint` is the tools' to use. */
void gears_meta_recorded(task_record *prototype);

/* Runs one segment, in place of task_run_chain. */
int gears_meta_step(task_record *task);

/* The task is about to release its claims early, before it completes. */
void gears_meta_release(task_record *task);

/* Ends the task's Context in place of gears_context_end, before the task releases its claims. */
void gears_meta_end(task_record *task);

/* ---- Gears. */

void gears_meta_gear_made(gear_root *root);

/* The root's memory is about to be freed. */
void gears_meta_gear_ends(gear_root *root);

/* Frees what the tools know of a gear. The runtime may be gone by now. */
void gears_meta_forget_gear(gear_note *note);

/* A promise is being kept by this thread. */
void gears_meta_promise_kept(gears_gear *promise);

/* ---- Threads. The caller does not hold the wait lock. */

/* A worker has run out of tasks of its own, or has found one again. */
void gears_meta_idle(worker *self, bool is_idle);

/* A wait for the scope has ended with `status`. Returns the status that the user gets. */
int gears_meta_waited(outer_scope *outer, int status);

/* An acquire has ended with `status`. `held` is NULL unless the gear was acquired. */
void gears_meta_acquired(gears_runtime *runtime, task_record *held, int status);

/* ---- Serial runs, for the one worker: see run/serial.c. */

/* Takes over a stack of ready tasks, which may be empty. Returns whether gears_meta_choose now has
 * any task to choose from. */
bool gears_meta_offer(gears_runtime *runtime, task_record *ready);

/* If `may_skip`, it may choose NULL, which is to skip to the earliest timer. */
task_record *gears_meta_choose(gears_runtime *runtime, bool may_skip);

/* ---- GPUs, for the engine's thread. */

/* A launch is about to go on its stream. */
void gears_meta_launch(task_record *task, const char *name);

/* A launch or a copy that is over, by the GPU's own clock. */
typedef struct {
    size_t device;
    unsigned stream;
    const char *stream_name;
    int64_t start_ns; /* as gears_clock_ns would have given it */
    int64_t end_ns;
    task_record *task; /* NULL for a copy */
    uint64_t threads;  /* of a kernel; UINT64_MAX for a host function */
    uint64_t bytes;
    bool is_upload;
} device_work;

void gears_meta_device_work(gears_runtime *runtime, const device_work *work);

/* Whether to compare the `bytes` that a launch only reads, before and after it. */
bool gears_meta_audits(task_record *task, size_t bytes);

/* Reports the hash of one such leaf as it is on the GPU, before or after the launch has run. */
void gears_meta_audit(task_record *task, gears_gear *leaf, uint64_t hash, bool has_run);

/* Whether a launch is to compare its image or file with what was loaded. */
bool gears_meta_checks_images(gears_runtime *runtime);

/* The image differs from what was loaded, so the task runs a kernel of the earlier bytes. */
void gears_meta_image_changed(const task_record *task, const gears_cuda_task *launch);

/* Something could not be measured, for the cause that this thread's error text gives. */
void gears_meta_missed(gears_runtime *runtime, int status);

#endif
