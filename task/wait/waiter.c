#include "task/wait/waiter.h"

#include "base/clock.h"
#include "task/run/serial.h"
#include "task/worker.h"

enum {
    ASK_AGAIN_MS = 1,
    THREAD_RETRY_MS = 100
};

/* ---- Waking. */

static void mark_awake(lobby_waiter *waiter) {
    waiter->runtime->blocked_holders -= waiter->is_blocked_holder;
    waiter->is_blocked_holder = false;
    waiter->is_asleep = false;
}

void gears_lobby_wake(lobby_waiter *waiter) {
    if (waiter->is_asleep) {
        mark_awake(waiter);
        gears_runtime *runtime = waiter->runtime;
        pthread_cond_broadcast(runtime->meta.is_serial ? &runtime->serial_news : &waiter->wake_up);
    }
}

static void wake_rest_list(list_link *list) {
    LIST_EACH (link, list) {
        gears_lobby_wake(CONTAINER_OF(link, lobby_waiter, rest_link));
    }
}

static size_t free_holders(const gears_runtime *runtime) {
    return acquisition_holders(&runtime->acquisitions) - runtime->blocked_holders;
}

/* A waiter with no timeout is woken only if it is sure to find a stall. */
static void wake_for_rest(gears_runtime *runtime) {
    if (runtime->meta.is_serial) {
        pthread_cond_broadcast(&runtime->serial_news);
    }
    if (!gears_lobby_sees_rest(runtime)) {
        return;
    }
    wake_rest_list(&runtime->rest_waiters);
    if (runtime->parked_count == 0 && free_holders(runtime) == 0) {
        wake_rest_list(&runtime->untimed_waiters);
    }
}

void gears_lobby_announce(gears_runtime *runtime) {
    lobby_enter(runtime);
    wake_for_rest(runtime);
    if (blocking_lacks_threads(&runtime->blocking)) {
        LIST_EACH (link, &runtime->waiters) {
            gears_lobby_wake(CONTAINER_OF(link, lobby_waiter, link));
        }
    }
    lobby_leave(runtime);
}

/* Only the fall to 0 needs the lobby. While a worker is awake there is no stall, and the last one
 * to sleep tells the lobby. */
void gears_lobby_task_returned(gears_runtime *runtime) {
    size_t count = atomic_load(&runtime->elsewhere);
    while (count > 1) {
        if (atomic_compare_exchange_weak(&runtime->elsewhere, &count, count - 1)) {
            return;
        }
    }
    lobby_enter(runtime);
    if (atomic_fetch_sub(&runtime->elsewhere, 1) == 1) {
        wake_for_rest(runtime);
    }
    lobby_leave(runtime);
}

/* A host's thread may run a release callback here, which a pthread_cancel must not cut short. */
void gears_lobby_run_elsewhere(worker *runner, task_record *task) {
    gears_runtime *runtime = task_runtime(task); /* first: the task may be freed */
    int cancel_state = thread_disable_cancel();
    gears_task_run(runner, task);
    gears_lobby_task_returned(runtime);
    thread_restore_cancel(cancel_state);
}

/* ---- Telling a stall. */

typedef enum {
    MAY_END,
    CANNOT_END,
    ASK_AGAIN
} verdict;

static bool workers_are_idle(gears_runtime *runtime) {
    return gears_shared_is_empty(runtime) &&
           sleepers_in(atomic_load(&runtime->sleep.counts)) == runtime->worker_count;
}

/* The order of the tests matters. Work moves from a queue to a worker, and from a worker to
 * elsewhere; the last of it cannot come back from there while we are in the lobby; and a worker
 * does not sleep while there is work that it queued. */
bool gears_lobby_sees_rest(gears_runtime *runtime) {
    return workers_are_idle(runtime) && atomic_load(&runtime->elsewhere) == 0;
}

bool gears_lobby_sees_standstill(gears_runtime *runtime, size_t tokens) {
    return gears_lobby_sees_rest(runtime) && runtime->parked_count == tokens &&
           free_holders(runtime) == (size_t)gears_thread_holds_a_gear(runtime);
}

/* A submitter puts its scope on the stack `submitted_to`, unless it is there, while it holds the
 * scope's lock. We take a scope off only while we hold that lock. So an empty stack means that no
 * submission is under way, and we look at no scope that has been idle since the last look. We only
 * try the locks, since their holders need not be quick. */
static void sweep_submitted_to(gears_runtime *runtime) {
    spin_take(&runtime->submitted_to_lock);
    while (runtime->submitted_to && spin_try(&runtime->submitted_to->lock)) {
        outer_scope *outer = runtime->submitted_to;
        runtime->submitted_to = outer->next_submitted_to;
        outer->is_submitted_to = false;
        spin_give(&outer->lock);
    }
    spin_give(&runtime->submitted_to_lock);
}

static bool is_submitted_to(gears_runtime *runtime) {
    spin_take(&runtime->submitted_to_lock);
    bool is_any = runtime->submitted_to != NULL;
    spin_give(&runtime->submitted_to_lock);
    return is_any;
}

/* A submitter may have counted a task, or enrolled it ahead of ours, and not yet queued it. So a
 * stall is certain only if the sweep took every scope, and none has come back since. */
static verdict judge(lobby_waiter *waiter) {
    gears_runtime *runtime = waiter->runtime;
    if (waiter->has_timeout || !gears_lobby_sees_standstill(runtime, 0) || waiter->holds(waiter)) {
        return MAY_END;
    }
    sweep_submitted_to(runtime);
    if (!gears_lobby_sees_rest(runtime) || waiter->holds(waiter)) {
        return MAY_END;
    }
    return is_submitted_to(runtime) ? ASK_AGAIN : CANNOT_END;
}

/* Whether the wait is held up by blocking tasks for which the system refuses a thread. Tasks of
 * another scope count only if nothing but the blocking threads could end the wait. */
static bool is_stalled_for_threads(const lobby_waiter *waiter) {
    gears_runtime *runtime = waiter->runtime;
    if (!blocking_lacks_threads(&runtime->blocking) || !gears_blocking_is_stalled(runtime) ||
        !workers_are_idle(runtime)) {
        return false;
    }
    blocking_backlog backlog = gears_blocking_backlog(&runtime->blocking, waiter->outer);
    return backlog.of_scope > 0 || (!waiter->has_timeout && runtime->parked_count == 0 &&
                                    atomic_load(&runtime->elsewhere) <= backlog.unfinished);
}

/* ---- Waiting. */

static void add_waiter(lobby_waiter *waiter) {
    gears_runtime *runtime = waiter->runtime;
    gears_condition_init(&waiter->wake_up);
    list_append(&runtime->waiters, &waiter->link);
    list_init(&waiter->scope_link);
    list_init(&waiter->rest_link);
    if (waiter->outer) {
        list_append(&waiter->outer->waiters, &waiter->scope_link);
    }
    if (waiter->wakes_at_rest) {
        list_append(&runtime->rest_waiters, &waiter->rest_link);
    } else if (!waiter->has_timeout) {
        list_append(&runtime->untimed_waiters, &waiter->rest_link);
    }
}

static void remove_waiter(lobby_waiter *waiter) {
    list_remove(&waiter->link);
    list_remove(&waiter->scope_link);
    list_remove(&waiter->rest_link);
    pthread_cond_destroy(&waiter->wake_up);
}

/* A thread that is cancelled while it waits on a condition has the mutex again. */
static void leave_cancelled(void *argument) {
    lobby_waiter *waiter = argument;
    mark_awake(waiter);
    remove_waiter(waiter);
    if (waiter->on_cancel) {
        waiter->on_cancel(waiter);
    }
    lobby_leave(waiter->runtime);
}

void gears_lobby_sleep(lobby_waiter *waiter, int64_t deadline_ns) {
    gears_runtime *runtime = waiter->runtime;
    waiter->is_asleep = true;
    waiter->is_blocked_holder =
        !waiter->has_timeout && gears_thread_holds_a_gear(runtime) && !waiter->holds(waiter);
    runtime->blocked_holders += waiter->is_blocked_holder;
    pthread_cleanup_push(leave_cancelled, waiter);
    gears_condition_wait(runtime->meta.is_serial ? &runtime->serial_news : &waiter->wake_up,
                         &runtime->lobby, deadline_ns);
    pthread_cleanup_pop(0);
    mark_awake(waiter);
}

static int64_t next_look(gears_runtime *runtime, verdict outlook, int64_t deadline) {
    if (outlook != ASK_AGAIN && !blocking_lacks_threads(&runtime->blocking)) {
        return deadline;
    }
    int64_t soon = gears_clock_deadline(outlook == ASK_AGAIN ? ASK_AGAIN_MS : THREAD_RETRY_MS);
    return soon < deadline ? soon : deadline;
}

/* Tasks that lack a thread may yet get one of those that are busy. So a wait with a timeout is told
 * of them only at its end, and none that is shorter than a stall takes. */
static int wait_for_condition(lobby_waiter *waiter, int64_t deadline) {
    gears_runtime *runtime = waiter->runtime;
    int64_t earliest_stall = gears_clock_deadline(BLOCKING_STALL_MS);
    for (;;) {
        if (runtime->meta.is_serial) {
            gears_serial_yield(waiter);
        }
        /* The verdicts come first: the last worker may count a completion, and sleep, at any time
         * before them. */
        bool lacks_threads = is_stalled_for_threads(waiter) && gears_clock_ns() >= earliest_stall;
        verdict outlook = judge(waiter);
        if (waiter->holds(waiter)) {
            return GEARS_OK;
        }
        bool is_over = waiter->steps_left == 0 || gears_clock_ns() >= deadline;
        if (outlook == CANNOT_END || (lacks_threads && (is_over || !waiter->has_timeout))) {
            return GEARS_ERROR_STALLED;
        }
        if (is_over) {
            return GEARS_ERROR_TIMEOUT;
        }
        gears_lobby_sleep(waiter, next_look(runtime, outlook, deadline));
    }
}

int gears_lobby_wait(lobby_waiter *waiter, int64_t timeout_ms) {
    int64_t patience_ms = waiter->runtime->meta.patience_ms;
    int64_t limit_ms = timeout_ms < 0 && patience_ms > 0 ? patience_ms : timeout_ms;
    waiter->has_timeout = timeout_ms >= 0;
    waiter->steps_left = gears_serial_steps(limit_ms);
    add_waiter(waiter);
    int status = wait_for_condition(waiter, gears_clock_deadline(limit_ms));
    remove_waiter(waiter);
    return status;
}
