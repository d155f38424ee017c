/* Backpressure: slowing an outside thread that submits far ahead of the workers.
 *
 * A scope's *load* is its pending tasks plus their *weights*. A task has a weight if its frame and
 * claims are large, so that max_pending bounds bytes as well as tasks. */
#ifndef GEARS_TASK_WAIT_THROTTLE_H
#define GEARS_TASK_WAIT_THROTTLE_H

#include "task/worker.h"

enum {
    BYTES_PER_WEIGHT = 4096
};

static inline void throttle_forget_help(outer_scope *outer) {
    atomic_store_explicit(&outer->outside_helper, NO_HELPER, memory_order_relaxed);
    atomic_store_explicit(&outer->is_helped_by_tasks, false, memory_order_relaxed);
}

/* For a scope that has become empty: its next backlog may be of another kind. */
static inline void throttle_reset(outer_scope *outer) {
    throttle_forget_help(outer);
    atomic_store_explicit(&outer->excused_load, 0, memory_order_relaxed);
}

/* A task's header has only a byte to spare, so a weight is 0 or a power of two. */
static inline uint64_t task_weight(const task_record *task) {
    return (UINT64_C(1) << task->context.weight_class) / 2;
}

void gears_throttle_add_weight(task_record *task, size_t size, size_t least_weight);

/* With its scope locked: weighs an outside thread's task of `size` bytes. */
static inline void throttle_weigh(task_record *task, size_t size, size_t least_weight) {
    if (UNLIKELY(size >= BYTES_PER_WEIGHT || least_weight > 0)) {
        gears_throttle_add_weight(task, size, least_weight);
    }
}

/* For a task with a weight, before it is counted as complete. The caller is not in the lobby. */
void gears_throttle_shed(task_record *task);

void gears_scope_throttle(outer_scope *outer);

/* After a submission: slows an outside thread that has run far ahead. */
static inline void scope_pace(outer_scope *outer) {
    if (UNLIKELY(atomic_load_explicit(&outer->submitted, memory_order_relaxed) >=
                 atomic_load_explicit(&outer->slow_at, memory_order_relaxed))) {
        gears_scope_throttle(outer);
    }
}

#endif
