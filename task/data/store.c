/* The public calls of the store: binding keys to gears, finding them, and taking snapshots. Every
 * version of the store's tree holds a reference to each gear in it. */
#include "task/data/store.h"

#include "base/error.h"
#include "llrb/tree.h"
#include "task/data/partition.h"
#include "task/sched/ready.h"

#include <inttypes.h>

static void retain_gear(void *gear) {
    gears_gear_retain(gear);
}

static void release_gear(void *gear) {
    gears_gear_release(gear);
}

int gears_store_create(gears_runtime *runtime) {
    static const tree_value_hooks hooks = {retain_gear, release_gear};
    return gears_tree_create_with_hooks(&hooks, &runtime->store.bindings);
}

int gears_store_find(gears_runtime *runtime, uint64_t key, gears_gear **gear) {
    void *value = NULL;
    if (!gears_tree_get(runtime->store.bindings, key, &value)) {
        return REFUSE(GEARS_ERROR_NOT_FOUND, "key %" PRIu64 " is not bound", key);
    }
    *gear = value;
    return GEARS_OK;
}

static int lock_store(gears_scope *scope, const char *call) {
    int status = gears_scope_check(scope, call);
    if (status == GEARS_OK) {
        pthread_mutex_lock(&scope_runtime(scope)->store.lock);
    }
    return status;
}

static int unlock_store(gears_scope *scope, int status) {
    pthread_mutex_unlock(&scope_runtime(scope)->store.lock);
    return status;
}

static int bind_key(gears_runtime *runtime, uint64_t key, gears_gear *gear) {
    if (!gear || gear->domain != runtime) {
        return REFUSE(GEARS_ERROR_INVALID, "only a gear that belongs to the runtime can be bound");
    }
    void *bound = NULL;
    if (gears_tree_get(runtime->store.bindings, key, &bound) && gear_is_promise(bound)) {
        return REFUSE(GEARS_ERROR_INVALID, "key %" PRIu64 " names a promise", key);
    }
    return gears_tree_put(runtime->store.bindings, key, gear);
}

int gears_bind(gears_scope *scope, uint64_t key, gears_gear *gear) {
    int status = lock_store(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    return unlock_store(scope, bind_key(scope_runtime(scope), key, gear));
}

/* To unbind a promise that is not settled breaks it, since nobody could keep it any more. */
static int unbind_key(gears_runtime *runtime, uint64_t key, task_record **ready) {
    gears_gear *gear = NULL;
    int status = gears_store_find(runtime, key, &gear);
    if (status != GEARS_OK) {
        return status;
    }
    gears_gear_retain(gear);
    status = gears_tree_delete(runtime->store.bindings, key);
    if (status == GEARS_OK && gear_is_promise(gear) && !gear->queue.has_contents) {
        gears_error_format(GEARS_ERROR_FAILED, "promise %" PRIu64 " was unbound, not kept", key);
        gears_promise_break(gear->root, gears_failure_make(GEARS_ERROR_FAILED), ready);
    }
    gears_gear_release(gear);
    return status;
}

int gears_unbind(gears_scope *scope, uint64_t key) {
    int status = lock_store(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    task_record *ready = NULL;
    status = unlock_store(scope, unbind_key(scope_runtime(scope), key, &ready));
    gears_schedule_all(ready);
    return status;
}

int gears_find(gears_scope *scope, uint64_t key, gears_gear **gear) {
    if (CLEAR_HANDLE(gear) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    int status = lock_store(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    return unlock_store(scope, gears_store_find(scope_runtime(scope), key, gear));
}

int gears_snapshot(gears_scope *scope, gears_tree **snapshot) {
    if (CLEAR_HANDLE(snapshot) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    int status = lock_store(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    return unlock_store(scope, gears_tree_snapshot(scope_runtime(scope)->store.bindings, snapshot));
}
