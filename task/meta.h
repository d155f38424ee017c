/* The meta level, as a runtime sees it. inspect/ implements this.
 *
 * A runtime has an inspector only if a tool is on. Its tasks then keep off the three quick paths,
 * so those have nothing to report. Every call here but the first needs an inspector. */
#ifndef GEARS_TASK_META_H
#define GEARS_TASK_META_H

#include "task/runtime.h"

typedef struct gear_note gear_note;
typedef struct gear_root gear_root;

/* Before the workers start: sets the runtime's `inspector` and `meta`, if a tool is asked for. */
int gears_inspector_open(gears_runtime *runtime, const gears_runtime_options *options,
                         bool reads_environment);

/* Once the threads have ended: writes the results if the runtime ever ran, and frees it. */
int gears_inspector_close(inspector *tools, bool has_run);

static inline bool task_is_inspected(const task_record *task) {
    return UNLIKELY(task_runtime(task)->inspector != NULL);
}

/* ---- Tasks. Each call is for the thread that owns the task. */

/* It is not called for the nodes of a graph, which are met at their first step. */
void gears_meta_made(task_record *task);

/* A task has been recorded with this model, whose `sequence` is the tools' to use. */
void gears_meta_recorded(task_record *prototype);

/* Runs one segment, in place of context_step. */
int gears_meta_step(task_record *task);

/* It is about to give up its gears before it ends. */
void gears_meta_release(task_record *task);

/* In place of gears_context_end, before it gives up its gears. */
void gears_meta_end(task_record *task);

/* ---- Gears. */

void gears_meta_gear_made(gear_root *root);

/* Its memory is about to go. */
void gears_meta_gear_ends(gear_root *root);

/* The runtime may be gone by now. */
void gears_meta_forget_gear(gear_note *note);

/* A promise is being kept by this thread. */
void gears_meta_kept(gears_gear *promise);

/* ---- Threads, outside the lobby. */

/* A worker has run out of tasks of its own, or has found one again. */
void gears_meta_idle(worker *self, bool is_idle);

/* Returns what the wait then does. */
int gears_meta_waited(outer_scope *outer, int status);

/* `held` is NULL unless the gear was acquired. */
void gears_meta_acquired(gears_runtime *runtime, task_record *held, int status);

/* ---- Serial runs, for the one worker: see serial.h. */

/* Takes over a stack of ready tasks, which may be empty. Returns whether it has any to give. */
bool gears_meta_offer(gears_runtime *runtime, task_record *ready);

task_record *gears_meta_choose(gears_runtime *runtime);

/* ---- GPUs, for the thread that drives them. */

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
    uint64_t bytes;
    bool is_upload;
} device_work;

void gears_meta_device_work(gears_runtime *runtime, const device_work *work);

/* Whether to compare the `bytes` that a launch only reads, before and after it. */
bool gears_meta_audits(task_record *task, size_t bytes);

/* Gives the hash of one such leaf as it lies on the GPU. */
void gears_meta_audit(task_record *task, gears_gear *leaf, uint64_t hash, bool has_run);

/* Whether a launch is to compare its image or file with what was loaded. */
bool gears_meta_checks_images(gears_runtime *runtime);

/* They differ, so the task runs a kernel of the earlier bytes. */
void gears_meta_image_changed(const task_record *task, const gears_cuda_task *launch);

/* Something could not be measured, for the cause that this thread's error text gives. */
void gears_meta_missed(gears_runtime *runtime, int status);

#endif
