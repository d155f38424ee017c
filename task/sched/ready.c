/* Queuing ready tasks anywhere but on a worker's own deque, and choosing between the CPU and a GPU
 * for a task that may run on either. See ready.h. */
#include "task/sched/ready.h"

#include "task/device.h"
#include "task/sched/blocking.h"
#include "task/sched/inbox.h"

#include <limits.h>

enum {
    BACKLOG_PER_WAKE_UP = 16
};

/* Keeps a task for which a shared queue had no memory, in a list that needs none. Relaxed, here and
 * below: the lock guards the list, and outside the lock the head is only a hint. */
static SLOW_PATH void spill(gears_runtime *runtime, task_record *task) {
    spin_take(&runtime->sched.spill_lock);
    task->link = atomic_load_explicit(&runtime->sched.spilled, memory_order_relaxed);
    atomic_store_explicit(&runtime->sched.spilled, task, memory_order_relaxed);
    spin_give(&runtime->sched.spill_lock);
}

task_record *gears_take_spilled(gears_runtime *runtime) {
    if (!atomic_load_explicit(&runtime->sched.spilled, memory_order_relaxed)) {
        return NULL;
    }
    spin_take(&runtime->sched.spill_lock);
    task_record *task = atomic_load_explicit(&runtime->sched.spilled, memory_order_relaxed);
    if (task) {
        atomic_store_explicit(&runtime->sched.spilled, task->link, memory_order_relaxed);
    }
    spin_give(&runtime->sched.spill_lock);
    return task;
}

static task_record *take_by_route(gears_runtime *runtime, task_route route) {
    priority_queue *queue = queue_of_route(runtime, route);
    return priority_is_empty(queue) ? NULL : gears_priority_take(queue);
}

task_record *gears_take_urgent(gears_runtime *runtime) {
    task_record *task = take_by_route(runtime, ROUTE_HIGH);
    return task ? task : take_by_route(runtime, ROUTE_PRECEDING);
}

task_record *gears_take_last_resort(gears_runtime *runtime) {
    task_record *task = take_by_route(runtime, ROUTE_LOW);
    return task ? task : gears_take_spilled(runtime);
}

bool gears_shared_is_empty(gears_runtime *runtime) {
    return fifo_is_empty(&runtime->sched.normal) && !urgent_task_waits(runtime) &&
           priority_is_empty(queue_of_route(runtime, ROUTE_LOW)) &&
           !atomic_load_explicit(&runtime->sched.spilled, memory_order_relaxed);
}

static void queue_by_precedence(gears_runtime *runtime, task_record *task, task_route route) {
    if (!gears_priority_put(queue_of_route(runtime, route), task, task_precedence_or_zero(task))) {
        spill(runtime, task);
    }
    sleep_notify(&runtime->sched.sleep);
}

/* A woken worker is slow to arrive, and counts as searching meanwhile, so sleep_notify wakes no
 * other. Therefore a growing backlog wakes more workers itself. */
static void queue_in_order(gears_runtime *runtime, task_record *task) {
    gears_queue *queue = &runtime->sched.normal;
    size_t total = gears_fifo_put(queue, task);
    if (UNLIKELY(total == 0)) {
        spill(runtime, task);
    }
    sleep_notify(&runtime->sched.sleep);
    if (total % BACKLOG_PER_WAKE_UP == 0 && sleep_has_sleepers(&runtime->sched.sleep)) {
        gears_sleep_wake(&runtime->sched.sleep,
                         (unsigned)lesser(fifo_length(queue) / BACKLOG_PER_WAKE_UP, UINT_MAX));
    }
}

static int launch_nothing(gears_context *context, const gears_cuda_call *call) {
    (void)context;
    (void)call;
    return GEARS_OK;
}

const gears_cuda_task gears_no_launch = {.function = launch_nothing};

task_route gears_task_set_place(task_record *task, size_t place) {
    if (place == THE_HOST) {
        task->context.route &= (uint8_t) ~(ROUTE_EITHER | ROUTE_FASTEST);
        return task->context.route;
    }
    task->context.device = (uint8_t)place;
    if (task->code->cuda != &gears_no_launch) {
        context_set_next(&task->context, code_id(gears_device_code()));
    }
    task->flags |= TASK_SKIPS_FETCH;
    task->context.route = ROUTE_DEVICE;
    return ROUTE_DEVICE;
}

task_route gears_task_place(task_record *task) {
    return gears_task_set_place(task, gears_device_choose(task));
}

/* A task with ROUTE_FASTEST stays unsettled, since it may have to wait for its place. */
static task_route settled_route(task_record *task) {
    task_route route = task->context.route;
    return UNLIKELY(route & ROUTE_EITHER) && !(route & ROUTE_FASTEST) ? gears_task_place(task)
                                                                      : route;
}

void gears_schedule_shared(task_record *task) {
    task_route route = settled_route(task);
    if (route == ROUTE_NORMAL || UNLIKELY(task_runtime(task)->meta.is_serial)) {
        queue_in_order(task_runtime(task), task);
    } else if (route < ROUTE_BLOCKING) {
        queue_by_precedence(task_runtime(task), task, route);
    } else if (route == ROUTE_BLOCKING) {
        gears_blocking_queue(task_runtime(task), task);
    } else if (route == ROUTE_DEVICE) {
        gears_device_take(task);
    } else {
        gears_device_place(task);
    }
}

/* A stack of ready tasks has its newest first, and a shared queue should get the oldest first. */
static task_record *reversed(task_record *stack) {
    task_record *result = NULL;
    while (stack) {
        task_push(&result, task_pop(&stack));
    }
    return result;
}

bool gears_schedule_all(task_record *ready) {
    bool any_is_for_cpu = false;
    ready = reversed(ready);
    while (ready) {
        task_record *task = task_pop(&ready);
        any_is_for_cpu |= settled_route(task) != ROUTE_DEVICE;
        gears_schedule_shared(task);
    }
    return any_is_for_cpu;
}

bool gears_worker_has_other_work(worker *self) {
    if (self->has_no_deque) {
        return gears_blocking_has_queue(&self->runtime->blocking);
    }
    return !deque_is_empty(&self->deque) || !inbox_is_empty(self) ||
           !gears_shared_is_empty(self->runtime);
}
