#ifndef GEARS_TASK_SUBMIT_SUBMIT_H
#define GEARS_TASK_SUBMIT_SUBMIT_H

#include "task/submit/admit.h"
#include "task/submit/resolve.h"

/* gears_submit_sized, for any task. */
int gears_submit_any(gears_scope *scope, const gears_task *task, size_t size);

/* Submits a task with no slots that claims these leaves of the runtime's gears, which are sorted.
 */
int gears_submit_leaves(gears_scope *scope, task_desc *desc, const leaf_access *leaves,
                        size_t count);

/* Returns GEARS_OK if all are leaves still. */
int gears_refuse_split_leaf(const leaf_access *leaves, size_t count);

/* The last step of a user's submission: slows the submitter, or refuses the task. */
int gears_submit_end(gears_scope *scope, const gears_code *code, int status);

/* What the runtime learns of a task of its own, before the task can run. */
typedef struct {
    gears_code *shown_as; /* the caller may set this: the segment that reports name it by */
    task_record *task;
    gears_gear *gear; /* of its first access */
} system_task;

/* Submits a task, with no backpressure and no word of the task in an error.
 *
 * `system_flags` is 0 for a user's task. With TASK_ALWAYS it is a system task, which is brief, and
 * runs on this thread if it is ready; a transfer task is queued all the same. Unless `rank` is 0,
 * a failure has that in place of the task's place in its scope. `submitted` may be NULL. */
int gears_submit_with(gears_scope *scope, const gears_task *task, unsigned system_flags,
                      uint64_t rank, system_task *submitted);

/* Names the task in the error text and, in a task's scope, fails that task at its next join. */
int gears_refuse_task(gears_scope *scope, const gears_code *code, int status);

/* Has a worker run a segment of the runtime's own, soon and whatever is cancelled. It never blocks.
 */
int gears_submit_background(gears_runtime *runtime, gears_code *code, const void *frame);

/* ---- describe.c */

/* It leaves the count of claims to the caller. For a task on a GPU, it opens that. */
int gears_task_describe(gears_runtime *runtime, const gears_task *task, unsigned flags,
                        task_desc *desc);

/* ---- loop.c */

/* The first segment of a task with GEARS_LOOP. */
gears_code *gears_loop_code(void);

#endif
