/* The one loop in which outside threads sleep, the events that wake them, and the test for a stall
 * (deadlock detection). wait/waiter.h defines the terms. Static functions here need the wait
 * lock. */
#include "task/wait/waiter.h"

#include "base/clock.h"
#include "task/sched/blocking.h"
#include "task/sched/ready.h"
#include "task/wait/descriptor.h"
#include "task/wait/holders.h"

enum {
    ASK_AGAIN_MS = 1,
    INTERRUPT_MS = 20,
    THREAD_RETRY_MS = 100
};

/* ---- Waking. */

static void mark_awake(thread_waiter *waiter) {
    waiter->runtime->wait.blocked_holders -= waiter->is_blocked_holder;
    waiter->is_blocked_holder = false;
    waiter->is_asleep = false;
}

void gears_waiter_wake(thread_waiter *waiter) {
    if (waiter->is_asleep) {
        mark_awake(waiter);
        gears_runtime *runtime = waiter->runtime;
        pthread_cond_broadcast(runtime->meta.is_serial ? &runtime->wait.serial_cond
                                                       : &waiter->wake_up);
    }
}

/* Wakes the waiters of a list that goes through their `idle_link`. */
static void wake_idle_list(list_link *list) {
    LIST_EACH (link, list) {
        gears_waiter_wake(CONTAINER_OF(link, thread_waiter, idle_link));
    }
}

/* The threads that hold a gear and may yet release it: they do not sleep in an untimed wait. */
static size_t unblocked_holders(const gears_runtime *runtime) {
    GEARS_ASSERT(runtime->wait.blocked_holders <= acquisition_holders(&runtime->wait.acquisitions));
    return acquisition_holders(&runtime->wait.acquisitions) - runtime->wait.blocked_holders;
}

/* Whether a token could yet be resumed, or an acquired gear released. */
static bool may_be_unblocked(const gears_runtime *runtime) {
    return runtime->wait.parked_count > 0 || unblocked_holders(runtime) > 0;
}

/* Quiescence wakes the waiters that asked for it. It wakes the others that have no timeout only if
 * no token and no acquired gear could end their waits, so that they would find a stall. */
static void wake_if_quiescent(gears_runtime *runtime) {
    if (runtime->meta.is_serial) {
        pthread_cond_broadcast(&runtime->wait.serial_cond);
    }
    if (!gears_is_quiescent(runtime)) {
        return;
    }
    wake_idle_list(&runtime->wait.quiescence_waiters);
    if (!may_be_unblocked(runtime)) {
        wake_idle_list(&runtime->wait.untimed_waiters);
        gears_look_for_stall(runtime);
    }
}

void gears_note_workers_asleep(gears_runtime *runtime) {
    wait_lock(runtime);
    wake_if_quiescent(runtime);
    if (blocking_lacks_threads(&runtime->blocking)) {
        LIST_EACH (link, &runtime->wait.waiters) {
            gears_waiter_wake(CONTAINER_OF(link, thread_waiter, link));
        }
    }
    wait_unlock(runtime);
}

/* Only the fall to 0 can make the runtime quiescent, so only that needs the wait lock. If a worker
 * is still awake then, the last worker to sleep tests again, in gears_note_workers_asleep. */
void gears_off_worker_end(gears_runtime *runtime) {
    size_t count = atomic_load(&runtime->wait.off_worker_count);
    GEARS_ASSERT(count > 0);
    while (count > 1) {
        if (atomic_compare_exchange_weak(&runtime->wait.off_worker_count, &count, count - 1)) {
            return;
        }
    }
    wait_lock(runtime);
    if (atomic_fetch_sub(&runtime->wait.off_worker_count, 1) == 1) {
        wake_if_quiescent(runtime);
    }
    wait_unlock(runtime);
}

/* ---- The completions of an outer scope. */

/* A waiter that is awake tests its own condition before it sleeps. Each test, here or there, sets
 * `wake_below` again if the waiter needs it. */
void gears_scope_wake_waiters(outer_scope *outer) {
    wait_lock(outer->runtime);
    atomic_store(&outer->wake_below, 0);
    LIST_EACH (link, &outer->waiters) {
        thread_waiter *waiter = CONTAINER_OF(link, thread_waiter, scope_link);
        if (waiter->is_asleep && waiter->is_met(waiter)) {
            gears_waiter_wake(waiter);
        }
    }
    gears_descriptor_update(outer);
    wait_unlock(outer->runtime);
}

/* This function stores `finished` and loads `wake_below`; a waiter, in gears_scope_has_drained,
 * stores `wake_below` and loads `finished`. All are sequentially consistent, so at least one side
 * sees the other, and no wake-up is lost. */
void gears_scope_count_done(outer_scope *outer, uint64_t count) {
    uint64_t finished = atomic_fetch_add(&outer->finished, count) + count;
    GEARS_ASSERT(finished <= PEEK(outer->submitted));
    uint64_t wake_below = atomic_load(&outer->wake_below);
    if (wake_below > 0 && atomic_load(&outer->submitted) - finished < wake_below) {
        gears_scope_wake_waiters(outer);
    }
}

bool gears_scope_has_drained(outer_scope *outer, uint64_t allowed) {
    if (scope_pending(outer) <= allowed) {
        return true;
    }
    if (allowed >= atomic_load(&outer->wake_below)) {
        atomic_store(&outer->wake_below, allowed + 1);
    }
    return scope_pending(outer) <= allowed;
}

/* ---- Detecting a stall. */

typedef enum {
    MAY_END,
    CANNOT_END,
    ASK_AGAIN /* a submission may be under way */
} stall_outlook;

static bool workers_are_idle(gears_runtime *runtime) {
    return gears_shared_is_empty(runtime) &&
           atomic_load(&runtime->sched.sleep.settled) == runtime->worker_count;
}

/* The tests follow the way that a task moves, so that none slips between them: from a shared queue
 * to a worker, and from a worker to off the workers. The last task cannot come back from there
 * unseen, since `off_worker_count` falls to 0 only under the wait lock. And the workers do not all
 * settle (idle/sleep.h) while a task is on a deque or in an inbox. */
bool gears_is_quiescent(gears_runtime *runtime) {
    return workers_are_idle(runtime) && atomic_load(&runtime->wait.off_worker_count) == 0;
}

bool gears_cannot_progress(gears_runtime *runtime, size_t tokens) {
    return gears_is_quiescent(runtime) && runtime->wait.parked_count == tokens &&
           unblocked_holders(runtime) == (size_t)gears_thread_holds_a_gear(runtime);
}

/* The stack `submitted_to` has every outer scope to which a submission may be under way. A
 * submitter that has locked a scope pushes it, unless it is there already, and this sweep pops a
 * scope only while it holds that scope's lock. So an empty stack means that no submission is under
 * way, and a sweep looks at no scope that has been idle since the last. The sweep only tries the
 * locks, since their holders need not be quick. */
static void sweep_submitted_to(gears_runtime *runtime) {
    spin_take(&runtime->wait.submitted_to_lock);
    while (runtime->wait.submitted_to && spin_try(&runtime->wait.submitted_to->lock)) {
        outer_scope *outer = runtime->wait.submitted_to;
        runtime->wait.submitted_to = outer->next_submitted_to;
        outer->is_submitted_to = false;
        spin_give(&outer->lock);
        gears_descriptor_note_use(outer);
    }
    spin_give(&runtime->wait.submitted_to_lock);
}

static bool any_is_submitted_to(gears_runtime *runtime) {
    spin_take(&runtime->wait.submitted_to_lock);
    bool is_any = runtime->wait.submitted_to != NULL;
    spin_give(&runtime->wait.submitted_to_lock);
    return is_any;
}

/* A runtime may look stuck only because a submitter has counted a task, or enqueued its claims
 * ahead of those that the waiter needs, and has not yet queued it to run. So a stall is certain
 * only if the sweep popped every scope, and none has been pushed since. */
static stall_outlook check_for_stall(thread_waiter *waiter) {
    gears_runtime *runtime = waiter->runtime;
    if (waiter->has_timeout || !gears_cannot_progress(runtime, 0) || waiter->is_met(waiter)) {
        return MAY_END;
    }
    sweep_submitted_to(runtime);
    if (!gears_is_quiescent(runtime) || waiter->is_met(waiter)) {
        return MAY_END;
    }
    return any_is_submitted_to(runtime) ? ASK_AGAIN : CANNOT_END;
}

static bool is_stuck(gears_runtime *runtime) {
    return gears_is_quiescent(runtime) && !may_be_unblocked(runtime);
}

/* No thread waits, to look again after a submission that is under way. So a worker is woken, which
 * does when it goes back to sleep. */
bool gears_is_stalled(gears_runtime *runtime) {
    if (!is_stuck(runtime)) {
        return false;
    }
    sweep_submitted_to(runtime);
    bool is_stalled = is_stuck(runtime);
    if (is_stalled && any_is_submitted_to(runtime)) {
        gears_sleep_wake(&runtime->sched.sleep, 1);
        return false;
    }
    return is_stalled;
}

void gears_look_for_stall(gears_runtime *runtime) {
    if (runtime->wait.descriptor_count > 0 && gears_is_stalled(runtime)) {
        gears_descriptors_signal_stall(runtime);
    }
}

/* Whether the wait is held up by blocking tasks for which the system refuses a thread. The tasks of
 * another scope count only if nothing but the blocking threads could end the wait. */
static bool is_stalled_for_threads(const thread_waiter *waiter) {
    gears_runtime *runtime = waiter->runtime;
    if (!blocking_lacks_threads(&runtime->blocking) || !gears_blocking_is_stalled(runtime) ||
        !workers_are_idle(runtime)) {
        return false;
    }
    blocking_backlog backlog = gears_blocking_backlog(&runtime->blocking, waiter->outer);
    return backlog.of_scope > 0 ||
           (!waiter->has_timeout && runtime->wait.parked_count == 0 &&
            atomic_load(&runtime->wait.off_worker_count) <= backlog.unfinished);
}

/* ---- Waiting. */

static void add_waiter(thread_waiter *waiter) {
    gears_runtime *runtime = waiter->runtime;
    gears_condition_init(&waiter->wake_up);
    list_append(&runtime->wait.waiters, &waiter->link);
    list_init(&waiter->scope_link);
    list_init(&waiter->idle_link);
    if (waiter->outer) {
        list_append(&waiter->outer->waiters, &waiter->scope_link);
    }
    if (waiter->wakes_when_quiescent) {
        list_append(&runtime->wait.quiescence_waiters, &waiter->idle_link);
    } else if (!waiter->has_timeout) {
        list_append(&runtime->wait.untimed_waiters, &waiter->idle_link);
    }
}

static void remove_waiter(thread_waiter *waiter) {
    list_remove(&waiter->link);
    list_remove(&waiter->scope_link);
    list_remove(&waiter->idle_link);
    pthread_cond_destroy(&waiter->wake_up);
}

/* The cleanup handler for a pthread_cancel. A thread that is cancelled while it waits on a
 * condition variable has the mutex again when the handler runs. */
static void end_cancelled_wait(void *argument) {
    thread_waiter *waiter = argument;
    mark_awake(waiter);
    remove_waiter(waiter);
    if (waiter->on_cancel) {
        waiter->on_cancel(waiter);
    }
    wait_unlock(waiter->runtime);
}

static void sleep_once(thread_waiter *waiter, int64_t deadline_ns) {
    gears_runtime *runtime = waiter->runtime;
    gears_loan_recall(&runtime->sched.loan);
    waiter->is_asleep = true;
    waiter->is_blocked_holder =
        !waiter->has_timeout && gears_thread_holds_a_gear(runtime) && !waiter->is_met(waiter);
    runtime->wait.blocked_holders += waiter->is_blocked_holder;
    pthread_cleanup_push(end_cancelled_wait, waiter);
    gears_condition_wait(runtime->meta.is_serial ? &runtime->wait.serial_cond : &waiter->wake_up,
                         &runtime->wait.mutex, deadline_ns);
    pthread_cleanup_pop(0);
    mark_awake(waiter);
}

/* The steps that a wait lasts for in a serial run. */
static uint64_t steps_for(int64_t timeout_ms) {
    bool is_endless = timeout_ms < 0 || timeout_ms > INT64_MAX / STEPS_PER_MS;
    return is_endless ? UINT64_MAX : (uint64_t)timeout_ms * STEPS_PER_MS + 1;
}

/* In a serial run: lets the worker run until the condition holds, the steps are used up, or the
 * runtime is quiescent. */
static void yield_to_worker(thread_waiter *waiter) {
    gears_runtime *runtime = waiter->runtime;
    pthread_cond_broadcast(&runtime->wait.serial_cond);
    while (runtime->wait.worker_has_turn ||
           (waiter_wants_steps(waiter) && !gears_is_quiescent(runtime))) {
        sleep_once(waiter, NO_DEADLINE);
    }
}

/* When to stop sleeping: at the deadline, or sooner if a stall must be polled for. */
static int64_t next_look(gears_runtime *runtime, stall_outlook outlook, int64_t deadline) {
    if (outlook != ASK_AGAIN && !blocking_lacks_threads(&runtime->blocking)) {
        return deadline;
    }
    int64_t soon = gears_clock_deadline(outlook == ASK_AGAIN ? ASK_AGAIN_MS : THREAD_RETRY_MS);
    return soon < deadline ? soon : deadline;
}

static int64_t next_interruption(const thread_waiter *waiter) {
    const gears_runtime *runtime = waiter->runtime;
    bool asks = waiter->is_interruptible && runtime->interrupts && !runtime->meta.is_serial;
    return asks ? gears_clock_deadline(INTERRUPT_MS) : NO_DEADLINE;
}

/* Sleeps as sleep_once does, but asks the host once `ask_ns` has come, and then sets the next such
 * time. The waiter is awake while the lock is given up, so it tests its condition afterwards. */
static void sleep_or_ask(thread_waiter *waiter, int64_t deadline_ns, int64_t *ask_ns) {
    gears_runtime *runtime = waiter->runtime;
    if (*ask_ns == NO_DEADLINE || gears_clock_ns() < *ask_ns) {
        sleep_once(waiter, *ask_ns < deadline_ns ? *ask_ns : deadline_ns);
        return;
    }
    int cancel_state = thread_disable_cancel();
    wait_unlock(runtime);
    bool is_interrupted = runtime->interrupts(runtime->interrupts_user);
    wait_lock(runtime);
    thread_restore_cancel(cancel_state);
    waiter->was_interrupted = is_interrupted;
    *ask_ns = next_interruption(waiter);
}

/* Blocking tasks that lack a thread may yet get one that is busy now. So a wait with a timeout
 * reports them as a stall only when it times out, and no wait does before BLOCKING_STALL_MS. */
static int wait_for_condition(thread_waiter *waiter, int64_t deadline) {
    gears_runtime *runtime = waiter->runtime;
    int64_t earliest_stall = gears_clock_deadline(BLOCKING_STALL_MS);
    int64_t ask_ns = next_interruption(waiter);
    for (;;) {
        if (runtime->meta.is_serial) {
            yield_to_worker(waiter);
        }
        /* The tests for a stall come before the condition's. The last worker may count a completion
         * and go to sleep at any time, so in the other order a wait that had just ended would look
         * stalled. */
        bool lacks_threads = is_stalled_for_threads(waiter) && gears_clock_ns() >= earliest_stall;
        stall_outlook outlook = check_for_stall(waiter);
        if (waiter->is_met(waiter)) {
            return GEARS_OK;
        }
        bool is_over = waiter->steps_left == 0 || gears_clock_ns() >= deadline;
        if (outlook == CANNOT_END || (lacks_threads && (is_over || !waiter->has_timeout))) {
            return GEARS_ERROR_STALLED;
        }
        if (is_over || waiter->was_interrupted) {
            return GEARS_ERROR_TIMEOUT;
        }
        sleep_or_ask(waiter, next_look(runtime, outlook, deadline), &ask_ns);
    }
}

int gears_wait_until(thread_waiter *waiter, int64_t timeout_ms) {
    int64_t patience_ms = waiter->runtime->meta.patience_ms;
    int64_t limit_ms = timeout_ms < 0 && patience_ms > 0 ? patience_ms : timeout_ms;
    waiter->has_timeout = timeout_ms >= 0;
    waiter->steps_left = steps_for(limit_ms);
    backoff_end(&waiter->runtime->sched.backoff);
    add_waiter(waiter);
    int status = wait_for_condition(waiter, gears_clock_deadline(limit_ms));
    remove_waiter(waiter);
    return status;
}
