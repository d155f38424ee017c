/* What the runtime offers to mpi/, of which it knows nothing. A *distributed scope* is a proxy
 * scope (proxy.h) whose tasks are spread over several processes. mpi/ keeps their order, applies
 * backpressure and detects stalls across the processes, and submits this process's share to
 * ordinary outer scopes. A `rank` here is that of a failure (failure.h), and not an MPI rank. */
#ifndef GEARS_TASK_HOST_DISTRIBUTED_H
#define GEARS_TASK_HOST_DISTRIBUTED_H

#include "task/data/store.h"
#include "task/graph/graph.h"
#include "task/proxy.h"
#include "task/run/run.h"
#include "task/runtime.h"
#include "task/submit/submit.h"
#include "task/wait/waiter.h"

/* Makes a distributed scope of a cleared one. The runtime cannot be destroyed until the scope has
 * been detached. */
static inline void distributed_attach(outer_scope *outer, gears_runtime *runtime,
                                      const scope_ops *ops) {
    proxy_init(outer, runtime, ops);
    atomic_fetch_add(&runtime->distributed_count, 1);
}

static inline void distributed_detach(outer_scope *outer) {
    atomic_fetch_sub(&outer->runtime->distributed_count, 1);
}

/* As gears_submit to an outer scope, but the task's failure has `rank` in place of its sequence
 * number. `rank` is above 0 and below RANK_SKIPPED. */
static inline int submit_ranked(gears_scope *scope, const gears_task *task, uint64_t rank) {
    return gears_submit_end(scope, task->code, gears_submit_with(scope, task, 0, rank, NULL));
}

/* Blocks until at most `allowed` tasks are pending, and returns whether that came in time. */
bool gears_scope_await_room(outer_scope *outer, uint64_t allowed, int64_t timeout_ms);

/* Whether no task is ready, running, or off the workers. It takes the wait lock. */
bool gears_runtime_is_quiescent(gears_runtime *runtime);

/* Whether the runtime is quiescent, exactly `tokens` tokens are parked, and no other thread is free
 * to release a gear. It takes the wait lock. */
bool gears_runtime_cannot_progress(gears_runtime *runtime, size_t tokens);

/* For a stall that mpi/ has detected: sets the error text, and returns the status, that a stalled
 * wait on the scope would have. */
int gears_scope_refuse_stall(outer_scope *outer);

/* The flags of a *transfer task*, which sends or receives a gear. It is never cancelled. It runs
 * even where another task would be skipped, and then finds the cause in its own scope. */
enum {
    TRANSFER_FLAGS = TASK_ALWAYS | TASK_IS_TRANSFER
};

/* Its failure has rank 1. */
static inline int submit_transfer(gears_scope *scope, const gears_task *task) {
    return gears_submit_with(scope, task, TRANSFER_FLAGS, 1, NULL);
}

/* For a replay that has failed: how many tasks were recorded before the one that failed. */
size_t gears_replay_failed_task(task_record *replay);

#endif
