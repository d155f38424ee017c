/* The steps in the life of a task that the workers' loop and the general path in run.c share. */
#ifndef GEARS_TASK_FINISH_H
#define GEARS_TASK_FINISH_H

#include "task/graph.h"
#include "task/worker.h"

enum {
    TURNS_PER_YIELD = 64
};

/* Goes on with a task whose chain has returned `step`, as gears_task_run does. */
void gears_task_go_on(worker *runner, task_record *task, int step);

/* Returns false if the last child will go on with the task. */
static inline bool task_join(task_record *task) {
    int32_t spawned = task->spawned;
    if (spawned == 0) {
        return true;
    }
    task->spawned = 0;
    /* The release publishes the task to the last child; the acquire takes in the children's work.
     * Both pair with task_count_down. */
    return atomic_fetch_add_explicit(&task->awaited, spawned, memory_order_acq_rel) == -spawned;
}

/* The first of them runs directly. */
static inline void schedule_successors(worker *self, task_record *ready) {
    while (ready && ready->link) {
        schedule(self, task_pop(&ready));
    }
    if (ready) {
        schedule_next(self, ready);
    }
}

/* Frees a task that has nothing left but its place in the order, and tells whoever waits for it. A
 * node is freed first, so that a successor gets its block while that is in the cache. */
static ALWAYS_INLINE void task_finish(worker *runner, task_record *task) {
    gears_scope *parent = task->parent;
    outer_scope *outer = task->scope.outer;
    uint32_t index = (uint32_t)task->sequence;
    bool is_node = task->flags & TASK_IS_NODE;
    if (!is_node && task->claim_count > 0) {
        schedule_successors(runner,
                            gears_order_release(task_claims(task), task->claim_count, NULL));
    }
    pool_give(runner ? &runner->cache : NULL, task, task->context.size_class);
    if (parent == &outer->scope) {
        worker_credit(runner, outer);
    } else if (is_node && !run_has_sink(task_of_scope(parent), index)) {
        schedule_successors(runner, gears_run_advance(runner, task_of_scope(parent), index));
    } else if (task_count_down(task_of_scope(parent))) {
        schedule_next(runner, task_of_scope(parent));
    }
}

#endif
