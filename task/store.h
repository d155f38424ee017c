/* The insides of the store and of promises.
 *
 * A promise is a root whose node is used as a plain list of waiting claims, under the store's
 * lock. It is *settled* once it has contents: kept, or broken if it is poisoned too. */
#ifndef GEARS_TASK_STORE_H
#define GEARS_TASK_STORE_H

#include <gears/store.h>

#include "task/gear.h"
#include "task/task.h"

int gears_store_create(gears_runtime *runtime);

/* ---- With the store locked. */

int gears_store_find(gears_runtime *runtime, uint64_t key, gears_gear **gear);

/* Makes the promise if the key is not bound. */
int gears_promise_find(gears_runtime *runtime, uint64_t key, gears_gear **gear);

/* Undoes gears_promise_find for a task that was then refused. */
void gears_promise_forget_if_unused(gears_runtime *runtime, uint64_t key);

int gears_promise_check(const gears_gear *promise, unsigned mode);

/* Returns false if the claim must wait. */
bool gears_promise_enrol(claim *added);

/* Breaks a promise that is not settled. It takes over the reference to `cause`. */
void gears_promise_break(gear_root *promise, failure *cause, task_record **ready);

/* ---- With the store not locked. */

/* Ends a claim on a promise, and breaks the promise if the claim was its keeper's. */
void gears_promise_leave(claim *held, task_record **ready);

/* Breaks the promises that a task which is sure to fail has undertaken and not kept. */
void gears_promises_give_up(task_record *keeper, failure *cause);

/* These end waits for promises, and leave the claims not granted. */
void gears_promises_withdraw_cancelled(gears_runtime *runtime);
void gears_promise_withdraw(const claim *waiting);

#endif
