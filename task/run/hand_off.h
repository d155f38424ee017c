/* What cuda/, inspect/ and mpi/ may do to a task that has been handed to them. They change a task's
 * state only through these functions, and those of run/run.h and run/replay.h. Each is for the
 * thread that owns the task. device.h defines the engine, and run/replay.h replays and kernel
 * groups. */
#ifndef GEARS_TASK_RUN_HAND_OFF_H
#define GEARS_TASK_RUN_HAND_OFF_H

#include "task/run/run.h"

/* ---- Copies. */

/* A task stays with the engine while it has copies in flight.
 * Relaxed: only the engine's thread touches the count meanwhile. */
static inline void task_count_copy(task_record *task) {
    atomic_fetch_add_explicit(&task->pending_copies, 1, memory_order_relaxed);
}

/* Returns whether that was the last. */
static inline bool task_end_copy(task_record *task) {
    GEARS_ASSERT(PEEK(task->pending_copies) > 0);
    return atomic_fetch_sub_explicit(&task->pending_copies, 1, memory_order_relaxed) == 1;
}

static inline bool task_has_copies(task_record *task) {
    return atomic_load_explicit(&task->pending_copies, memory_order_relaxed) > 0;
}

/* For a task whose failure has been recorded. The flag lasts until the task's data is next due to
 * be fetched. */
static inline void task_note_failed_copy(task_record *task) {
    task->flags |= TASK_COPY_FAILED;
}

static inline bool task_has_failed_copy(const task_record *task) {
    return (task->flags & TASK_COPY_FAILED) != 0;
}

/* The task's data is already where its next segment needs it. */
static inline void task_skip_next_fetch(task_record *task) {
    task->flags |= TASK_SKIPS_FETCH;
}

/* The task's parent, if that waits in a join for this task alone and then goes on; or NULL. Nobody
 * changes such a parent before the task completes. The acquire pairs with the releases in task_join
 * and count_down. */
static inline task_record *task_parent_that_joins(task_record *task) {
    task_record *parent = task_is_outer(task) ? NULL : task_of_scope(task->parent);
    bool is_awaited_alone =
        parent && atomic_load_explicit(&parent->join_count, memory_order_acquire) == 1;
    return is_awaited_alone && parent->context.phase == PHASE_JOINED ? parent : NULL;
}

/* ---- Launches. */

/* Whether gears_task_run would do no more than task_start does before the task's first segment: it
 * has no special flag, is not cancelled or inspected, and has all its gears, with no poison.
 * Relaxed: as in run.c's check_inputs. */
static inline bool task_starts_plainly(const task_record *task) {
    const uint32_t plain_flags = TASK_SKIPS_FETCH | TASK_IS_NODE | TASK_SKIPS_FAST_PATH |
                                 TASK_HAS_PRECEDENCE | TASK_HAS_VIEWS | TASK_HAS_TICKET;
    bool is_plain = task->context.phase == PHASE_NEW && !(task->flags & ~plain_flags) &&
                    !task->scope.cause && !task_is_cancelled(task) &&
                    !task_runtime(task)->inspector;
    const claim *claims = task_claims(task);
    for (size_t index = 0; is_plain && index < task->claim_count; index++) {
        is_plain = atomic_load_explicit(&claims[index].granted, memory_order_relaxed) &&
                   !claims[index].queue->gear->poison;
    }
    return is_plain;
}

/* For such a task that is placed on a GPU. */
static inline void task_start(task_record *task) {
    task->flags &= ~(uint32_t)TASK_SKIPS_FETCH;
    task->context.phase = PHASE_RUNNING;
}

/* The engine keeps a launch's state in a frame of its own, and restores the task's frame
 * afterwards. */
static inline void task_set_frame(task_record *task, void *frame) {
    task->context.frame = frame;
}

static inline void task_set_device(task_record *task, size_t index) {
    task->context.device = (uint8_t)index;
}

/* For a launch in the middle of a chain. */
static inline void task_note_launch(task_record *task) {
    task->flags |= TASK_HAS_LAUNCHED;
}

/* No code of the user's is left, so the engine may complete the task itself. */
static inline void task_leave_workers(task_record *task) {
    task->context.route = ROUTE_DEVICE;
}

typedef enum {
    CHAIN_GOES_ON, /* at its next segment, once its gears are on the host, as after a join */
    CHAIN_ENDS
} chain_outcome;

/* Says what the task does when it is next run. */
static inline void task_go_on(task_record *task, chain_outcome outcome) {
    GEARS_ASSERT(PEEK(task->pending_copies) == 0);
    task->context.phase = outcome == CHAIN_GOES_ON ? PHASE_JOINED : PHASE_ENDING;
}

/* ---- Failure. */

/* Makes the task end as skipped, because `cause` has lost one of its inputs. */
static inline void task_skip(task_record *task, failure *cause) {
    gears_scope_note_failure(&task->scope, gears_failure_retain(cause), RANK_SKIPPED);
}

/* For a failure that another task will meet: the nodes of a replay that falls back to running them
 * one by one, or the readers of what a transfer has sent. */
static inline void task_forget_failure(task_record *task) {
    gears_failure_release(task->scope.cause);
    task->scope.cause = NULL;
}

/* If the task has been cancelled, makes it end as cancelled and returns true. */
static inline bool task_take_cancellation(task_record *task) {
    bool is_cancelled = task_is_cancelled(task) && !(task->flags & TASK_ALWAYS);
    if (is_cancelled) {
        task_note_cancellation(task);
    }
    return is_cancelled;
}

/* ---- The replay of a kernel group. A replay leaves cancellation and poison to its nodes. But a
 * group that is launched as one CUDA graph makes no tasks for its nodes, so its replay must heed
 * both. */

static inline void replay_allow_cancellation(task_record *replay) {
    replay->flags &= ~(uint32_t)TASK_ALWAYS;
}

static inline void replay_allow_poison(task_record *replay) {
    replay->flags &= ~(uint32_t)TASK_LEAVES_POISON;
}

/* ---- Tools. */

static inline void task_note_watched(task_record *task) {
    task_add_flag(task, TASK_IS_WATCHED);
}

#endif
