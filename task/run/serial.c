/* A *serial run*: one worker runs one segment at a time, in an order that inspect/ chooses, so that
 * a schedule can be explored and repeated.
 *
 * For that order to repeat, nothing else may move meanwhile. So the worker has the *turn* only
 * while an outside thread is blocked in a wait, and the wait ends only when the worker has given
 * the turn back. Work on a GPU is part of the step that started it. A timeout counts steps, not
 * time, for as long as there are any to take.
 *
 * The tasks' timers follow a virtual clock, which each step moves on a little. And a step may be to
 * *skip* to the earliest timer, since any segment could be that slow. */
#include "task/run/workers.h"

#include "base/clock.h"
#include "task/device.h"
#include "task/meta.h"
#include "task/sched/inbox.h"
#include "task/timer/timer.h"

/* A program may wait for its tasks in a way of its own, such as a sleep. So after MOST_NAPS naps
 * the worker takes the turn with no thread waiting. It counts naps and not time, so that a stop in
 * a debugger costs only one nap. */
enum {
    NAP_MS = 2,
    MOST_NAPS = 1000,
    NS_PER_STEP = NS_PER_MS / STEPS_PER_MS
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

/* ---- Virtual time, with the wait lock held. */

/* At the end of its range the clock stops, and each new timer is due at once. */
static void pass_time(gears_runtime *runtime, uint64_t steps) {
    size_t room_ns = (size_t)(NO_DEADLINE - 1 - runtime->wait.virtual_ns);
    runtime->wait.virtual_ns += (int64_t)lesser(steps * NS_PER_STEP, room_ns);
    gears_timers_fire(runtime, runtime->wait.virtual_ns, SIZE_MAX);
}

static uint64_t steps_to_timer(const gears_runtime *runtime) {
    const timer_entry *earliest = runtime->wait.timers.earliest;
    return earliest ? (uint64_t)(earliest->due_ns - runtime->wait.virtual_ns) / NS_PER_STEP : 0;
}

/* How far a skip goes: to the earliest timer, or until a thread's wait times out. */
static uint64_t steps_to_skip(gears_runtime *runtime) {
    uint64_t steps = steps_to_timer(runtime);
    LIST_EACH (link, &runtime->wait.waiters) {
        const thread_waiter *waiter = CONTAINER_OF(link, thread_waiter, link);
        steps = waiter->has_timeout && waiter->steps_left < steps ? waiter->steps_left : steps;
    }
    return steps;
}

static void skip_time(gears_runtime *runtime) {
    uint64_t steps = steps_to_skip(runtime);
    LIST_EACH (link, &runtime->wait.waiters) {
        thread_waiter *waiter = CONTAINER_OF(link, thread_waiter, link);
        waiter->steps_left -= waiter->has_timeout ? steps : 0;
    }
    pass_time(runtime, steps);
}

/* A thread's wait does not time out by a skip while any task is ready. */
static bool may_choose_to_skip(gears_runtime *runtime) {
    return runtime->wait.timers.earliest && steps_to_skip(runtime) == steps_to_timer(runtime);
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

/* With the wait lock held, which it gives up meanwhile. The worker itself polls the descriptors, so
 * that what one step has written is seen before the next. */
static void choose_and_take_step(worker *self) {
    gears_runtime *runtime = self->runtime;
    gears_descriptors_poll(runtime);
    pass_time(runtime, 1);
    bool may_skip = may_choose_to_skip(runtime);
    wait_unlock(runtime);
    bool has_ready = gears_meta_offer(runtime, take_all_queued(self));
    task_record *task = has_ready ? gears_meta_choose(runtime, may_skip) : NULL;
    if (task) {
        take_step(self, task);
    }
    wait_lock(runtime);
    if (!task) {
        skip_time(runtime);
    }
    await_off_worker_tasks(runtime);
    gears_descriptors_poll(runtime);
}

/* Takes steps until no task is ready, and no timer is pending. `first` is the task that the worker
 * found when it woke. */
static void take_steps(worker *self, task_record *first) {
    gears_runtime *runtime = self->runtime;
    self->next = first;
    wait_lock(runtime);
    do {
        await_turn(runtime);
        choose_and_take_step(self);
    } while (self->next || gears_worker_has_other_work(self) || gears_meta_offer(runtime, NULL) ||
             runtime->wait.timers.earliest);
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
