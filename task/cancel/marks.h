/* Whether a task is cancelled.
 *
 * An outer scope is cancelled by a flag. A task has no list of its children, so it cancels them by
 * a *mark* on its scope, and each descendant looks for that among its ancestors. A loop is stopped
 * likewise. Tasks look only while their outer scope counts such a mark (`cancellations`), which is
 * from its making until the marked task has joined. Otherwise this costs them nothing.
 *
 * A task's header has no room, so the marks are bits of its scope's `rank` (failure.h). A marked
 * scope therefore has a failure: at least the *marker*, which ranks after any other. That also
 * keeps the task off the fast paths until join.h has taken the mark off. */
#ifndef GEARS_TASK_CANCEL_MARKS_H
#define GEARS_TASK_CANCEL_MARKS_H

#include "task/task.h"

/* For any thread, while the scope's task lives. The acquire pairs with the store in
 * gears_scope_note_failure, before which `rank` is undefined. */
static inline uint64_t scope_marks(const gears_scope *scope) {
    return __atomic_load_n(&scope->cause, __ATOMIC_ACQUIRE)
               ? __atomic_load_n(&scope->rank, __ATOMIC_RELAXED) & RANK_MARK_BITS
               : 0;
}

/* Makes one of the COUNTED_MARKS. Returns false if the scope had it already. */
bool gears_scope_mark(gears_scope *scope, uint64_t mark);

/* For a task that has joined: takes those marks off its scope, and returns all that it had. */
uint64_t gears_scope_unmark(gears_scope *scope);

/* Whether the tasks in a scope are cancelled, by a mark there or above, or by the flag. */
bool gears_scope_cancels(gears_scope *scope);

/* The scope whose cancellation is the task's. A task that cancels its children does not mean the
 * system tasks and folds that serve it, so those are cancelled only if it is itself. It does mean
 * its replays. */
static inline gears_scope *task_cancelling_scope(const task_record *task) {
    bool is_runtimes =
        (task->flags & (TASK_ALWAYS | TASK_COMBINES)) && !(task->flags & TASK_HOLDS_GRAPH);
    return is_runtimes && !task_is_outer(task) ? task_of_scope(task->parent)->parent : task->parent;
}

bool gears_task_is_cancelled(const task_record *task);

static inline bool task_is_cancelled(const task_record *task) {
    return UNLIKELY(outer_has_cancellations(task->scope.outer)) && gears_task_is_cancelled(task);
}

/* Makes the task end as cancelled, whatever it does next. */
static inline void task_note_cancellation(task_record *task) {
    bool is_whole = outer_is_cancelled(task->scope.outer);
    gears_scope_note_failure(&task->scope,
                             is_whole ? gears_failure_cancelled() : gears_failure_cancelled_child(),
                             RANK_CANCELLED | MARK_IS_CANCELLED);
}

/* The loop of a piece or a group. */
task_record *gears_loop_of_piece(const task_record *piece);

static inline bool task_is_stopped_piece(const task_record *task) {
    return (task->flags & TASK_IS_PIECE) &&
           (scope_marks(&gears_loop_of_piece(task)->scope) & MARK_STOPS_LOOP);
}

#endif
