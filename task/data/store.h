/* The insides of the store and of promises.
 *
 * A promise is a root with a list of the tasks that wait for it, under the store's lock. It is
 * *settled* once it has contents: kept, or broken if it is poisoned too. */
#ifndef GEARS_TASK_DATA_STORE_H
#define GEARS_TASK_DATA_STORE_H

#include <gears/store.h>

#include "task/data/gear.h"
#include "task/task.h"

/* A task has one of these after its claims for each promise that it needs. It is in two lists, so
 * that neither a keep nor a cancel looks at the waits that are not its own. */
typedef struct {
    claim *access;
    list_link promise_link; /* in the promise's waits; in no list once the wait is over */
    list_link scope_link;   /* in the outer scope's promise_waits */
} promise_wait;

static inline promise_wait *task_promise_waits(const task_record *task) {
    return (promise_wait *)(void *)(task_claims(task) + task->claim_count);
}

static inline bool promise_wait_is_over(const promise_wait *wait) {
    return list_is_empty(&wait->promise_link);
}

int gears_store_create(gears_runtime *runtime);

/* ---- With the store locked. */

int gears_store_find(gears_runtime *runtime, uint64_t key, gears_gear **gear);

/* Makes the promise if the key is not bound. */
int gears_promise_find(gears_runtime *runtime, uint64_t key, gears_gear **gear);

/* Undoes gears_promise_find for a task that was then refused. */
void gears_promise_forget_if_unused(gears_runtime *runtime, uint64_t key);

int gears_promise_check(const gears_gear *promise, unsigned mode);

/* Returns false if the claim must wait. `wait` is used only if the claim needs the promise. */
bool gears_promise_enqueue(claim *added, promise_wait *wait);

/* Breaks a promise that is not settled. It takes over the reference to `cause`. */
void gears_promise_break(gear_root *promise, failure *cause, task_record **ready);

/* ---- With the store not locked. */

/* Ends a claim on a promise, and breaks the promise if the claim was its keeper's. */
void gears_promise_leave(claim *held, task_record **ready);

/* Breaks the promises that a task which is sure to fail has undertaken and not kept. */
void gears_promises_give_up(task_record *keeper, failure *cause);

/* Whether a task of the scope, or a child of one, waits for a promise. */
bool gears_scope_awaits_promise(outer_scope *outer);

/* These end waits for promises, and leave the claims not granted. */
void gears_promises_withdraw_all(outer_scope *outer);
void gears_promise_withdraw(promise_wait *wait);

#endif
