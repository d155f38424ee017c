/* Making marks, and finding them among a task's ancestors: see marks.h.
 *
 * The count is relaxed. A running task only polls it. A task that is about to wait looks under a
 * lock, which the canceller takes after it has made its mark. */
#include "task/cancel/marks.h"

#include "task/runtime.h"

/* The count rises first, so that whoever finds the mark made already can rely on it. */
bool gears_scope_mark(gears_scope *scope, uint64_t mark) {
    _Atomic uint32_t *cancellations = &scope->outer->cancellations;
    atomic_fetch_add_explicit(cancellations, ONE_MARK, memory_order_relaxed);
    uint64_t had = gears_scope_note_failure(scope, gears_failure_cancelled(), RANK_MARKER | mark);
    if (had & mark) {
        atomic_fetch_sub_explicit(cancellations, ONE_MARK, memory_order_relaxed);
    }
    return !(had & mark);
}

/* No other thread looks at the scope of a task that has joined. */
uint64_t gears_scope_unmark(gears_scope *scope) {
    uint64_t marks = scope_marks(scope);
    if (marks & COUNTED_MARKS) {
        GEARS_ASSERT((marks & COUNTED_MARKS) != COUNTED_MARKS); /* a loop runs no user's segment */
        scope->rank &= ~COUNTED_MARKS;
        scope->cause = scope->rank == RANK_MARKER ? NULL : scope->cause;
        atomic_fetch_sub_explicit(&scope->outer->cancellations, ONE_MARK, memory_order_relaxed);
    }
    return marks;
}

/* The tasks on the way to a mark are cancelled too. To note that keeps the next search short, so a
 * deep tree is cancelled in linear time. */
bool gears_scope_cancels(gears_scope *scope) {
    if (outer_is_cancelled(scope->outer)) {
        return true;
    }
    gears_scope *above = scope;
    while (!scope_is_outer(above) &&
           !(scope_marks(above) & (MARK_CANCELS_CHILDREN | MARK_IS_CANCELLED))) {
        above = task_of_scope(above)->parent;
    }
    if (scope_is_outer(above)) {
        return false;
    }
    for (; scope != above; scope = task_of_scope(scope)->parent) {
        task_note_cancellation(task_of_scope(scope));
    }
    return true;
}

/* Another process relies on a transfer, so that is never cancelled. There is no need to search if
 * the only mark is the task's own. */
bool gears_task_is_cancelled(const task_record *task) {
    if (task->flags & TASK_IS_TRANSFER) {
        return false;
    }
    bool is_marked = (scope_marks(&task->scope) & COUNTED_MARKS) != 0;
    uint32_t cancellations =
        atomic_load_explicit(&task->scope.outer->cancellations, memory_order_relaxed);
    return !(is_marked && cancellations == ONE_MARK) &&
           gears_scope_cancels(task_cancelling_scope(task));
}

/* The flags of a loop and its groups do not change while they have children. */
task_record *gears_loop_of_piece(const task_record *piece) {
    task_record *above = task_of_scope(piece->parent);
    while (above->flags & TASK_IS_PIECE) {
        above = task_of_scope(above->parent);
    }
    return above;
}
