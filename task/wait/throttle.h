/* Backpressure: making an outside thread wait when it submits far ahead of the workers.
 *
 * An outer scope's *load* is the number of its pending tasks plus their *weights*. A task has a
 * weight if its frame and claims are large, so that max_pending bounds bytes as well as tasks.
 * wait/throttle.c says when a submitter waits, and for how long. */
#ifndef GEARS_TASK_WAIT_THROTTLE_H
#define GEARS_TASK_WAIT_THROTTLE_H

#include "task/worker.h"

enum {
    BYTES_PER_WEIGHT = 4096,
    MOST_WEIGHT = 1 << 30 /* that `weight_class` has the bits for */
};

/* Forgets who has resumed the scope's tokens and kept its promises: see scope.h. */
static inline void throttle_forget_help(outer_scope *outer) {
    atomic_store_explicit(&outer->outside_helper, NO_HELPER, memory_order_relaxed);
    atomic_store_explicit(&outer->is_helped_by_tasks, false, memory_order_relaxed);
    atomic_store_explicit(&outer->is_helped_by_timers, false, memory_order_relaxed);
}

/* For a scope that has become empty: its next backlog may be of another kind. */
static inline void throttle_reset(outer_scope *outer) {
    throttle_forget_help(outer);
    atomic_store_explicit(&outer->excused_load, 0, memory_order_relaxed);
}

/* A task's header has only a few bits to spare, so a weight is 0 or a power of two. */
static inline uint64_t task_weight(const task_record *task) {
    return (UINT64_C(1) << task->context.weight_class) / 2;
}

void gears_throttle_add_weight(task_record *task, size_t size, size_t least_weight);

/* With its scope locked: gives a weight to an outside thread's task of `size` bytes, if the task is
 * large or `least_weight` asks for one. */
static inline void throttle_weigh(task_record *task, size_t size, size_t least_weight) {
    if (UNLIKELY(size >= BYTES_PER_WEIGHT || least_weight > 0)) {
        gears_throttle_add_weight(task, size, least_weight);
    }
}

/* Without the wait lock: takes a task's weight off its scope's load, before the task is counted as
 * complete. */
void gears_throttle_shed(task_record *task);

/* The slow path of scope_apply_backpressure: blocks while the scope has no room, and sets
 * `throttle_at` anew. */
void gears_scope_throttle(outer_scope *outer);

/* Applies backpressure after an outside thread's submission. Fast path: the count of submissions
 * has not reached `throttle_at`, so there is nothing to do. Relaxed: both only say when to look. */
static inline void scope_apply_backpressure(outer_scope *outer) {
    if (UNLIKELY(atomic_load_explicit(&outer->submitted, memory_order_relaxed) >=
                 atomic_load_explicit(&outer->throttle_at, memory_order_relaxed))) {
        gears_scope_throttle(outer);
    }
}

/* With the wait lock held: whether a submitter that was stopped or refused may go on. */
bool gears_scope_has_room(outer_scope *outer);

int gears_scope_refuse_if_full(outer_scope *outer);

/* Before a submission: refuses it if the scope is non-blocking, and would slow this thread. */
static inline int scope_check_room(gears_scope *scope) {
    return UNLIKELY(outer_state(scope->outer) == SCOPE_NONBLOCKING) && scope_is_outer(scope)
               ? gears_scope_refuse_if_full(scope->outer)
               : GEARS_OK;
}

#endif
