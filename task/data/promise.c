/* Promises: waiting for them, keeping them and breaking them. data/store.h defines the terms. */
#include "task/data/store.h"

#include "base/error.h"
#include "task/cancel/marks.h"
#include "task/meta.h"
#include "task/sched/ready.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_settled(const gears_gear *promise) {
    return promise->queue.has_contents;
}

static int make_promise(gears_runtime *runtime, uint64_t key, gears_gear **gear) {
    gear_root *root = gears_root_make(runtime, NULL, &(gears_data){.kind = GEARS_STRUCT});
    if (!root) {
        return no_memory_for("a promise");
    }
    root->key = key;
    *gear = &root->gear;
    int status = gears_tree_put(runtime->store.bindings, key, *gear);
    gears_root_release(root);
    return status;
}

int gears_promise_find(gears_runtime *runtime, uint64_t key, gears_gear **gear) {
    void *bound = NULL;
    if (!gears_tree_get(runtime->store.bindings, key, &bound)) {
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
    if (mode_reads(mode) && mode_writes(mode)) {
        return REFUSE(GEARS_ERROR_INVALID, "a task cannot both need and keep promise %" PRIu64,
                      promise->root->key);
    }
    if (mode_writes(mode) && (is_settled(promise) || promise->root->has_keeper)) {
        return refuse_second_writer(promise);
    }
    return GEARS_OK;
}

/* A cancellation sets its flag or mark, and then withdraws the scope's waits under the store's
 * lock. So either this function sees that, or the cancellation finds the wait. */
bool gears_promise_enqueue(claim *added, promise_wait *wait) {
    gear_root *promise = added->queue->gear->root;
    root_retain(promise);
    if (mode_writes(added->mode)) {
        promise->has_keeper = true;
        return true;
    }
    wait->access = added;
    list_init(&wait->promise_link);
    if (is_settled(&promise->gear)) {
        atomic_store_explicit(&added->granted, true, memory_order_relaxed);
        return true;
    }
    if (task_is_cancelled(added->task)) {
        return true;
    }
    list_append(&promise->promise_waits, &wait->promise_link);
    wait_list_add(&promise->runtime->store.promise_lists, &added->task->scope.outer->promise_waits,
                  &wait->entry);
    return false;
}

static void end_wait(promise_wait *wait, task_record **ready) {
    task_record *task = wait->access->task;
    list_remove(&wait->promise_link);
    wait_list_remove(&task->scope.outer->promise_waits, &wait->entry);
    task_unblock(task, ready);
}

static void settle(gear_root *promise, task_record **ready) {
    GEARS_ASSERT(!is_settled(&promise->gear));
    promise->gear.queue.has_contents = true;
    LIST_EACH (link, &promise->promise_waits) {
        promise_wait *wait = CONTAINER_OF(link, promise_wait, promise_link);
        /* Relaxed: counting down `unmet_claims`, in end_wait, publishes the grant. */
        atomic_store_explicit(&wait->access->granted, true, memory_order_relaxed);
        gears_scope_note_help(wait->access->task->scope.outer);
        end_wait(wait, ready);
    }
}

void gears_promise_break(gear_root *promise, failure *cause, task_record **ready) {
    gears_gear_set_poison(&promise->gear, cause);
    settle(promise, ready);
}

/* `cause` is NULL if the keeper succeeded. */
static void break_unless_kept(const claim *held, failure *cause, task_record **ready) {
    gear_root *promise = held->queue->gear->root;
    pthread_mutex_lock(&promise->runtime->store.lock);
    if (!is_settled(&promise->gear) && cause) {
        gears_promise_break(promise, gears_failure_retain(cause), ready);
    } else if (!is_settled(&promise->gear)) {
        gears_error_format(GEARS_ERROR_FAILED, "task '%s' ended and did not keep promise %" PRIu64,
                           code_name(held->task->code), promise->key);
        gears_promise_break(promise, gears_failure_make(GEARS_ERROR_FAILED), ready);
    }
    pthread_mutex_unlock(&promise->runtime->store.lock);
}

void gears_promise_leave(claim *held, task_record **ready) {
    if (mode_writes(held->mode)) {
        break_unless_kept(held, held->task->scope.cause, ready);
    }
    gears_root_release(held->queue->gear->root);
}

void gears_promises_give_up(task_record *keeper, failure *cause) {
    task_record *ready = NULL;
    const claim *claims = task_claims(keeper);
    for (size_t index = 0; index < keeper->claim_count; index++) {
        if (mode_keeps_promise(claims[index].mode)) {
            break_unless_kept(&claims[index], cause, &ready);
        }
    }
    gears_schedule_all(ready);
}

void gears_promise_forget_if_unused(gears_runtime *runtime, uint64_t key) {
    void *bound = NULL;
    const gears_gear *gear = gears_tree_get(runtime->store.bindings, key, &bound) ? bound : NULL;
    if (gear && gear_is_promise(gear) && !is_settled(gear) &&
        list_is_empty(&gear->root->promise_waits) && !gear->root->has_keeper) {
        /* With no memory the promise stays bound, which does no harm. */
        gears_tree_delete(runtime->store.bindings, key);
    }
}

/* With the store locked. On success the promise owns `copy`. */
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
    if (runtime->inspector) {
        gears_meta_promise_kept(promise);
    }
    settle(promise->root, ready);
    return GEARS_OK;
}

int gears_keep(gears_scope *scope, uint64_t key, const void *value, size_t size) {
    int status = gears_scope_check(scope, __func__);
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
    pthread_mutex_lock(&runtime->store.lock);
    status = keep(runtime, key, copy, &ready);
    pthread_mutex_unlock(&runtime->store.lock);
    if (status != GEARS_OK) {
        free(copy.pointer);
    }
    gears_schedule_all(ready);
    return status;
}

bool gears_scope_awaits_promise(outer_scope *outer) {
    pthread_mutex_lock(&outer->runtime->store.lock);
    bool awaits = !list_is_empty(&outer->promise_waits.members);
    pthread_mutex_unlock(&outer->runtime->store.lock);
    return awaits;
}

static task_record *task_of_wait(wait_entry *entry) {
    return CONTAINER_OF(entry, promise_wait, entry)->access->task;
}

static void withdraw(wait_entry *entry, void *ready) {
    end_wait(CONTAINER_OF(entry, promise_wait, entry), ready);
}

void gears_promises_withdraw_all(gears_scope *scope) {
    task_record *ready = NULL;
    pthread_mutex_lock(&scope_runtime(scope)->store.lock);
    gears_waits_cancel(&scope->outer->promise_waits, scope,
                       &(wait_kind){task_of_wait, withdraw, &ready});
    pthread_mutex_unlock(&scope_runtime(scope)->store.lock);
    gears_schedule_all(ready);
}

void gears_promise_withdraw(promise_wait *wait) {
    gears_runtime *runtime = task_runtime(wait->access->task);
    task_record *ready = NULL;
    pthread_mutex_lock(&runtime->store.lock);
    if (!promise_wait_is_over(wait)) {
        end_wait(wait, &ready);
    }
    pthread_mutex_unlock(&runtime->store.lock);
    gears_schedule_all(ready);
}
