/* Dealing shares, and taking them: see shares.h. */
#include "task/sched/shares.h"

#include "base/error.h"
#include "task/desc.h"
#include "task/sched/inbox.h"

enum {
    LINES_OF_LOOP = 5 /* that a share reads: the header, the frame, the uses and the slots */
};

bool gears_deal_begin(gears_runtime *runtime) {
    if (!spin_try(&runtime->sched.deal_lock)) {
        return false;
    }
    for (size_t index = 0; index < runtime->worker_count; index++) {
        prefetch_to_write(&runtime->workers[index].inbox.dealt);
        __builtin_prefetch(&runtime->workers[index].inbox.is_idle);
    }
    return true;
}

/* Relaxed: the lock guards the count against other dealers, and the loop's address is a hint. */
void gears_deal_end(const task_record *loop) {
    gears_runtime *runtime = task_runtime(loop);
    sched_state *sched = &runtime->sched;
    unsigned count = atomic_load_explicit(&sched->deal_count, memory_order_relaxed);
    atomic_store_explicit(&sched->last_dealt, loop, memory_order_relaxed);
    atomic_store_explicit(&sched->deal_count, count + 1, memory_order_release);
    spin_give(&sched->deal_lock);
    if (sleepers_in(sleep_counts_after_queuing(&sched->sleep)) > 0) {
        gears_inbox_wake_owners(runtime);
        gears_sleep_wake(&sched->sleep, 1);
    }
}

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

/* Relaxed: the address is not followed. */
static void prefetch_last_dealt(gears_runtime *runtime) {
    const task_record *loop =
        atomic_load_explicit(&runtime->sched.last_dealt, memory_order_relaxed);
    for (size_t line = 0; loop && line < LINES_OF_LOOP; line++) {
        __builtin_prefetch((const char *)loop + line * CACHE_LINE);
    }
}

/* The acquire pairs with share_put, and the release with inbox_wants_share. */
task_record *gears_share_take(worker *self, share_place *place) {
    prefetch_last_dealt(self->runtime);
    spin_take(&place->lock);
    task_record *loop = atomic_load_explicit(&place->loop, memory_order_acquire);
    if (!loop) {
        spin_give(&place->lock);
        return NULL;
    }
    segment_id first = place->first;
    loop_share share = place->share;
    atomic_store_explicit(&place->loop, NULL, memory_order_release);
    spin_give(&place->lock);
    return make_share(self, loop, first, &share);
}
