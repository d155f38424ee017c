/* The insides of the store, which binds keys to gears, and of promises. The store's lock guards
 * both.
 *
 * A promise is a root that belongs to no domain. It has no use for a dependency queue: the tasks
 * that need it wait in a list. A task that declares that it will write the promise is its *keeper*.
 * A promise is *settled* once it has contents; it is then *kept*, or *broken* if it is poisoned
 * too. */
#ifndef GEARS_TASK_DATA_STORE_H
#define GEARS_TASK_DATA_STORE_H

#include <gears/store.h>

#include "task/cancel/waits.h"
#include "task/data/gear.h"
#include "task/task.h"

/* A task's wait for a promise. After its claims, a task has one for each promise that it needs. The
 * wait is in two lists, so that keeping a promise and cancelling a scope each look only at the
 * waits that they end. */
typedef struct {
    claim *access;
    list_link promise_link; /* in the promise's waits; in no list once the wait is over */
    wait_entry entry;       /* in the outer scope's promise_waits */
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

/* Undoes gears_promise_find for a task that was then refused: unbinds the key if its promise is not
 * settled, and has no keeper and no waits. */
void gears_promise_forget_if_unused(gears_runtime *runtime, uint64_t key);

/* Refuses a task that would both need and keep the promise, or would be its second writer. */
int gears_promise_check(const gears_gear *promise, unsigned mode);

/* Does for a promise what dep_enqueue does for a gear, and takes a reference to the promise.
 * Returns false if the claim must wait. `wait` is used only if the claim needs the promise. */
bool gears_promise_enqueue(claim *added, promise_wait *wait);

/* Breaks a promise that is not settled, and pushes the tasks that become ready on `ready`. It takes
 * over the reference to `cause`. */
void gears_promise_break(gear_root *promise, failure *cause, task_record **ready);

/* ---- With the store not locked. */

/* Ends a claim on a promise. If the claim is the keeper's and the promise is not settled, it breaks
 * the promise. */
void gears_promise_leave(claim *held, task_record **ready);

/* For a keeper that is sure to fail: breaks the promises that it has not kept yet. */
void gears_promises_give_up(task_record *keeper, failure *cause);

/* Whether a task of the scope, or a child of one, waits for a promise. */
bool gears_scope_awaits_promise(outer_scope *outer);

/* These end all the waits below a scope that is cancelled, or one wait. The claims are left not
 * granted, so the tasks end as cancelled. */
void gears_promises_withdraw_all(gears_scope *scope);
void gears_promise_withdraw(promise_wait *wait);

#endif
