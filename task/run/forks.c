/* The fastest path: a tree of spawned tasks that nobody steals.
 *
 * A *plain* task has no gears and no flag, but for that of carrying its parent's join (worker_join,
 * in run.h). This loop goes down from a task that joins to its newest child, and up from a plain
 * task that exits to its parent. It knows at each step what state the next task is in, and so skips
 * most of the tests of run/worker.c. Whatever else it meets, it leaves to the loop there. */
#include "task/run/workers.h"

static inline bool is_plain(const task_record *task) {
    return ((task->flags ^ TASK_CARRIES_JOIN) | task->claim_count) == 0;
}

/* Counts a tick, unless the worker has something to see to. Its own loop will then count one. */
static ALWAYS_INLINE bool may_go_on(worker *self, gears_runtime *runtime,
                                    const outer_scope *outer) {
    if (UNLIKELY(urgent_task_waits(runtime) || outer_has_cancellations(outer))) {
        return false;
    }
    if (UNLIKELY(--self->turns.ticks_left == 0)) {
        self->turns.ticks_left = 1;
        return false;
    }
    return true;
}

task_record *gears_run_forks(worker *self, task_record *task) {
    gears_runtime *runtime = self->runtime;
    const outer_scope *outer = task->scope.outer;
    for (;;) {
        int step = STEP_EXIT;
        if (task->spawned > 0) {
            task = worker_join(self, task);
            if (UNLIKELY(!task || !is_plain(task) || task->context.phase != PHASE_NEW ||
                         !may_go_on(self, runtime, outer))) {
                return take_or_queue(self, task);
            }
            step = worker_run_chain(self, task);
        } else if (UNLIKELY(!is_plain(task))) {
            return take_or_queue(self, task);
        } else if (task->context.phase == PHASE_JOINED) {
            if (UNLIKELY(!join_ends_simply(task) || !may_go_on(self, runtime, outer))) {
                return task;
            }
            step = worker_resume_chain(self, task);
        }
        if (LIKELY(step == STEP_EXIT && can_finish_fast(task))) {
            task_record *parent = task_of_scope(task->parent);
            task_free(self, task);
            task = parent;
            task->spawned--;
        } else if (!begin_join(task, step)) {
            gears_task_finish_step(self, task, step);
            return NULL;
        }
    }
}
