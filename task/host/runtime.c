/* Creating and destroying a runtime.
 *
 * Destruction has four steps: cancel every scope; wait until no task is left; destroy the graphs
 * and gears, which brings borrowed data back from the GPUs; and stop the threads and free the rest.
 */
#include "task/host/host.h"

#include "allocator/memory.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/options.h"
#include "task/data/partition.h"
#include "task/data/store.h"
#include "task/device.h"
#include "task/graph/graph.h"
#include "task/meta.h"
#include "task/place/planner.h"
#include "task/run/workers.h"
#include "task/sched/blocking.h"
#include "task/system/acquire.h"
#include "task/timer/timer.h"
#include "task/wait/waiter.h"

#include <stdlib.h>

/* Sets up all that cannot fail, so that free_runtime works from here on. */
static void initialise(gears_runtime *runtime) {
    runtime->fork_generation = gears_fork_generation;
    gears_sleep_init(&runtime->sched.sleep);
    gears_loan_init(&runtime->sched.loan);
    gears_blocking_init(&runtime->blocking, gears_task_run_off_worker);
    gears_condition_init(&runtime->wait.serial_cond);
    pthread_mutex_init(&runtime->wait.mutex, NULL);
    pthread_mutex_init(&runtime->device_lock, NULL);
    pthread_mutex_init(&runtime->store.lock, NULL);
    pthread_mutex_init(&runtime->gears.lock, NULL);
    list_init(&runtime->wait.waiters);
    list_init(&runtime->wait.open_scopes);
    list_init(&runtime->wait.closed_scopes);
    list_init(&runtime->wait.untimed_waiters);
    list_init(&runtime->wait.quiescence_waiters);
    list_init(&runtime->wait.token_lists);
    list_init(&runtime->wait.used_descriptors);
    list_init(&runtime->wait.acquisitions.held);
    list_init(&runtime->store.promise_lists);
    list_init(&runtime->gears.roots);
    list_init(&runtime->gears.graphs);
    list_init(&runtime->gears.ended_partitions);
}

static int open_scope(gears_runtime *runtime, outer_scope **outer) {
    gears_scope *scope = NULL;
    int status = gears_scope_open(runtime, &scope);
    *outer = scope ? scope->outer : NULL;
    return status;
}

static int start(gears_runtime *runtime) {
    int status = gears_store_create(runtime);
    if (status == GEARS_OK) {
        status = gears_tree_create(&runtime->gears.spans);
    }
    if (status == GEARS_OK) {
        status = open_scope(runtime, &runtime->main_scope);
    }
    if (status == GEARS_OK) {
        status = open_scope(runtime, &runtime->system_scope);
    }
    return status == GEARS_OK ? gears_workers_start(runtime) : status;
}

/* Stops the threads and frees a runtime in which no task is left. Returns what the tools have to
 * report. */
static int free_runtime(gears_runtime *runtime, bool has_run) {
    gears_timer_thread_stop(runtime);
    gears_partitions_sweep(runtime);
    if (runtime_engine(runtime)) {
        gears_device_close(runtime_engine(runtime));
    }
    gears_blocking_stop(&runtime->blocking);
    gears_workers_stop(runtime);
    int status = runtime->inspector ? gears_inspector_close(runtime->inspector, has_run) : GEARS_OK;
    gears_planner_free(runtime_planner(runtime));
    gears_blocking_clear(&runtime->blocking);
    gears_scopes_free(runtime);
    gears_tree_destroy(runtime->store.bindings);
    gears_tree_destroy(runtime->gears.spans);
    gears_fifo_clear(&runtime->sched.normal);
    for (size_t index = 0; index < ORDERED_ROUTES; index++) {
        gears_priority_clear(&runtime->sched.ordered[index]);
    }
    gears_pool_clear_depot(&runtime->depot);
    gears_loan_clear(&runtime->sched.loan);
    pthread_cond_destroy(&runtime->wait.serial_cond);
    pthread_mutex_destroy(&runtime->wait.mutex);
    pthread_mutex_destroy(&runtime->device_lock);
    pthread_mutex_destroy(&runtime->store.lock);
    pthread_mutex_destroy(&runtime->gears.lock);
    free(runtime);
    return status;
}

static int make_runtime(const gears_runtime_options *options, bool reads_environment,
                        gears_runtime **runtime) {
    gears_runtime *made = gears_memory_zeroed(1, sizeof *made);
    if (!made) {
        return no_memory_for("a runtime");
    }
    initialise(made);
    int status = gears_options_apply(made, options);
    if (status == GEARS_OK) {
        status = gears_inspector_open(made, options, reads_environment);
    }
    if (status == GEARS_OK) {
        gears_options_set_limits(made, options);
        status = start(made);
    }
    if (status != GEARS_OK) {
        free_runtime(made, false);
        return status;
    }
    *runtime = made;
    return GEARS_OK;
}

int gears_runtime_make(const gears_runtime_options *options, bool reads_environment,
                       gears_runtime **runtime) {
    int cancel_state = thread_disable_cancel();
    int status = gears_forks_watch();
    if (status == GEARS_OK) {
        status = make_runtime(options, reads_environment, runtime);
    }
    thread_restore_cancel(cancel_state);
    return status;
}

int gears_runtime_create_sized(const gears_runtime_options *options, size_t size,
                               gears_runtime **runtime) {
    if (CLEAR_HANDLE(runtime) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    gears_runtime_options given;
    int status = gears_options_copy(&given, sizeof given, options, size);
    return status == GEARS_OK ? gears_runtime_make(&given, true, runtime) : status;
}

/* From here on no task waits for a promise or an acquired gear, and none parks on a token. */
static void cancel_everything(gears_runtime *runtime) {
    wait_lock(runtime);
    runtime->wait.is_closing = true;
    atomic_store(&runtime->sched.sleep.skips_search, true);
    LIST_EACH (link, &runtime->wait.open_scopes) {
        gears_scope_cancel(CONTAINER_OF(link, outer_scope, link));
    }
    gears_acquisitions_end(runtime);
    wait_unlock(runtime);
}

/* After cancel_everything, a quiescent runtime has no task left, unless a thread that resumes a
 * token is on its way to queue one. Until it has, that token counts as parked. */
static bool has_drained(thread_waiter *waiter) {
    return waiter->runtime->wait.parked_count == 0 && gears_is_quiescent(waiter->runtime);
}

/* With the wait lock held. Returns whether any was open. */
static bool close_reductions(gears_runtime *runtime) {
    if (atomic_load_explicit(&runtime->gears.open_reductions, memory_order_relaxed) == 0) {
        return false;
    }
    LIST_EACH (link, &runtime->wait.open_scopes) {
        gears_reductions_close_all(&CONTAINER_OF(link, outer_scope, link)->scope);
    }
    return true;
}

static void drain(gears_runtime *runtime) {
    thread_waiter waiter = {
        .runtime = runtime, .is_met = has_drained, .wakes_when_quiescent = true};
    wait_lock(runtime);
    do {
        gears_wait_until(&waiter, INT64_MAX);
    } while (close_reductions(runtime));
    wait_unlock(runtime);
}

/* A gear needs a task to destroy it only to bring borrowed data back to its lender. If that task is
 * refused, the gear is retired as it is, and the failure is recorded in `scope`. */
static void destroy_gear(gears_scope *scope, gear_root *root) {
    if ((root->is_borrowed && root->on_device) || root->is_borrowed_on_device) {
        int status = gears_destroy(scope, &root->gear);
        if (status == GEARS_OK) {
            drain(scope_runtime(scope));
            return;
        }
        gears_scope_note_failure(scope, gears_failure_make(status), 0);
    }
    bool calls_back = root->release != NULL;
    list_remove(&root->link);
    gears_root_retire(root);
    if (calls_back) {
        drain(scope_runtime(scope)); /* in case the callback submitted something */
    }
}

/* The graphs go first, since their cleanups may use gears. Returns why a borrowed gear's last
 * contents were lost, or NULL. */
static failure *destroy_graphs_and_gears(gears_runtime *runtime) {
    gears_scope *scope = &runtime->system_scope->scope;
    gears_failure_release(scope->cause);
    scope->cause = NULL;
    while (!list_is_empty(&runtime->gears.graphs) || !list_is_empty(&runtime->gears.roots)) {
        if (list_is_empty(&runtime->gears.graphs)) {
            destroy_gear(scope, CONTAINER_OF(runtime->gears.roots.next, gear_root, link));
        } else if (gears_graphs_destroy_next(runtime)) {
            drain(runtime); /* in case a cleanup submitted something */
        }
    }
    return gears_failure_retain(scope->cause);
}

int gears_runtime_destroy(gears_runtime *runtime) {
    if (!runtime) {
        return GEARS_OK;
    }
    int status = gears_runtime_check(runtime);
    if (status == GEARS_OK) {
        status = gears_check_may_block("gears_runtime_destroy");
    }
    if (status == GEARS_OK && atomic_load(&runtime->distributed_count) > 0) {
        status = REFUSE(GEARS_ERROR_INVALID, "close the distributed scopes first");
    }
    if (status != GEARS_OK) {
        return status;
    }
    int cancel_state = thread_disable_cancel();
    cancel_everything(runtime);
    drain(runtime);
    failure *loss = destroy_graphs_and_gears(runtime);
    status = free_runtime(runtime, true);
    status = loss ? REFUSE(loss->status, "borrowed memory is stale: %s", loss->message) : status;
    gears_failure_release(loss);
    thread_restore_cancel(cancel_state);
    return status;
}

size_t gears_runtime_workers(const gears_runtime *runtime) {
    return runtime ? runtime->worker_count : 0;
}

gears_scope *gears_runtime_scope(gears_runtime *runtime) {
    return runtime ? &runtime->main_scope->scope : NULL;
}
