/* The end of a join, for a task that handles its children: one that has cancelled them, or takes
 * their outcome as a value. control/children.c has the public calls. */
#ifndef GEARS_TASK_CANCEL_JOIN_H
#define GEARS_TASK_CANCEL_JOIN_H

#include "queue/timers.h"
#include "task/cancel/marks.h"

/* What a task keeps from its first call that takes an outcome. */
struct outcome_state {
    task_record *task;
    failure *cause;       /* of the last outcome, whose message the task may be reading; or NULL */
    gears_outcome *place; /* during a gears_try_join; else NULL */
    /* If the join has a timeout. Its timer then counts as a parked token, until the join ends. */
    bool is_timed;
    bool has_timed_out; /* under the wait lock, as is the timer */
    timer_entry timer;
};

static inline outcome_state *outcome_state_of(const task_record *task) {
    return task->context.extras ? task->context.extras->outcome_state : NULL;
}

/* Makes the state if there is none. It also keeps the task off the fast paths from now on. */
int gears_outcome_state_get(task_record *task, outcome_state **state);

/* The outcome for a failure, or NULL, of that rank. The state takes over the reference. */
gears_outcome gears_outcome_keep(outcome_state *state, failure *cause, uint64_t rank);

/* Whether gears_join_end may have anything to do. The flag comes first, since until then a timer
 * may write `cause`. */
static inline bool join_may_be_handled(const task_record *task) {
    return (task->flags & TASK_SKIPS_FAST_PATH) || task->scope.cause;
}

/* For a task whose children have all completed: takes off its marks, and any failure that it need
 * not end for. A second call does nothing. */
void gears_join_end(task_record *task);

/* For such a task, before that call: whether it is sure to end. */
bool gears_join_fails(const task_record *task);

#endif
