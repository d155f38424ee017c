/* Dealing shares, and taking them: see deal.h. */
#include "task/sched/deal.h"

#include "task/sched/inbox.h"

enum {
    LINES_OF_LOOP = 5 /* that a share reads: the header, the frame, the uses and the slots */
};

/* With `deal_lock` held, so the deal does not change. Each acquire pairs with a release that
 * follows the last reading of the deal: in gears_deal_forget, and in gears_deal_take. */
static bool is_all_taken(gears_runtime *runtime) {
    sched_state *sched = &runtime->sched;
    if (!atomic_load_explicit(&sched->unfinished_loop, memory_order_acquire)) {
        return true;
    }
    uint64_t number = atomic_load_explicit(&sched->deal.number, memory_order_relaxed);
    size_t first = atomic_load_explicit(&sched->deal.first, memory_order_relaxed);
    for (size_t index = 0; index < sched->deal.plan.share_count; index++) {
        worker *owner = &runtime->workers[(first + index) % runtime->worker_count];
        if (atomic_load_explicit(&owner->inbox.share.taken, memory_order_acquire) != number) {
            return false;
        }
    }
    return true;
}

/* The releases pair with the acquires in find_share: whoever reads a new value there then finds
 * that the number has changed. */
static void write_deal(loop_deal *deal, task_record *loop, const loop_plan *plan, size_t first,
                       int64_t now) {
    uint64_t number = atomic_load_explicit(&deal->number, memory_order_relaxed);
    atomic_store_explicit(&deal->number, number + 1, memory_order_relaxed);
    atomic_store_explicit(&deal->first, (uint32_t)first, memory_order_release);
    atomic_store_explicit(&deal->count, plan->share_count, memory_order_release);
    atomic_store_explicit(&deal->loop, loop, memory_order_relaxed);
    atomic_store_explicit(&deal->dealt_ns, now, memory_order_relaxed);
    deal->plan = *plan;
    atomic_store_explicit(&deal->number, number + 2, memory_order_release);
}

bool gears_deal(task_record *loop, const loop_plan *plan, size_t first, int64_t now) {
    gears_runtime *runtime = task_runtime(loop);
    sched_state *sched = &runtime->sched;
    if (!spin_try(&sched->deal_lock)) {
        return false;
    }
    bool is_dealt = is_all_taken(runtime);
    if (is_dealt) {
        /* Relaxed: the lock publishes it to dealers, and the loop's own thread to its end. */
        atomic_store_explicit(&sched->unfinished_loop, loop, memory_order_relaxed);
        write_deal(&sched->deal, loop, plan, first, now);
    }
    spin_give(&sched->deal_lock);
    if (is_dealt && sleepers_in(sleep_counts_after_queuing(&sched->sleep)) > 0) {
        gears_inbox_wake_owners(runtime);
        gears_sleep_wake(&sched->sleep, 1);
    }
    return is_dealt;
}

/* A loop that failed leaves its address here. If a later one with that address clears it, the
 * first has been freed, so its shares have ended too. */
void gears_deal_forget(const task_record *loop) {
    _Atomic(const task_record *) *unfinished = &task_runtime(loop)->sched.unfinished_loop;
    if (atomic_load_explicit(unfinished, memory_order_relaxed) == loop) {
        atomic_compare_exchange_strong_explicit(unfinished, &loop, NULL, memory_order_release,
                                                memory_order_relaxed);
    }
}

/* Returns the number of a deal in which the worker had a share, and stores its index; or 0. */
static uint64_t find_share(const worker *owner, size_t *index) {
    const loop_deal *deal = &owner->runtime->sched.deal;
    uint64_t number = atomic_load_explicit(&deal->number, memory_order_acquire);
    *index = deal_index_for(owner, atomic_load_explicit(&deal->first, memory_order_acquire));
    size_t count = atomic_load_explicit(&deal->count, memory_order_acquire);
    bool is_steady =
        number % 2 == 0 && number == atomic_load_explicit(&deal->number, memory_order_relaxed);
    return is_steady && *index < count ? number : 0;
}

/* Relaxed: the lock guards `taken` against other takers, and find_share has acquired the deal. */
bool gears_deal_take(worker *owner, loop_share *share) {
    const loop_deal *deal = &owner->runtime->sched.deal;
    share_state *state = &owner->inbox.share;
    uint64_t number = find_share(owner, &share->index);
    if (number == 0) {
        return false;
    }
    share->loop = atomic_load_explicit(&deal->loop, memory_order_relaxed);
    prefetch_lines(share->loop, (size_t)LINES_OF_LOOP * CACHE_LINE);
    spin_take(&state->lock);
    bool is_ours = atomic_load_explicit(&state->taken, memory_order_relaxed) < number;
    if (is_ours) {
        share->plan = deal->plan;
        atomic_store_explicit(&state->taken, number, memory_order_release);
    }
    spin_give(&state->lock);
    return is_ours;
}
