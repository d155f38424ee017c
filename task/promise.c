/* Promises: waiting for them, keeping them and breaking them. */
#include "task/store.h"

#include "base/error.h"
#include "task/worker.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_settled(const gears_gear *promise) {
    return promise->node.has_contents;
}

static int make_promise(gears_runtime *runtime, uint64_t key, gears_gear **gear) {
    gear_root *root = gears_root_make(runtime, NULL, &(gears_data){.kind = GEARS_STRUCT});
    if (!root) {
        return no_memory_for("a promise");
    }
    root->key = key;
    *gear = &root->gear;
    int status = gears_tree_put(runtime->store, key, *gear);
    gears_root_release(root);
    return status;
}

int gears_promise_find(gears_runtime *runtime, uint64_t key, gears_gear **gear) {
    void *bound = NULL;
    if (!gears_tree_get(runtime->store, key, &bound)) {
        return make_promise(runtime, key, gear);
    }
    if (!gear_is_promise(bound)) {
        return REFUSE(GEARS_ERROR_INVALID, "key %" PRIu64 " names a gear, not a promise", key);
    }
    *gear = bound;
    return GEARS_OK;
}

static int refuse_second_writer(const gears_gear *promise) {
    return REFUSE(GEARS_ERROR_INVALID, "promise %" PRIu64 " %s already", promise->root->key,
                  !is_settled(promise) ? "has a keeper"
                  : promise->poison    ? "is broken"
                                       : "is kept");
}

int gears_promise_check(const gears_gear *promise, unsigned mode) {
    if ((mode & GEARS_UPDATE) == GEARS_UPDATE) {
        return REFUSE(GEARS_ERROR_INVALID, "a task cannot both need and keep promise %" PRIu64,
                      promise->root->key);
    }
    if ((mode & GEARS_WRITE) && (is_settled(promise) || promise->root->has_keeper)) {
        return refuse_second_writer(promise);
    }
    return GEARS_OK;
}

/* A cancellation sets its flag and then withdraws the waiters under the store's lock. So it is
 * either seen here, or finds the claim. */
bool gears_promise_enrol(claim *added) {
    gear_root *promise = added->node->gear->root;
    root_retain(promise);
    if (added->mode & GEARS_WRITE) {
        promise->has_keeper = true;
        return true;
    }
    if (is_settled(&promise->gear)) {
        atomic_store_explicit(&added->granted, true, memory_order_relaxed);
        return true;
    }
    if (scope_is_cancelled(&added->task->scope)) {
        return true;
    }
    if (!added->node->tail) {
        list_append(&promise->runtime->awaited_promises, &promise->link);
    }
    gears_order_append(added);
    return false;
}

/* Relaxed, here and below: the store's lock guards the list. */
static claim *take_waiters(gear_root *promise) {
    promise->gear.node.tail = NULL;
    return atomic_exchange_explicit(&promise->gear.node.head, NULL, memory_order_relaxed);
}

static claim *unlink_from_next(claim *waiter) {
    return atomic_exchange_explicit(&waiter->next, NULL, memory_order_relaxed);
}

static void settle(gear_root *promise, task_record **ready) {
    promise->gear.node.has_contents = true;
    list_remove(&promise->link);
    claim *waiter = take_waiters(promise);
    while (waiter) {
        claim *next = unlink_from_next(waiter);
        atomic_store_explicit(&waiter->granted, true, memory_order_relaxed);
        gears_order_unblock(waiter->task, ready);
        waiter = next;
    }
}

void gears_promise_break(gear_root *promise, failure *cause, task_record **ready) {
    gear_set_poison(&promise->gear, cause);
    settle(promise, ready);
}

static failure *why_not_kept(const task_record *keeper, const gear_root *promise) {
    if (keeper->scope.cause) {
        return gears_failure_retain(keeper->scope.cause);
    }
    gears_error_format(GEARS_ERROR_FAILED, "task '%s' ended and did not keep promise %" PRIu64,
                       code_name(keeper->code), promise->key);
    return gears_failure_make(GEARS_ERROR_FAILED);
}

void gears_promise_leave(claim *held, task_record **ready) {
    gear_root *promise = held->node->gear->root;
    if (held->mode & GEARS_WRITE) {
        pthread_mutex_lock(&promise->runtime->store_lock);
        if (!is_settled(&promise->gear)) {
            gears_promise_break(promise, why_not_kept(held->task, promise), ready);
        }
        pthread_mutex_unlock(&promise->runtime->store_lock);
    }
    gears_root_release(promise);
}

/* On success the promise owns `copy`. */
static int keep(gears_runtime *runtime, uint64_t key, gears_struct copy, task_record **ready) {
    gears_gear *promise = NULL;
    int status = gears_promise_find(runtime, key, &promise);
    if (status != GEARS_OK) {
        return status;
    }
    if (is_settled(promise)) {
        return refuse_second_writer(promise);
    }
    promise->root->storage = copy.pointer;
    promise->data.user = copy;
    settle(promise->root, ready);
    return GEARS_OK;
}

int gears_keep(gears_scope *scope, uint64_t key, const void *value, size_t size) {
    int status = gears_scope_check(scope);
    if (status != GEARS_OK) {
        return status;
    }
    if (size > 0 && !value) {
        return REFUSE(GEARS_ERROR_INVALID, "the value of promise %" PRIu64 " is NULL", key);
    }
    gears_struct copy = {.size = size};
    if (size > 0) {
        copy.pointer = malloc(size);
        if (!copy.pointer) {
            return no_memory_for("the value of a promise");
        }
        memcpy(copy.pointer, value, size);
    }
    gears_runtime *runtime = scope_runtime(scope);
    task_record *ready = NULL;
    pthread_mutex_lock(&runtime->store_lock);
    status = keep(runtime, key, copy, &ready);
    pthread_mutex_unlock(&runtime->store_lock);
    if (status != GEARS_OK) {
        free(copy.pointer);
    }
    gears_schedule_all(ready);
    return status;
}

static void withdraw_from(gear_root *promise, const gears_scope *scope, task_record **ready) {
    claim *waiter = take_waiters(promise);
    while (waiter) {
        claim *next = unlink_from_next(waiter);
        const gears_scope *own = &waiter->task->scope;
        if (own == scope || &own->outer->scope == scope) {
            gears_order_unblock(waiter->task, ready);
        } else {
            gears_order_append(waiter);
        }
        waiter = next;
    }
    if (!promise->gear.node.tail) {
        list_remove(&promise->link);
    }
}

void gears_promises_withdraw(gears_runtime *runtime, const gears_scope *scope) {
    task_record *ready = NULL;
    pthread_mutex_lock(&runtime->store_lock);
    LIST_EACH (link, &runtime->awaited_promises) {
        withdraw_from(CONTAINER_OF(link, gear_root, link), scope, &ready);
    }
    pthread_mutex_unlock(&runtime->store_lock);
    gears_schedule_all(ready);
}

bool gears_promises_are_awaited(gears_runtime *runtime) {
    pthread_mutex_lock(&runtime->store_lock);
    bool any = !list_is_empty(&runtime->awaited_promises);
    pthread_mutex_unlock(&runtime->store_lock);
    return any;
}
