/* gears_acquire and gears_release: an outside thread's hold on a gear.
 *
 * The thread submits a system task, the *acquisition*, which waits for its dependencies as any task
 * does. When it runs it *arrives*: it is handed to the thread, and keeps its claims until the
 * thread releases the gear and so ends the task. A thread whose wait times out, stalls or is
 * cancelled *abandons* the acquisition, which then ends on arrival, unless a later gears_acquire
 * *adopts* it. wait/holders.h has the states, and the registry. */
#include "task/system/acquire.h"

#include "base/clock.h"
#include "base/error.h"
#include "codegear/dispatch.h"
#include "task/data/store.h"
#include "task/meta.h"
#include "task/proxy.h"
#include "task/run/run.h"
#include "task/submit/submit.h"
#include "task/wait/polling.h"
#include "task/wait/report.h"
#include "task/wait/waiter.h"
#include "task/worker.h"

/* ---- A first write that never came about.
 *
 * Submission marks a leaf as having contents as soon as its first writer is accepted. If that
 * writer is an acquisition that does not succeed, nothing is written, and the mark is wrong. */

/* With the claim's dependency queue locked: whether no claim or reduction is behind it. */
static bool is_last_in_queue(claim *own) {
    return !own->queue->open_reduction &&
           (own->queue->tail == own || (!own->queue->tail && atomic_load(&own->granted)));
}

/* Marks each leaf that the acquisition was the first to write as having no contents again, unless
 * another task has been accepted behind it. */
static void take_back_first_writes(task_record *task) {
    for (claim *own = task_claims(task); own < task_claims(task) + task->claim_count; own++) {
        spin_take(&own->queue->lock);
        if (own->is_first_write && is_last_in_queue(own)) {
            own->queue->has_contents = false;
            own->is_first_write = false;
        }
        spin_give(&own->queue->lock);
    }
}

/* For an acquisition whose claims are granted: takes back the first writes that it can, and poisons
 * the other such leaves, so that the tasks accepted behind it do not read them. */
static void poison_first_writes(task_record *task) {
    static failure unwritten = {.status = GEARS_ERROR_INVALID,
                                .message = "its first writer was an acquire that did not succeed"};
    take_back_first_writes(task);
    for (claim *own = task_claims(task); own < task_claims(task) + task->claim_count; own++) {
        if (own->is_first_write) {
            gears_gear_set_poison(own->queue->gear, &unwritten);
        }
    }
}

/* ---- The task's side. */

/* The hand-off of an acquisition (see task.h), which is called once its segment has returned. */
static void arrive(task_record *task) {
    gears_runtime *runtime = task_runtime(task);
    acquisition *held = acquisition_of(task);
    task->context.phase = PHASE_ENDING;
    wait_lock(runtime);
    if (held->state == ACQUISITION_ABANDONED) {
        gears_registry_remove_abandoned(task);
        poison_first_writes(task);
        gears_schedule_shared(task);
    } else {
        held->state = ACQUISITION_ARRIVED;
        gears_registry_add_held(task);
        if (held->waiter) {
            gears_waiter_wake(held->waiter);
        }
        atomic_store_explicit(&held->ends_polling, true, memory_order_relaxed);
    }
    wait_unlock(runtime);
}

bool gears_acquisition_commit(task_record *task) {
    acquisition *held = acquisition_of(task);
    wait_lock(task_runtime(task));
    bool is_wanted = held->state == ACQUISITION_PENDING;
    if (is_wanted) {
        held->state = ACQUISITION_COMMITTED;
        for (size_t index = 0; index < task->claim_count; index++) {
            task_claims(task)[index].is_first_write = true; /* the contents are about to go */
        }
    } else {
        gears_registry_remove_abandoned(task); /* so that nobody adopts it */
    }
    wait_unlock(task_runtime(task));
    return is_wanted;
}

static int hand_to_thread(gears_context *context, void *frame) {
    (void)context;
    (void)frame;
    return STEP_HAND_OFF;
}

static gears_code acquire_code = {LIBRARY_SEGMENT(acquire_code), .name = "gears_acquire",
                                  .run = hand_to_thread, .frame_size = sizeof(acquisition)};

/* ---- The thread's side. */

/* Called with the wait lock held, which it gives up. Ends a held acquisition on this thread. */
static void unlock_and_end(gears_runtime *runtime, task_record *task) {
    gears_registry_remove_held(task);
    off_worker_begin(runtime);
    wait_unlock(runtime);
    gears_task_run_off_worker(NULL, task);
}

/* With the wait lock held, for an acquisition that has not arrived. */
static void abandon(task_record *task) {
    acquisition *held = acquisition_of(task);
    bool may_be_adopted = held->state == ACQUISITION_PENDING;
    held->state = ACQUISITION_ABANDONED;
    take_back_first_writes(task);
    if (mode_needs_promise(task_claims(task)->mode)) {
        gears_promise_withdraw(task_promise_waits(task));
    } else if (may_be_adopted && !mode_is_for_promise(task_claims(task)->mode)) {
        gears_registry_add_abandoned(task);
    }
}

/* Returns whether nothing has queued behind an abandoned acquisition on any leaf. If so, it makes
 * the task the first writer again of the leaves with no contents, as a submission would. The claims
 * are in locking order. */
static bool renew_claims(task_record *task) {
    claim *end = task_claims(task) + task->claim_count;
    bool is_last = true;
    for (claim *own = task_claims(task); own < end; own++) {
        spin_take(&own->queue->lock);
        is_last = is_last && is_last_in_queue(own);
    }
    for (claim *own = task_claims(task); own < end; own++) {
        if (is_last && !own->queue->has_contents) {
            own->queue->has_contents = true;
            own->is_first_write = true;
        }
        spin_give(&own->queue->lock);
    }
    return is_last;
}

/* Takes over an abandoned acquisition of the same gear and mode, or returns NULL. A claim cannot
 * leave its dependency queue, so a thread that polls with a timeout would pile claims up. But an
 * abandoned claim that nothing has queued behind stands just where a new one would. */
static task_record *adopt(gears_scope *scope, gears_access access) {
    gears_runtime *runtime = scope_runtime(scope);
    hash_table *abandoned = &runtime->wait.acquisitions.abandoned;
    wait_lock(runtime);
    if (!access.gear && abandoned->count > 0) {
        gears_find(scope, access.key, &access.gear);
    }
    acquisition *held = gears_registry_find(abandoned, access.gear, access.mode);
    task_record *task = held ? task_of_acquisition(held) : NULL;
    if (task && renew_claims(task)) {
        gears_registry_remove_abandoned(task);
        held->state = ACQUISITION_PENDING;
        held->thread = pthread_self();
    } else {
        task = NULL;
    }
    wait_unlock(runtime);
    return task;
}

static int enqueue(gears_scope *scope, gears_access access, task_record **queued) {
    *queued = adopt(scope, access);
    if (*queued) {
        return GEARS_OK;
    }
    acquisition frame = {.hand_off = arrive, .thread = pthread_self(), .mode = access.mode};
    gears_task task = {.code = &acquire_code,
                       .arguments = &frame,
                       .accesses = &access,
                       .access_count = 1,
                       .priority = GEARS_HIGH};
    system_task submitted = {0};
    int status =
        submit_system(&scope_runtime(scope)->system_scope->scope, &task, TASK_ACQUIRES, &submitted);
    *queued = submitted.task;
    return status;
}

typedef struct {
    thread_waiter base;
    task_record *task;
} arrival_waiter;

static bool has_arrived(thread_waiter *base) {
    task_record *task = CONTAINER_OF(base, arrival_waiter, base)->task;
    return acquisition_of(task)->state == ACQUISITION_ARRIVED;
}

static void give_up_for_cancel(thread_waiter *base) {
    task_record *task = CONTAINER_OF(base, arrival_waiter, base)->task;
    acquisition_of(task)->waiter = NULL;
    if (has_arrived(base)) {
        gears_registry_remove_held(task);
        poison_first_writes(task);
        gears_schedule_shared(task);
    } else {
        abandon(task);
    }
}

/* A committed acquisition cannot be abandoned, so the wait for it goes on past the timeout. After
 * an interruption the timeout is 0, for the report. */
static int wait_locked(task_record *task, int64_t *timeout_ms) {
    arrival_waiter waiter = {{.runtime = task_runtime(task),
                              .is_met = has_arrived,
                              .is_interruptible = true,
                              .on_cancel = give_up_for_cancel},
                             task};
    acquisition_of(task)->waiter = &waiter.base;
    int status = gears_wait_until(&waiter.base, *timeout_ms);
    *timeout_ms = waiter.base.was_interrupted ? 0 : *timeout_ms;
    if (status != GEARS_OK && acquisition_of(task)->state == ACQUISITION_COMMITTED) {
        waiter.base.is_interruptible = false;
        waiter.base.was_interrupted = false;
        status = gears_wait_until(&waiter.base, INT64_MAX);
    }
    acquisition_of(task)->waiter = NULL;
    return status;
}

/* The task lasts meanwhile, since only this thread can abandon or end it. */
static void poll_for_arrival(task_record *task, wait_poll *poll) {
    const atomic_bool *ends_polling = &acquisition_of(task)->ends_polling;
    gears_poll_begin(poll);
    bool polls = true;
    while (polls && !atomic_load_explicit(ends_polling, memory_order_relaxed)) {
        polls = gears_poll_pause(poll);
    }
}

static int wait_for_arrival(gears_runtime *runtime, task_record *task, int64_t timeout_ms) {
    static _Thread_local int64_t last_wait_ns;
    bool polls = timeout_ms != 0 && !runtime->meta.is_serial && gpu_may_have_work(runtime);
    wait_poll poll = {runtime, polls ? gears_clock_ns() : 0, .last_wait_ns = last_wait_ns};
    if (polls) {
        poll_for_arrival(task, &poll);
    }
    wait_lock(runtime);
    int status = wait_locked(task, &timeout_ms);
    last_wait_ns = polls ? gears_clock_ns() - poll.start_ns : last_wait_ns;
    if (status != GEARS_OK) {
        stuck_subject subject = {task->scope.outer, task};
        status = gears_report_wait(runtime, subject, status, timeout_ms);
        abandon(task);
    } else if (task->scope.cause) {
        status = gears_failure_deliver(task->scope.cause, task->scope.rank);
        poison_first_writes(task);
        unlock_and_end(runtime, task);
        return status;
    } else {
        gears_task_clear_poison(task);
    }
    wait_unlock(runtime);
    return status;
}

int gears_acquire(gears_scope *scope, gears_access access, int64_t timeout_ms, gears_gear **gear) {
    if (PROXY_HAS(scope, acquire)) {
        return proxy_ops_of(scope)->acquire(scope, access, timeout_ms, gear);
    }
    int status = gears_scope_check(scope, __func__);
    if (status == GEARS_OK) {
        status = gears_check_may_block("gears_acquire");
    }
    task_record *task = NULL;
    if (status == GEARS_OK) {
        status = gears_access_for_waiting(&access, "gears_acquire");
    }
    if (status == GEARS_OK) {
        status = enqueue(scope, access, &task);
    }
    if (status == GEARS_OK) {
        status = wait_for_arrival(scope_runtime(scope), task, timeout_ms);
    }
    if (task && scope_runtime(scope)->inspector) {
        gears_meta_acquired(scope_runtime(scope), status == GEARS_OK ? task : NULL, status);
    }
    if (status == GEARS_OK && gear) {
        *gear = acquired_gear(task);
    }
    return status;
}

int gears_release(gears_scope *scope, gears_gear *gear) {
    if (PROXY_HAS(scope, release)) {
        return proxy_ops_of(scope)->release(scope, gear);
    }
    int status = gears_scope_check(scope, __func__);
    if (status != GEARS_OK) {
        return status;
    }
    gears_runtime *runtime = scope_runtime(scope);
    wait_lock(runtime);
    acquisition *held =
        gears_registry_find(&runtime->wait.acquisitions.by_gear, gear, (uintptr_t)pthread_self());
    if (!held) {
        wait_unlock(runtime);
        return REFUSE(GEARS_ERROR_INVALID, "this thread has not acquired the gear");
    }
    unlock_and_end(runtime, task_of_acquisition(held));
    return GEARS_OK;
}

void gears_acquisitions_end(gears_runtime *runtime) {
    gears_hash_table_take_all(&runtime->wait.acquisitions.by_gear);
    gears_hash_table_take_all(&runtime->wait.acquisitions.by_thread);
    gears_hash_table_take_all(&runtime->wait.acquisitions.abandoned);
    LIST_EACH (link, &runtime->wait.acquisitions.held) {
        list_remove(link);
        gears_schedule_shared(task_of_acquisition(CONTAINER_OF(link, acquisition, link)));
    }
}
