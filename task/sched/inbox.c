/* Sending tasks to a worker's inbox, and taking them out. See inbox.h. */
#include "task/sched/inbox.h"

#include "base/error.h"
#include "task/desc.h"

enum {
    WAKE_UPS_AT_ONCE = 2,
    LINES_OF_LOOP = 5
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
        atomic_store_explicit(&inbox->grace_ns, (int32_t)grace_ns, memory_order_relaxed);
        atomic_store_explicit(&inbox->first, tasks.first, memory_order_relaxed);
    }
    inbox->last = tasks.last;
    spin_give(&inbox->lock);
    if (sleepers_in(sleep_counts_after_queuing(sleep)) > 0 &&
        !gears_sleep_wake_this(sleep, &owner->sleeper)) {
        gears_sleep_wake(sleep, 1);
    }
}

static task_record *take_oldest(task_inbox *inbox) {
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

/* Returns the share's task. With no memory for that, the loop fails, and is returned if it has
 * waited only for this share. */
static task_record *make_share(worker *self, task_record *loop, segment_id first,
                               const loop_share *share) {
    task_desc desc = {.code = loop->code,
                      .first = first,
                      .frame = {share, sizeof *share, SMALL_FRAME},
                      .flags = TASK_IS_PIECE,
                      .device = loop->context.device};
    task_record *task = task_take(&self->cache, &loop->scope, &desc);
    if (UNLIKELY(!task)) {
        failure *cause = gears_failure_make(no_memory_for("a share of a loop"));
        gears_scope_note_failure(&loop->scope, cause, share->index);
        return count_down_shared(&loop->join_count) ? loop : NULL;
    }
    task->context.slots = loop->context.slots;
    task->context.slot_count = loop->context.slot_count;
    task->sequence = share->index;
    return task;
}

/* The acquire pairs with inbox_put_share, and the release with inbox_wants_share. */
static task_record *take_share(worker *self, task_inbox *inbox) {
    spin_take(&inbox->lock);
    task_record *loop = atomic_load_explicit(&inbox->loop, memory_order_acquire);
    if (!loop) {
        spin_give(&inbox->lock);
        return NULL;
    }
    segment_id first = inbox->share_segment;
    loop_share share = inbox->share;
    atomic_store_explicit(&inbox->loop, NULL, memory_order_release);
    spin_give(&inbox->lock);
    return make_share(self, loop, first, &share);
}

/* Another core wrote the task, and its lines load while we take it. All the shares read a loop's,
 * up to its slots. Relaxed: the addresses are hints, and are not followed. */
task_record *gears_inbox_take(worker *self, task_inbox *inbox) {
    const char *loop = (const char *)atomic_load_explicit(&inbox->loop, memory_order_relaxed);
    for (size_t line = 0; loop && line < LINES_OF_LOOP; line++) {
        __builtin_prefetch(loop + line * CACHE_LINE);
    }
    task_record *task = loop ? take_share(self, inbox) : NULL;
    const char *oldest = (const char *)atomic_load_explicit(&inbox->first, memory_order_relaxed);
    if (task || !oldest) {
        return task;
    }
    pool_prefetch(oldest, pool_class_of(SMALL_TASK));
    return take_oldest(inbox);
}

void gears_inbox_wake_owners(gears_runtime *runtime) {
    sleep_state *sleep = &runtime->sched.sleep;
    unsigned left = WAKE_UPS_AT_ONCE;
    for (size_t index = 0; index < runtime->worker_count && left > 0 && sleep_has_sleepers(sleep);
         index++) {
        worker *owner = &runtime->workers[index];
        if (sleeper_is_asleep(&owner->sleeper) && !inbox_is_empty(&owner->inbox)) {
            left -= gears_sleep_wake_this(sleep, &owner->sleeper);
        }
    }
}

bool gears_deal_begin(gears_runtime *runtime) {
    if (!spin_try(&runtime->sched.deal_lock)) {
        return false;
    }
    for (size_t index = 0; index < runtime->worker_count; index++) {
        __builtin_prefetch(&runtime->workers[index].inbox.loop);
        __builtin_prefetch(&runtime->workers[index].inbox.is_idle);
    }
    return true;
}

void gears_deal_end(gears_runtime *runtime) {
    spin_give(&runtime->sched.deal_lock);
    if (sleepers_in(sleep_counts_after_queuing(&runtime->sched.sleep)) > 0) {
        gears_inbox_wake_owners(runtime);
        gears_sleep_wake(&runtime->sched.sleep, 1);
    }
}
