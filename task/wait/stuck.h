/* Finding the tasks that cannot go on until something happens outside.
 *
 * Workers run on meanwhile, so the walk touches only tasks that cannot move. With the lobby and the
 * store locked, those are the tasks that wait for a promise or a token, and the acquisitions; then
 * whatever is queued on a gear that one of those, or a parent of one, holds. */
#ifndef GEARS_TASK_WAIT_STUCK_H
#define GEARS_TASK_WAIT_STUCK_H

#include "task/task.h"

typedef struct {
    task_record *task;
    const gears_gear *gear;    /* what it waits for; NULL for a token, or for an acquisition */
    const task_record *holder; /* of that gear; NULL for a promise */
} stuck_task;

/* Whose stuck tasks are wanted: one task, or else an outer scope's, or else everybody's. */
typedef struct {
    outer_scope *outer;
    task_record *task;
} stuck_subject;

/* `cause` is the task, not the subject's, that this one is stuck behind in the end; or NULL.
 * Returns false to end the walk. */
typedef bool stuck_visitor(stuck_task stuck, const stuck_task *cause, void *user);

/* The walk starts from the subject's own causes, and then goes through the others in case they lead
 * to the subject. It passes at most `budget` tasks that are not the subject's, so that it does not
 * cost in proportion to those. */
typedef struct {
    stuck_subject subject;
    size_t budget;
    size_t budget_once_found; /* what is left of it at most, once it has a task of the subject's */
    stuck_visitor *visit;
    void *user;
} stuck_search;

enum {
    LEAST_STUCK_BUDGET = 256,
    STUCK_BUDGET_PER_MS = 1000
};

/* A budget that takes a few hundredths of the time that its thread has waited. */
static inline size_t stuck_budget_for(int64_t waited_ms) {
    return LEAST_STUCK_BUDGET + STUCK_BUDGET_PER_MS * lesser((size_t)waited_ms, UINT32_MAX);
}

/* In the lobby: visits each stuck task of the subject once, causes before their effects. Returns
 * false if the budget ran out. */
bool gears_visit_stuck(gears_runtime *runtime, const stuck_search *search);

#endif
