/* A *serial run*: one worker runs one segment at a time, in an order that inspect/ chooses, so that
 * a schedule can be explored and repeated.
 *
 * For that order to repeat, nothing else may move meanwhile. So the worker has the *turn* only
 * while an outside thread is blocked in a wait, and the wait ends only when the worker has given
 * the turn back. Work on a GPU is part of the step that started it. A timeout counts steps, not
 * time, for as long as there are any to take. */
#include "task/run/workers.h"

#include "base/clock.h"
#include "task/device.h"
#include "task/meta.h"
#include "task/sched/inbox.h"

/* A program may wait for its tasks in a way of its own, such as a sleep. So after MOST_NAPS naps
 * the worker takes the turn with no thread waiting. It counts naps and not time, so that a stop in
 * a debugger costs only one nap. */
enum {
    NAP_MS = 2,
    MOST_NAPS = 1000
};

/* ---- Taking the turn, with the wait lock held. */

static bool all_want_steps(gears_runtime *runtime) {
    LIST_EACH (link, &runtime->wait.waiters) {
        if (!waiter_wants_steps(CONTAINER_OF(link, thread_waiter, link))) {
            return false;
        }
    }
    return true;
}

static bool may_step(gears_runtime *runtime, bool is_out_of_patience) {
    if (list_is_empty(&runtime->wait.waiters)) {
        return runtime->wait.is_closing || is_out_of_patience;
    }
    return all_want_steps(runtime);
}

static void give_turn_back(gears_runtime *runtime) {
    runtime->wait.worker_has_turn = false;
    pthread_cond_broadcast(&runtime->wait.serial_cond);
}

/* Waits until no task is off the workers. */
static void await_off_worker_tasks(gears_runtime *runtime) {
    while (atomic_load(&runtime->wait.off_worker_count) > 0) {
        gears_condition_wait(&runtime->wait.serial_cond, &runtime->wait.mutex, NO_DEADLINE);
    }
}

static void await_turn(gears_runtime *runtime) {
    unsigned naps = atomic_load(&runtime->wait.has_run_unasked) ? MOST_NAPS : 0;
    if (!may_step(runtime, naps == MOST_NAPS)) {
        give_turn_back(runtime);
    }
    while (!may_step(runtime, naps >= MOST_NAPS)) {
        int64_t deadline = gears_clock_deadline(NAP_MS);
        gears_condition_wait(&runtime->wait.serial_cond, &runtime->wait.mutex, deadline);
        naps += gears_clock_ns() >= deadline;
    }
    if (list_is_empty(&runtime->wait.waiters) && !runtime->wait.is_closing) {
        atomic_store(&runtime->wait.has_run_unasked, true);
    }
    LIST_EACH (link, &runtime->wait.waiters) {
        CONTAINER_OF(link, thread_waiter, link)->steps_left--;
    }
    runtime->wait.worker_has_turn = true;
    await_off_worker_tasks(runtime);
}

/* ---- The worker's loop. */

static task_record *take_all_queued(worker *self) {
    task_record *ready = NULL;
    task_push(&ready, self->next);
    self->next = NULL;
    while (task_push(&ready, deque_pop(&self->deque)) ||
           task_push(&ready, gears_take_spilled(self->runtime))) {
    }
    while (task_push(&ready, gears_inbox_take(&self->inbox))) {
    }
    void *task = NULL;
    while (gears_queue_get(&self->runtime->sched.normal, &task)) {
        task_push(&ready, task);
    }
    return ready;
}

static void take_step(worker *self, task_record *task) {
    if (task->context.route == ROUTE_DEVICE) {
        gears_device_take(task);
    } else {
        self->served = task->scope.outer;
        self->has_stepped = false;
        gears_task_run(self, task);
        worker_flush_done(self);
    }
}

/* Takes steps until no task is ready. `first` is the task that the worker found when it woke. */
static void take_steps(worker *self, task_record *first) {
    gears_runtime *runtime = self->runtime;
    self->next = first;
    wait_lock(runtime);
    do {
        await_turn(runtime);
        wait_unlock(runtime);
        gears_meta_offer(runtime, take_all_queued(self));
        take_step(self, gears_meta_choose(runtime));
        wait_lock(runtime);
        await_off_worker_tasks(runtime);
    } while (self->next || gears_worker_has_other_work(self) || gears_meta_offer(runtime, NULL));
    give_turn_back(runtime);
    wait_unlock(runtime);
}

void *gears_serial_work(void *argument) {
    worker *self = argument;
    gears_worker_enter(self);
    for (task_record *task = gears_find_work(self); task; task = gears_find_work(self)) {
        take_steps(self, task);
    }
    return NULL;
}
