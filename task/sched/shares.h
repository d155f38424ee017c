/* Dealing the shares of a loop (submit/loop.c) to idle workers.
 *
 * A short loop costs what its cache misses do, so those of the *dealer* must overlap:
 *   - One thread at a time deals, under `deal_lock`, and so needs no lock on each worker's place.
 *   - It makes no task for a share. Whoever takes the share does.
 *   - Workers do not poll their places, which would take each line back before the dealer had
 *     written it. They poll `deal_count`, which rises after each deal. `last_dealt` lies beside it,
 *     so that the loop's lines can load together with the place's. */
#ifndef GEARS_TASK_SCHED_SHARES_H
#define GEARS_TASK_SCHED_SHARES_H

#include "task/worker.h"

/* Returns false if another thread is dealing. */
bool gears_deal_begin(gears_runtime *runtime);

/* For the place of an inbox that wants a share. The caller counts the share as a child of `loop`.
 * The release pairs with the acquire in gears_share_take. */
static inline void share_put(share_place *place, task_record *loop, segment_id first,
                             loop_share share, int64_t now) {
    GEARS_ASSERT(!PEEK(place->loop));
    place->first = first;
    place->share = share;
    atomic_store_explicit(&place->dealt_ns, now, memory_order_relaxed);
    atomic_store_explicit(&place->loop, loop, memory_order_release);
}

/* Also sees that workers are awake for the shares. */
void gears_deal_end(const task_record *loop);

/* For any worker: returns the task for the share in that place, or NULL. Its frame has SMALL_FRAME
 * bytes, and starts with its loop_share. With no memory for the task, the loop fails, and is itself
 * returned if it has waited only for this share. */
task_record *gears_share_take(worker *self, share_place *place);

/* The same for the worker's own place, which it reads only after a deal. The acquire pairs with the
 * release in gears_deal_end. */
static inline task_record *share_poll(worker *self) {
    unsigned count = atomic_load_explicit(&self->runtime->sched.deal_count, memory_order_acquire);
    if (LIKELY(count == self->deals_seen)) {
        return NULL;
    }
    self->deals_seen = count;
    return gears_share_take(self, &self->inbox.dealt);
}

#endif
