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

int gears_promise_check(const gears_gear *promise, unsigned mode);

/* Returns false if the claim must wait. */
bool gears_promise_enrol(claim *added);

/* Breaks a promise that is not settled. It takes over the reference to `cause`. */
void gears_promise_break(gear_root *promise, failure *cause, task_record **ready);

/* ---- With the store not locked. */

/* Ends a claim on a promise, and breaks the promise if the claim was its keeper's. */
void gears_promise_leave(claim *held, task_record **ready);

/* Ends the waits for promises of an outer scope's tasks, or of the task whose scope is given. */
void gears_promises_withdraw(gears_runtime *runtime, const gears_scope *scope);

bool gears_promises_are_awaited(gears_runtime *runtime);

#endif
