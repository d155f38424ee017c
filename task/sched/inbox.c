/* Sending tasks to a worker's inbox, and taking them out. See inbox.h. */
#include "task/sched/inbox.h"

enum {
    WAKE_UPS_AT_ONCE = 4 /* a wake-up takes about five times as long as the call that asks for it */
};

/* Relaxed, here and below: the lock guards the list, and outside the lock it is only a hint. */
static void add_to_length(task_inbox *inbox, unsigned count) {
    unsigned length = atomic_load_explicit(&inbox->length, memory_order_relaxed);
    atomic_store_explicit(&inbox->length, length + count, memory_order_relaxed);
}

void gears_inbox_send(worker *owner, task_list tasks, size_t count, int64_t grace_ns) {
    task_inbox *inbox = &owner->inbox;
    sleep_state *sleep = &owner->runtime->sched.sleep;
    int64_t now = grace_ns > 0 ? gears_clock_ns() : 0;
    GEARS_ASSERT(!tasks.last->link);
    spin_take(&inbox->lock);
    add_to_length(inbox, (unsigned)count);
    if (inbox->last) {
        inbox->last->link = tasks.first;
    } else {
        atomic_store_explicit(&inbox->filled_ns, now, memory_order_relaxed);
        atomic_store_explicit(&inbox->grace_ns, grace_ns, memory_order_relaxed);
        atomic_store_explicit(&inbox->first, tasks.first, memory_order_relaxed);
    }
    inbox->last = tasks.last;
    spin_give(&inbox->lock);
    if (sleepers_in(sleep_counts_after_queuing(sleep)) > 0 &&
        !gears_sleep_wake_this(sleep, &owner->sleeper)) {
        gears_sleep_wake(sleep, 1);
    }
}

/* Another core wrote the task. Its lines load while we take it. */
task_record *gears_inbox_take(task_inbox *inbox) {
    const task_record *seen = atomic_load_explicit(&inbox->first, memory_order_relaxed);
    if (!seen) {
        return NULL;
    }
    pool_prefetch((const char *)seen, pool_class_of(SMALL_TASK));
    spin_take(&inbox->lock);
    task_record *task = atomic_load_explicit(&inbox->first, memory_order_relaxed);
    if (task) {
        add_to_length(inbox, -1U);
        atomic_store_explicit(&inbox->first, task->link, memory_order_relaxed);
        inbox->last = task->link ? inbox->last : NULL;
    }
    spin_give(&inbox->lock);
    return task;
}

void gears_inbox_wake_owners(gears_runtime *runtime) {
    sleep_state *sleep = &runtime->sched.sleep;
    unsigned left = WAKE_UPS_AT_ONCE;
    for (size_t index = 0; index < runtime->worker_count && left > 0 && sleep_has_sleepers(sleep);
         index++) {
        worker *owner = &runtime->workers[index];
        if (sleeper_is_asleep(&owner->sleeper) && !inbox_is_empty(owner)) {
            left -= gears_sleep_wake_this(sleep, &owner->sleeper);
        }
    }
}
