/* Submission: how a user's gears_task becomes a task that waits for its dependencies.
 *
 * The general path, in submit/submit.c, has three steps:
 *   1. describe: check the task, and make a task description of it (submit/describe.c);
 *   2. resolve: turn its accesses into one for each leaf (submit/resolve.h);
 *   3. admit: make the task, count it in its scope, enqueue its claims, and queue it to run if they
 *      are all granted (submit/admit.h).
 *
 * The common cases take the fast paths in submit/fast.c and submit/unordered.c. */
#ifndef GEARS_TASK_SUBMIT_SUBMIT_H
#define GEARS_TASK_SUBMIT_SUBMIT_H

#include "task/submit/admit.h"
#include "task/submit/resolve.h"

/* The general path of gears_submit_sized, which takes any task and any scope. */
int gears_submit_any(gears_scope *scope, const gears_task *task, size_t size);

/* Submits the replay of a graph: a task that has no slots, and claims the DAG's leaves. */
int gears_submit_replay(gears_scope *scope, task_desc *desc, const task_dag *dag);

/* With the queue locked: refuses a gear that has been destroyed, or returns RESHAPED for a part
 * that is dead, or MUST_CLOSE for an open reduction. */
int gears_check_leaf_is_current(dep_queue *queue, reduction **obstacle);

int gears_refuse_dead_part(const gears_gear *part);

/* The last step of a user's submission, whose result is `status`. It applies backpressure to an
 * outside thread; or, after an error, calls gears_refuse_task. */
int gears_submit_end(gears_scope *scope, const gears_code *code, int status);

/* A *system task* is one that the runtime submits for a job of its own: see system/. Its submitter
 * learns of it through this struct, which is filled in before the task can run. */
typedef struct {
    gears_code *shown_as; /* the caller may set this: the segment that reports name it by */
    task_record *task;
    gears_gear *gear; /* of its first access */
} system_task;

/* Submits a task without gears_submit_end: there is no backpressure, and an error does not name the
 * task.
 *
 * `system_flags` is 0 for a user's task. With TASK_ALWAYS it is a system task, which is brief, and
 * so runs on this thread if it is ready; only a transfer task is queued all the same. Unless `rank`
 * is 0, it ranks the task's failure in place of its sequence number. `submitted` may be NULL. */
int gears_submit_with(gears_scope *scope, const gears_task *task, unsigned system_flags,
                      uint64_t rank, system_task *submitted);

static inline int submit_system(gears_scope *scope, const gears_task *task, unsigned flags,
                                system_task *submitted) {
    return gears_submit_with(scope, task, TASK_ALWAYS | flags, 0, submitted);
}

/* For an acquire or an await: refuses a temporary, and makes a commuting update a plain one. */
int gears_access_for_waiting(gears_access *access, const char *call);

/* Adds the task's name to the error text, and returns `status`. If the scope is a task's, that
 * parent fails at its next join. */
int gears_refuse_task(gears_scope *scope, const gears_code *code, int status);

/* Has a worker run a system task with no gears, at high priority and whatever is cancelled. It
 * never blocks. */
int gears_submit_background(gears_runtime *runtime, gears_code *code, const void *frame);

/* ---- The fast paths: fast.c and unordered.c. */

/* With the queue locked: whether its gear is a leaf that needs no more than a claim. */
static inline bool leaf_is_plainly_usable(dep_queue *queue, uint64_t mode) {
    return !queue->is_destroyed &&
           !((uintptr_t)dep_first_part(queue) | (uintptr_t)queue->open_reduction) &&
           (queue->has_contents || !mode_reads(mode));
}

/* Steps 2 and 3 in one pass, for a GEARS_CUDA task or a loop that has been described, in an outer
 * scope. It returns false, with nothing changed, unless the frame and the gears are such as the
 * fast path takes. */
bool gears_admit_described(gears_scope *scope, const gears_task *task, const task_desc *desc);

/* The same for a task that is no loop, and commutes or contributes to a reduction that is open. */
bool gears_admit_unordered(gears_scope *scope, const gears_task *task, const task_desc *desc);

/* ---- describe.c */

/* Checks a user's task, and fills in its description, but for the count of claims. It opens the
 * GPU, or starts the blocking thread, that the task cannot run without. */
int gears_task_describe(gears_runtime *runtime, const gears_task *task, unsigned flags,
                        task_desc *desc);

#endif
