/* Opening, cancelling and freeing outer scopes: those that are not a task's. wait/outcome.c waits
 * for them and closes them. */
#include "task/host/host.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "task/proxy.h"
#include "task/run/run.h"
#include "task/wait/descriptor.h"

#include <stdlib.h>

/* With the wait lock held. A closed scope is reused, and never freed early: scope.h says why. */
static outer_scope *make_scope(gears_runtime *runtime) {
    if (!list_is_empty(&runtime->wait.closed_scopes)) {
        list_link *link = runtime->wait.closed_scopes.next;
        list_remove(link);
        return CONTAINER_OF(link, outer_scope, link);
    }
    outer_scope *outer = gears_memory_zeroed(1, sizeof *outer);
    if (outer) {
        outer->scope.outer = outer;
        outer->runtime = runtime;
        list_init(&outer->waiters);
        list_init(&outer->outcome_waiters);
        list_init(&outer->parked_tokens.members);
        list_init(&outer->promise_waits.members);
        list_init(&outer->reductions);
        outer->cache.depot = &runtime->depot;
    }
    return outer;
}

int gears_scope_open(gears_runtime *runtime, gears_scope **scope) {
    if (CLEAR_HANDLE(scope) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    int status = gears_runtime_check(runtime);
    if (status != GEARS_OK) {
        return status;
    }
    wait_lock(runtime);
    outer_scope *outer = make_scope(runtime);
    if (outer) {
        atomic_store(&outer->cancellations, runtime->wait.is_closing ? OUTER_CANCELLED : 0);
        atomic_store(&outer->state, SCOPE_OPEN);
        list_append(&runtime->wait.open_scopes, &outer->link);
        *scope = &outer->scope;
    }
    wait_unlock(runtime);
    return outer ? GEARS_OK : no_memory_for("a scope");
}

void gears_scope_cancel(outer_scope *outer) {
    atomic_fetch_or(&outer->cancellations, OUTER_CANCELLED);
    gears_scope_end_waits(&outer->scope);
}

int gears_scope_set_nonblocking(gears_scope *scope, bool is_nonblocking) {
    int status = gears_outer_check(scope, __func__);
    if (status == GEARS_OK) {
        wait_lock(scope_runtime(scope));
        atomic_store(&scope->outer->state, is_nonblocking ? SCOPE_NONBLOCKING : SCOPE_OPEN);
        wait_unlock(scope_runtime(scope));
    }
    return status;
}

int gears_cancel(gears_scope *scope) {
    if (PROXY_HAS(scope, cancel)) {
        return proxy_ops_of(scope)->cancel(scope);
    }
    int status = gears_scope_check(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    outer_scope *outer = scope->outer;
    wait_lock(outer->runtime);
    gears_scope_cancel(outer);
    wait_unlock(outer->runtime);
    return GEARS_OK;
}

static void free_scopes_in(list_link *list) {
    LIST_EACH (link, list) {
        outer_scope *outer = CONTAINER_OF(link, outer_scope, link);
        GEARS_ASSERT(PEEK(outer->finished) == PEEK(outer->submitted) && PEEK(outer->weight) == 0);
        GEARS_ASSERT(list_is_empty(&outer->parked_tokens.members));
        GEARS_ASSERT(list_is_empty(&outer->promise_waits.members));
        GEARS_ASSERT(list_is_empty(&outer->reductions));
        GEARS_ASSERT(PEEK(outer->cancellations) < ONE_MARK);
        GEARS_ASSERT(outer->parked_tokens.groups.count + outer->promise_waits.groups.count == 0);
        gears_hash_table_take_all(&outer->parked_tokens.groups);
        gears_hash_table_take_all(&outer->promise_waits.groups);
        gears_descriptor_close(outer);
        gears_failure_release(outer->scope.cause);
        gears_pool_clear_cache(&outer->cache);
        free(outer);
    }
}

void gears_scopes_free(gears_runtime *runtime) {
    free_scopes_in(&runtime->wait.open_scopes);
    free_scopes_in(&runtime->wait.closed_scopes);
}
