/* Finding the *stuck* tasks: those that cannot go on until a promise is kept, a token is resumed or
 * an acquired gear is released. wait/report.c lists them to explain a stall or a timeout, and
 * wait/throttle.c counts them.
 *
 * A *cause* is a task that waits for a promise or a token, or an acquisition that a thread holds.
 * Its *effects* are the tasks that are queued, directly or behind other effects, on a gear that the
 * cause or one of its ancestors holds. A *walk* goes from causes to effects. Workers run on
 * meanwhile, which is safe because none of these tasks can move while the wait lock and the store's
 * lock are held. */
#ifndef GEARS_TASK_WAIT_STUCK_H
#define GEARS_TASK_WAIT_STUCK_H

#include "task/task.h"

typedef struct {
    task_record *task;
    const gears_gear *gear;    /* what it waits for; NULL for a token, or for an acquisition */
    const task_record *holder; /* of that gear; NULL for a promise */
} stuck_task;

/* Whose stuck tasks are wanted: `task` alone if that is set, or else those of `outer`, or else
 * all. */
typedef struct {
    outer_scope *outer;
    task_record *task;
} stuck_subject;

/* If `stuck` is an effect of a cause that is not the subject's, `cause` is that cause; otherwise it
 * is NULL. Returns false to end the walk. */
typedef bool stuck_visitor(stuck_task stuck, const stuck_task *cause, void *user);

/* A walk starts from the subject's own causes, and then goes through the other causes in case they
 * lead to the subject. It passes at most `budget` tasks that are not the subject's, so that its
 * cost does not grow with the backlogs of other scopes. */
typedef struct {
    stuck_subject subject;
    size_t budget;
    size_t budget_once_found; /* the budget is cut to this once a task of the subject is found */
    stuck_visitor *visit;
    void *user;
} stuck_search;

enum {
    LEAST_STUCK_BUDGET = 256,
    STUCK_BUDGET_PER_MS = 1000
};

/* A budget for which a walk takes a few hundredths of the time that its thread has waited. */
static inline size_t stuck_budget_for(int64_t waited_ms) {
    return LEAST_STUCK_BUDGET + STUCK_BUDGET_PER_MS * lesser((size_t)waited_ms, UINT32_MAX);
}

/* With the wait lock held: visits each stuck task of the subject once, causes before their effects.
 * Returns false if the budget ran out. */
bool gears_visit_stuck(gears_runtime *runtime, const stuck_search *search);

#endif
