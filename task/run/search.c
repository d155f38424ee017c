/* Where a worker finds its next task, when it has none of its own or other queues are due a turn.
 *
 * An idle worker tries the queue of high priority, the normal queue, the other workers' deques, the
 * queue of low priority and the spilled tasks, in that order. The steal backoff (idle/backoff.h)
 * may hold it back from some. If it finds nothing for SEARCH_NS, it sleeps (idle/sleep.h). */
#include "task/run/workers.h"

#include "base/clock.h"
#include "task/wait/waiter.h"

#include <sched.h>

enum {
    LARGEST_BATCH = 32,
    SEARCH_NS = 50000 /* about what it costs to sleep and be woken */
};

/* Returns the oldest of a batch, and puts the others on the deque, where they can be stolen. */
static task_record *keep_batch(worker *self, void **batch, size_t count) {
    for (size_t index = count; index > 1; index--) {
        pool_prefetch(batch[count - index + 1], pool_class_of(SMALL_TASK));
        if (!deque_push(&self->deque, batch[index - 1])) {
            gears_schedule_shared(batch[index - 1]);
        }
    }
    if (count > 1) {
        sleep_notify(&self->runtime->sched.sleep);
    }
    return count > 0 ? batch[0] : NULL;
}

static task_record *take_one(worker *self, task_route route) {
    gears_queue *queue = &self->runtime->sched.shared[route];
    void *task = NULL;
    return !fifo_is_empty(queue) && gears_queue_get(queue, &task) ? task : NULL;
}

/* Without `takes_new` it takes only tasks that some worker has already seen in the queue, and so
 * leaves the submitter's cache lines alone. */
static task_record *take_normal(worker *self, size_t most, bool takes_new) {
    gears_queue *queue = &self->runtime->sched.shared[ROUTE_NORMAL];
    if (takes_new ? fifo_is_empty(queue) : !fifo_has_known_items(queue)) {
        return NULL;
    }
    void *batch[LARGEST_BATCH];
    size_t count = gears_fifo_take(queue, batch, most, self->runtime->worker_count, takes_new);
    return keep_batch(self, batch, count);
}

static task_record *steal(worker *self) {
    gears_runtime *runtime = self->runtime;
    for (size_t attempt = 0; attempt < runtime->worker_count; attempt++) {
        task_record *task = gears_deque_steal(&runtime->workers[self->victim].deque);
        if (task) {
            self->steals++;
            return task;
        }
        self->victim = self->victim + 1 < runtime->worker_count ? self->victim + 1 : 0;
    }
    return NULL;
}

static task_record *look_freely(worker *self) {
    task_record *task = take_normal(self, LARGEST_BATCH, true);
    return task ? task : steal(self);
}

/* The submitter nearly always has a new task, so look_freely would never get to steal. The one look
 * of each interval therefore does both. */
static task_record *look_during_backoff(worker *self) {
    task_record *stolen = steal(self);
    task_record *fresh = take_normal(self, LARGEST_BATCH, true);
    if (stolen) {
        backoff_note_theft(&self->runtime->sched.backoff, stolen->parent);
    }
    if (stolen && fresh) {
        schedule(self, fresh);
    }
    return stolen ? stolen : fresh;
}

static task_record *look_everywhere(worker *self) {
    task_record *task = take_one(self, ROUTE_HIGH);
    if (!task) {
        task = take_normal(self, LARGEST_BATCH, false);
    }
    if (task || !backoff_allows_look(&self->runtime->sched.backoff)) {
        return task;
    }
    task = backoff_is_on(&self->runtime->sched.backoff) ? look_during_backoff(self)
                                                        : look_freely(self);
    if (!task) {
        task = take_one(self, ROUTE_LOW);
    }
    return task ? task : gears_take_spilled(self->runtime);
}

static bool sees_work(gears_runtime *runtime) {
    for (size_t index = 0; index < runtime->worker_count; index++) {
        if (!deque_is_empty(&runtime->workers[index].deque)) {
            return true;
        }
    }
    return !gears_shared_is_empty(runtime);
}

/* The second look, after the announcement, is what prevents a lost wake-up: see idle/sleep.h. */
static void go_to_sleep(gears_runtime *runtime) {
    unsigned sleepers = gears_sleep_announce(&runtime->sched.sleep);
    if (sees_work(runtime)) {
        gears_sleep_wake(&runtime->sched.sleep, 1);
    } else if (sleepers == runtime->worker_count) {
        gears_note_workers_asleep(runtime); /* a waiter may be stalled now */
    }
    gears_sleep_wait(&runtime->sched.sleep);
}

/* Whether this is the last searcher during a backoff. It stays awake: if it went to sleep, it would
 * only see the queued work and wake again. Relaxed: the count is a hint. */
static bool is_held_back(gears_runtime *runtime) {
    return backoff_is_on(&runtime->sched.backoff) &&
           searchers_in(atomic_load_explicit(&runtime->sched.sleep.counts, memory_order_relaxed)) ==
               1;
}

/* It yields between rounds, in case the thread that would make work needs this core. */
static task_record *search_for_a_while(worker *self) {
    bool skips =
        atomic_load_explicit(&self->runtime->sched.sleep.skips_search, memory_order_relaxed);
    int64_t deadline = skips ? 0 : gears_clock_ns() + SEARCH_NS;
    task_record *task = look_everywhere(self);
    while (!task && (gears_clock_ns() < deadline || is_held_back(self->runtime))) {
        sched_yield();
        task = look_everywhere(self);
    }
    return task;
}

task_record *gears_find_work(worker *self) {
    sleep_state *sleep = &self->runtime->sched.sleep;
    task_record *task = look_everywhere(self);
    if (task) {
        return task;
    }
    worker_flush_done(self);
    gears_sleep_begin_search(sleep);
    while (!atomic_load(&sleep->is_stopping)) {
        task = search_for_a_while(self);
        if (task) {
            gears_sleep_end_search(sleep, gears_worker_has_other_work(self));
            return task;
        }
        go_to_sleep(self->runtime);
    }
    return NULL;
}

/* A worker pops the newest end of its deque, which could starve an old task, so now and then it
 * takes the oldest. It does so only if it has flushed completions to an outer scope since the last
 * time. A tree of spawns is thus left to run depth first, which bounds its memory; and such a tree
 * always ends. */
static task_record *take_oldest_own(worker *self) {
    if (!self->ended_outer_task) {
        return NULL;
    }
    self->ended_outer_task = false;
    return gears_deque_steal(&self->deque);
}

/* Every source of work gets a turn at the front, so that none is starved. */
static task_record *take_in_turn(worker *self) {
    switch (self->ticks / TICKS_PER_POLL % 4) {
    case 0:
        return take_oldest_own(self);
    case 2: {
        task_record *task = gears_take_spilled(self->runtime);
        return task ? task : take_one(self, ROUTE_LOW);
    }
    default: {
        task_record *task = take_normal(self, 1, false);
        return task || !backoff_allows_look(&self->runtime->sched.backoff)
                   ? task
                   : take_normal(self, 1, true);
    }
    }
}

task_record *gears_take_preempting(worker *self) {
    return self->ticks % TICKS_PER_POLL == 0 ? take_in_turn(self) : take_one(self, ROUTE_HIGH);
}
