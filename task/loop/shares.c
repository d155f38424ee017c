/* Dealing, spawning, taking and awaiting a loop's shares: see shares.h. */
#include "task/loop/shares.h"

#include "base/clock.h"
#include "task/loop/pieces.h"
#include "task/reduce/temporary.h"
#include "task/sched/inbox.h"
#include "task/sched/ready.h"

/* A worker that has had a share expects one of the next loop, and so waits before it steals
 * (run/affinity.h). It waits the longer if the other shares have no pieces to steal. */
enum {
    PATIENCE_NS = 64000,
    PATIENCE_WITH_PIECES_NS = 24000
};

/* ---- Handing out. */

/* If the shares are too few to go round, they are for this worker and the next ones. */
static size_t own_share(const worker *self, const loop_plan *plan) {
    return plan->share_count < self->runtime->worker_count ? 0 : self->index;
}

bool gears_shares_deal(task_record *loop, const loop_plan *plan, int64_t now) {
    worker *self = loop->runner;
    bool is_dealt =
        plan->share_count > 1 && gears_deal(loop, plan, self->index - own_share(self, plan), now);
    if (is_dealt) {
        loop->spawned = (int32_t)plan->share_count;
    }
    return is_dealt;
}

/* On a deque the worker's own share comes last, so that it runs first. */
int gears_shares_spawn(task_record *loop, const loop_plan *plan) {
    worker *self = loop->runner;
    size_t count = plan->share_count;
    bool is_on_deque = loop->context.route == ROUTE_NORMAL;
    for (size_t made = 0; made < count; made++) {
        size_t index = is_on_deque ? (own_share(self, plan) + count - 1 - made) % count : made;
        task_record *share = gears_share_make(self, &(loop_share){loop, *plan, index});
        if (!share) {
            return GEARS_ERROR_MEMORY;
        }
        loop->spawned++;
        schedule(self, share);
    }
    self->patience_ns = is_on_deque ? SHARE_GRACE_NS : self->patience_ns; /* for the next loop */
    return GEARS_OK;
}

/* ---- Taking. */

static SLOW_PATH task_record *fail_share(const loop_share *share) {
    gears_scope_note_failure(&share->loop->scope, gears_failure_make(GEARS_ERROR_MEMORY),
                             first_node_of_share(&share->plan, share->index));
    return count_down_shared(&share->loop->join_count) ? share->loop : NULL;
}

task_record *gears_share_take(worker *self, worker *owner) {
    loop_share share;
    if (!gears_deal_take(owner, &share)) {
        return NULL;
    }
    bool has_spare_pieces =
        share.plan.node_count > share.plan.share_count && !share.plan.renews_pieces;
    self->patience_ns = has_spare_pieces ? PATIENCE_WITH_PIECES_NS : PATIENCE_NS;
    self->share_began_ns = deal_time(self->runtime);
    task_record *task = gears_share_make(self, &share);
    return LIKELY(task) ? task : fail_share(&share);
}

/* Takes the share of that loop which was dealt to `owner`, or returns NULL. */
static task_record *take_share_of(worker *self, worker *owner, task_record *loop) {
    task_record *share = deal_loop(self->runtime) == loop ? worker_take_share(self, owner) : NULL;
    if (share && share->parent != &loop->scope) {
        schedule(self, share); /* another loop has just been dealt */
        return NULL;
    }
    return share;
}

/* Takes a share whose worker is busy, or has had its time to wake; or returns NULL. */
static task_record *take_back_share(worker *self, task_record *loop, int64_t now) {
    gears_runtime *runtime = self->runtime;
    bool spares_idle = now - deal_time(runtime) < SHARE_GRACE_NS;
    for (size_t index = 0; index < runtime->worker_count && deal_loop(runtime) == loop; index++) {
        worker *owner = &runtime->workers[index];
        bool is_late = deal_has_share_for(owner) && !(spares_idle && worker_is_idle(owner));
        task_record *share = is_late ? take_share_of(self, owner, loop) : NULL;
        if (share) {
            self->patience_ns = 0;
            return share;
        }
    }
    return NULL;
}

/* ---- Awaiting. */

/* Starts to load what the shares have read or written, and the loop's end will write. */
static void prefetch_loop(task_record *loop) {
    if (loop->context.size_class < POOL_CLASSES) {
        pool_prefetch((const char *)loop, loop->context.size_class);
    }
    if (loop->flags & TASK_HAS_TEMPORARIES) {
        gears_temporaries_prefetch_pieces(loop);
    }
}

/* Returns whether all the shares have ended, by the deadline and before anything else is to be
 * done. Relaxed: the join itself takes in their work. */
static bool poll_join(worker *self, task_record *loop, int64_t *now, int64_t deadline) {
    while (atomic_load_explicit(&loop->join_count, memory_order_relaxed) != -loop->spawned) {
        if (*now >= deadline || self->next || gears_worker_has_other_work(self) ||
            worker_skips_polling(self) || poller_is_crowded(&self->poller, *now)) {
            return false;
        }
        *now = poller_pause(&self->poller, *now);
    }
    prefetch_loop(loop);
    return true;
}

/* Whoever ends a join goes on with the task. For a loop that had better be the worker that started
 * it, whose cache has the task, its gears' queues and the tasks that wait there. So that worker
 * joins last if it can. A look at the other shares slows their workers, so it takes only two. */
static task_record *await_other_shares(worker *self, task_record *loop) {
    static const int64_t looks_ns[] = {BUSY_GRACE_NS, SHARE_GRACE_NS};
    int64_t start = gears_clock_ns();
    int64_t now = start;
    worker_end_share(self, now);
    poller_start(&self->poller, now);
    for (size_t look = 0; look < sizeof looks_ns / sizeof *looks_ns; look++) {
        if (poll_join(self, loop, &now, start + (self->patience_ns > 0 ? looks_ns[look] : 0))) {
            return NULL;
        }
        task_record *share = take_back_share(self, loop, now);
        if (share) {
            return share;
        }
    }
    int64_t deadline = start + self->patience_ns;
    if (!poll_join(self, loop, &now, deadline) && now >= deadline) {
        self->patience_ns = 0;
    }
    return NULL;
}

task_record *gears_shares_await(worker *self, task_record *loop) {
    task_record *own = take_share_of(self, self, loop);
    return own ? own : await_other_shares(self, loop);
}
