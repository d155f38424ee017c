/* What the runtime offers to mpi/, which it knows nothing of: a scope that passes its calls on, and
 * tasks that take their place in an order that is kept elsewhere. */
#ifndef GEARS_TASK_HOST_DISTRIBUTED_H
#define GEARS_TASK_HOST_DISTRIBUTED_H

#include "task/data/store.h"
#include "task/proxy.h"
#include "task/run/run.h"
#include "task/runtime.h"
#include "task/submit/submit.h"
#include "task/wait/waiter.h"

/* For a cleared scope. The runtime cannot be destroyed until it has been taken off again. */
static inline void distributed_attach(outer_scope *outer, gears_runtime *runtime,
                                      const scope_ops *ops) {
    proxy_init(outer, runtime, ops);
    atomic_fetch_add(&runtime->distributed_count, 1);
}

static inline void distributed_detach(outer_scope *outer) {
    atomic_fetch_sub(&outer->runtime->distributed_count, 1);
}

/* As gears_submit to an outer scope, but a failure has `rank` in place of the task's own place in
 * the scope. `rank` is above 0 and below RANK_SKIPPED. */
static inline int submit_ranked(gears_scope *scope, const gears_task *task, uint64_t rank) {
    return gears_submit_end(scope, task->code, gears_submit_with(scope, task, 0, rank, NULL));
}

/* Blocks until at most `allowed` tasks are pending, and returns whether that came in time. */
bool gears_scope_await_room(outer_scope *outer, uint64_t allowed, int64_t timeout_ms);

/* Whether no task is ready, running, or with a device. */
bool gears_runtime_is_quiescent(gears_runtime *runtime);

/* Whether it rests with just so many tokens parked, and no other thread may release a gear. */
bool gears_runtime_is_stuck(gears_runtime *runtime, size_t tokens);

/* For a stall that was found elsewhere: returns what a wait on the scope would have. */
int gears_scope_refuse_stall(outer_scope *outer);

/* Submits a task that runs even where another would be skipped. Its scope then has the cause. It
 * poisons what it writes if it has one at its end, as from gears_task_note_error. Its rank is 1. */
static inline int submit_transfer(gears_scope *scope, const gears_task *task) {
    return gears_submit_with(scope, task, TASK_ALWAYS | TASK_IS_TRANSFER, 1, NULL);
}

#endif
