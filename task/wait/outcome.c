/* The public calls that wait for an outer scope, and close it. A wait ends when the scope is empty,
 * and returns its *outcome*: success, its failure of least rank, or that it was cancelled. */
#include "task/wait/waiter.h"

#include "base/clock.h"
#include "base/error.h"
#include "task/meta.h"
#include "task/proxy.h"
#include "task/reduce/reduction.h"
#include "task/wait/descriptor.h"
#include "task/wait/polling.h"
#include "task/wait/report.h"
#include "task/wait/throttle.h"

/* ---- Polling, before the waiter sleeps. */

/* Without the wait lock. A waiter that may run tasks does so as soon as it gets a worker. Relaxed:
 * the time is a hint. */
static void poll_scope(const scope_watch *watch, int64_t start, bool may_run_tasks) {
    gears_runtime *runtime = watch->outer->runtime;
    wait_poll poll = {runtime, start,
                      atomic_load_explicit(&watch->outer->last_wait_ns, memory_order_relaxed),
                      .may_run_tasks = may_run_tasks};
    gears_poll_begin(&poll);
    bool polls = true;
    while (polls && !watch_is_over(watch)) {
        polls = !(may_run_tasks && runtime->work_while_waiting(watch)) && gears_poll_pause(&poll);
    }
}

/* With the wait lock held, which it gives up meanwhile. The caller is already among those that get
 * the next outcome. */
static void poll_unlocked(outer_scope *outer, int64_t start, int64_t timeout_ms) {
    gears_runtime *runtime = outer->runtime;
    scope_watch watch = {outer, atomic_load_explicit(&outer->outcomes, memory_order_relaxed)};
    wait_unlock(runtime);
    poll_scope(&watch, start, timeout_ms < 0 && runtime->work_while_waiting);
    wait_lock(runtime);
}

/* ---- Outcomes.
 *
 * The first waiter to see the scope empty takes the outcome, clears it, and gives a copy to every
 * thread that is waiting then, all without giving up the wait lock. So none of those threads can
 * miss the outcome, whatever is submitted next, and no later wait gets it again.
 * tests/models/outcome.pml checks this. */

typedef struct {
    thread_waiter base;
    list_link link; /* in the scope's outcome_waiters, until it has the outcome */
    failure *cause; /* NULL for success */
    uint64_t rank;
} outcome_waiter;

static bool has_outcome(const outcome_waiter *waiter) {
    return list_is_empty(&waiter->link);
}

static bool may_have_outcome(thread_waiter *base) {
    return has_outcome(CONTAINER_OF(base, outcome_waiter, base)) ||
           gears_scope_has_drained(base->outer, 0);
}

static void drop_outcome(thread_waiter *base) {
    outcome_waiter *waiter = CONTAINER_OF(base, outcome_waiter, base);
    list_remove(&waiter->link);
    gears_failure_release(waiter->cause);
}

/* Returns the scope's failure, or NULL, and leaves the scope neither failed nor cancelled. */
static failure *take_outcome(outer_scope *outer, uint64_t *rank) {
    spin_take(&outer->runtime->failure_lock);
    failure *cause = outer->scope.cause;
    *rank = cause ? outer->scope.rank : 0;
    outer->scope.cause = NULL;
    spin_give(&outer->runtime->failure_lock);
    if (!cause && outer_is_cancelled(outer)) {
        cause = gears_failure_cancelled();
        *rank = RANK_CANCELLED;
    }
    atomic_fetch_and(&outer->cancellations, ~(uint32_t)OUTER_CANCELLED);
    return cause;
}

static void deliver_outcome(outer_scope *outer) {
    uint64_t rank = 0;
    outer->descriptor.reported = atomic_load(&outer->finished); /* first: more may yet fail */
    failure *cause = take_outcome(outer, &rank);
    throttle_reset(outer);
    atomic_fetch_add_explicit(&outer->outcomes, 1, memory_order_relaxed);
    LIST_EACH (link, &outer->outcome_waiters) {
        outcome_waiter *waiter = CONTAINER_OF(link, outcome_waiter, link);
        list_remove(link);
        waiter->cause = gears_failure_retain(cause);
        waiter->rank = rank;
        gears_waiter_wake(&waiter->base);
    }
    gears_failure_release(cause);
}

/* Until the scope is empty, or the waiter has an outcome. */
static int wait_until_empty(outcome_waiter *waiter, int64_t timeout_ms) {
    outer_scope *outer = waiter->base.outer;
    int64_t start = gears_clock_ns();
    bool polls = timeout_ms != 0 && !outer->runtime->meta.is_serial;
    if (polls) {
        poll_unlocked(outer, start, timeout_ms);
    }
    bool is_over = polls && (has_outcome(waiter) || scope_pending(outer) == 0);
    int status = is_over ? GEARS_OK : gears_wait_until(&waiter->base, timeout_ms);
    atomic_store_explicit(&outer->last_wait_ns, gears_clock_ns() - start, memory_order_relaxed);
    return status;
}

/* For a scope that was seen empty: closes its reductions, and returns whether there is more to wait
 * for. Another thread may have closed the last one since. That counts the fold in the scope before
 * the reduction leaves the list, so the scope must be looked at again, and after the list. */
static bool has_folds_to_await(outer_scope *outer) {
    return (UNLIKELY(outer_has_reductions(outer)) && gears_reductions_close_all(&outer->scope)) ||
           scope_pending(outer) > 0;
}

static int64_t time_left_ms(int64_t timeout_ms, int64_t start_ns) {
    if (timeout_ms <= 0) {
        return timeout_ms;
    }
    int64_t left_ms = timeout_ms - (gears_clock_ns() - start_ns) / NS_PER_MS;
    return left_ms > 0 ? left_ms : 0;
}

/* For a wait with a timeout of 0 that has found tasks pending. The scope is looked at last, since
 * those may have ended before the runtime became quiescent. */
static bool polls_a_stall(outer_scope *outer) {
    return outer_has_descriptor(outer) && gears_is_stalled(outer->runtime) &&
           scope_pending(outer) > 0;
}

/* A wait closes the scope's reductions only once it is empty. Before that a task may still be
 * submitting contributions, and the tree would depend on when the wait began. */
static int wait_locked(outer_scope *outer, int64_t timeout_ms, bool is_interruptible,
                       uint64_t *rank) {
    outcome_waiter waiter = {.base = {.runtime = outer->runtime,
                                      .is_met = may_have_outcome,
                                      .outer = outer,
                                      .is_interruptible = is_interruptible,
                                      .on_cancel = drop_outcome}};
    list_append(&outer->outcome_waiters, &waiter.link);
    int64_t start_ns = timeout_ms > 0 ? gears_clock_ns() : 0;
    int status = wait_until_empty(&waiter, timeout_ms);
    while (status == GEARS_OK && !has_outcome(&waiter) && has_folds_to_await(outer)) {
        status = wait_until_empty(&waiter, time_left_ms(timeout_ms, start_ns));
    }
    if (status == GEARS_OK && !has_outcome(&waiter)) {
        deliver_outcome(outer);
    }
    if (status == GEARS_ERROR_TIMEOUT && timeout_ms == 0 && polls_a_stall(outer)) {
        status = GEARS_ERROR_STALLED;
    }
    gears_descriptor_waited(outer, status);
    if (status != GEARS_OK) {
        status = gears_report_wait(outer->runtime, (stuck_subject){.outer = outer}, status,
                                   waiter.base.was_interrupted ? 0 : timeout_ms);
    } else if (waiter.cause) {
        status = gears_failure_deliver(waiter.cause, waiter.rank);
    }
    *rank = waiter.rank;
    drop_outcome(&waiter.base);
    return status;
}

static int check_waitable(gears_scope *scope, const char *call) {
    int status = gears_scope_check(scope, call);
    status = status == GEARS_OK ? gears_check_may_block(call) : status;
    return status == GEARS_OK && !scope_is_outer(scope) ? gears_outer_check(scope, call) : status;
}

static int after_wait(outer_scope *outer, int status) {
    return outer->runtime->inspector ? gears_meta_waited(outer, status) : status;
}

static int wait_for_scope(gears_scope *scope, int64_t timeout_ms, bool is_interruptible,
                          uint64_t *rank) {
    int status = check_waitable(scope, "gears_wait");
    if (status != GEARS_OK) {
        return status;
    }
    wait_lock(scope_runtime(scope));
    status = wait_locked(scope->outer, timeout_ms, is_interruptible, rank);
    wait_unlock(scope_runtime(scope));
    return after_wait(scope->outer, status);
}

int gears_wait(gears_scope *scope, int64_t timeout_ms) {
    return PROXY_HAS(scope, wait) ? proxy_ops_of(scope)->wait(scope, timeout_ms)
                                  : wait_for_scope(scope, timeout_ms, true, &(uint64_t){0});
}

int gears_wait_ranked(gears_scope *scope, uint64_t *rank) {
    *rank = 0;
    return wait_for_scope(scope, GEARS_FOREVER, false, rank);
}

int gears_scope_close(gears_scope *scope) {
    if (PROXY_HAS(scope, close)) {
        return proxy_ops_of(scope)->close(scope);
    }
    int status = check_waitable(scope, "gears_scope_close");
    if (status != GEARS_OK) {
        return status;
    }
    outer_scope *outer = scope->outer;
    gears_runtime *runtime = outer->runtime;
    if (outer == runtime->main_scope) {
        return REFUSE(GEARS_ERROR_INVALID, "the runtime's own scope is closed by destroying it");
    }
    wait_lock(runtime);
    status = wait_locked(outer, GEARS_FOREVER, false, &(uint64_t){0});
    if (status != GEARS_ERROR_STALLED) {
        atomic_store(&outer->state, SCOPE_CLOSED);
        gears_descriptor_close(outer);
        list_remove(&outer->link);
        list_append(&runtime->wait.closed_scopes, &outer->link);
    }
    wait_unlock(runtime);
    return after_wait(outer, status);
}
