/* What a worker does when its deque is empty: it looks, lingers, searches, and sleeps.
 *
 * It *looks* at the urgent tasks, its inbox, the shared queue, the other workers, the tasks of low
 * priority and the spilled tasks, in that order. The steal backoff (idle/backoff.h) may hold it
 * back from some.
 *
 * For as long as its patience lasts (run/affinity.h) it *lingers*: it looks only at the first
 * three, and still counts as busy, so a task that comes soon costs no shared counter. Then it
 * *searches*, and at last sleeps (idle/sleep.h). It searches for long only if its last sleep was so
 * short that searching would have been cheaper, or while a short loop is under way. */
#include "task/run/workers.h"

#include "base/clock.h"
#include "task/loop/history.h"
#include "task/loop/shares.h"
#include "task/sched/inbox.h"
#include "task/wait/waiter.h"

enum {
    LARGEST_BATCH = 32,
    LARGEST_COMMUTING_BATCH = 256,
    LONG_INBOX = 4,
    SHORTEST_SEARCH_NS = 4000,
    LONG_SEARCH_NS = 64000, /* about what it costs to sleep and be woken */
    LINGER_PER_SEARCH = 4,
    KNOCK_NS = 10000, /* about what a barrier on all threads costs */
    SHORT_LOOP_NS = 1000000,
    SEARCH_BETWEEN_LOOPS_NS = 500000,
    SHORT_SLEEP_NS = 250000
};

/* ---- Looking. */

/* All but the oldest of a batch go in the worker's inbox, from which they can be stolen at once.
 * Commuting updates that were submitted close together tend to share gears, and so to wait for each
 * other. Longer batches of those keep the workers apart. */
task_record *gears_take_normal(worker *self, size_t most, bool takes_new) {
    gears_queue *queue = &self->runtime->sched.normal;
    if (takes_new ? fifo_is_empty(queue) : !fifo_has_known_items(queue)) {
        return NULL;
    }
    void *batch[LARGEST_COMMUTING_BATCH];
    size_t workers = self->runtime->worker_count;
    size_t count = gears_fifo_take(queue, batch, most, workers, takes_new);
    if (count == LARGEST_BATCH && (((task_record *)batch[0])->flags & TASK_NEEDS_EXCLUSION)) {
        count += gears_fifo_take(queue, batch + count, LARGEST_COMMUTING_BATCH - count, workers,
                                 takes_new);
    }
    task_list others = {0};
    for (size_t index = 0; index < count; index++) {
        pool_prefetch(batch[index], pool_class_of(SMALL_TASK));
    }
    for (size_t index = 1; index < count; index++) {
        task_list_append(&others, batch[index]);
    }
    if (others.first) {
        gears_inbox_send(self, others, count - 1, 0);
    }
    return count > 0 ? batch[0] : NULL;
}

/* Of the workers that have a task to spare, the one whose core is nearest; or NULL. Among equals it
 * is the first from the last victim on. Relaxed: a worker's place is only a hint. */
static worker *nearest_victim(worker *self, int64_t now) {
    gears_runtime *runtime = self->runtime;
    core_place here = atomic_load_explicit(&self->place, memory_order_relaxed);
    worker *nearest = NULL;
    core_distance least = TOO_FAR;
    size_t index = self->victim;
    for (size_t left = runtime->worker_count; left > 0 && least > SAME_CACHE; left--) {
        worker *other = &runtime->workers[index];
        if (!deque_is_empty(&other->deque) || inbox_is_overdue(other, now)) {
            core_place there = atomic_load_explicit(&other->place, memory_order_relaxed);
            nearest = distance_between(here, there) < least ? other : nearest;
            least = nearest == other ? distance_between(here, there) : least;
        }
        index = index + 1 < runtime->worker_count ? index + 1 : 0;
    }
    return nearest;
}

/* An owner that has closed its deque has been running short tasks, and so will soon open it. */
task_record *gears_steal_from_deque(worker *victim, int64_t now) {
    work_deque *deque = &victim->deque;
    uint64_t knocked = gears_deque_knock(deque);
    while (knocked && atomic_load(&deque->gate) == knocked) {
        if (gears_clock_ns() - now > KNOCK_NS) {
            gears_fence_all_threads(&victim->runtime->sched.sleep);
            gears_deque_open(deque, knocked);
        }
    }
    return gears_deque_steal(deque);
}

/* A task that its owner has yet to start on is taken before one of a job that is under way. */
task_record *gears_steal(worker *self) {
    int64_t now = gears_clock_ns();
    worker *victim = nearest_victim(self, now);
    if (!victim) {
        return NULL;
    }
    task_record *task = inbox_is_overdue(victim, now) ? worker_take_sent(self, victim) : NULL;
    task = task ? task : gears_steal_from_deque(victim, now);
    self->victim = (victim->index + !task) % self->runtime->worker_count;
    if (task) {
        pool_prefetch((const char *)task, pool_class_of(SMALL_TASK));
        self->steals++;
        self->patience_ns = 0;
        self->is_relieving =
            atomic_load_explicit(&victim->inbox.length, memory_order_relaxed) >= LONG_INBOX;
        loop_note_theft(self, task);
    }
    return task;
}

/* The submitter nearly always has a new task, so a worker that tried that first would never get to
 * steal. The one look of each interval therefore does both. */
static task_record *look_during_backoff(worker *self) {
    task_record *stolen = gears_steal(self);
    task_record *fresh = gears_take_normal(self, LARGEST_BATCH, true);
    if (stolen) {
        backoff_note_theft(&self->runtime->sched.backoff, stolen->parent);
    }
    if (stolen && fresh) {
        schedule(self, fresh);
    }
    return stolen ? stolen : fresh;
}

static task_record *look_further(worker *self, bool steals) {
    gears_runtime *runtime = self->runtime;
    if (backoff_is_on(&runtime->sched.backoff)) {
        return look_during_backoff(self);
    }
    task_record *task = gears_take_normal(self, LARGEST_BATCH, true);
    return task || !steals ? task : gears_steal(self);
}

task_record *gears_look(worker *self, bool steals) {
    gears_runtime *runtime = self->runtime;
    task_record *task = urgent_task_waits(runtime) ? gears_take_urgent(runtime) : NULL;
    task = task ? task : worker_take_sent(self, self);
    task = task ? task : gears_take_normal(self, LARGEST_BATCH, false);
    if (task || !backoff_allows_look(&runtime->sched.backoff)) {
        return task;
    }
    task = look_further(self, steals);
    return task || !steals ? task : gears_take_last_resort(runtime);
}

/* ---- Sleeping. */

static bool sees_work(gears_runtime *runtime) {
    for (size_t index = 0; index < runtime->worker_count; index++) {
        worker *other = &runtime->workers[index];
        if (!deque_is_empty(&other->deque) || !inbox_is_empty(other)) {
            return true;
        }
    }
    return !gears_shared_is_empty(runtime);
}

/* A loop needs every worker, and it takes several times longer to wake them all than to wake one.
 * So they search through the short serial parts of a program of loops. */
static void learn_from_sleep(worker *self, int64_t slept_at, bool awaited_gpu) {
    int64_t slept_ns = gears_clock_ns() - slept_at;
    self->follows_gpu = awaited_gpu && slept_ns < LONG_POLL_NS;
    if (slept_ns < SEARCH_BETWEEN_LOOPS_NS && deal_time(self->runtime) >= slept_at) {
        self->search_ns = SEARCH_BETWEEN_LOOPS_NS;
    } else {
        self->search_ns = slept_ns < SHORT_SLEEP_NS ? LONG_SEARCH_NS : self->search_ns / 2;
    }
}

/* The second look, after the announcement, is what prevents a lost wake-up: see idle/sleep.h. */
static void go_to_sleep(worker *self) {
    gears_runtime *runtime = self->runtime;
    sleep_state *sleep = &runtime->sched.sleep;
    int64_t before = gears_clock_ns();
    bool awaits_gpu = gpu_may_have_work(runtime);
    gears_sleep_announce(sleep, &self->sleeper);
    if (!inbox_is_empty(self)) {
        gears_sleep_wake_this(sleep, &self->sleeper);
    } else if (sees_work(runtime)) {
        gears_sleep_wake(sleep, 1);
    }
    if (gears_sleep_settle(sleep, &self->sleeper) == runtime->worker_count) {
        gears_note_workers_asleep(runtime); /* a waiter may be stalled now */
    }
    gears_sleep_wait(&self->sleeper);
    learn_from_sleep(self, before, awaits_gpu);
    gears_inbox_wake_owners(runtime);
    worker_note_place(self);
    worker_restart_turns(self);
}

/* ---- Polling. */

static bool is_asked_for(worker *self) {
    return self->index == 0 && loan_is_asked(&self->runtime->sched.loan);
}

static int64_t search_time(const worker *self) {
    return (int64_t)greater((size_t)self->search_ns, SHORTEST_SEARCH_NS);
}

/* It looks before it pauses, since a waiter that it has just woken may have run and submitted. */
static task_record *linger(worker *self, int64_t now) {
    worker_end_share(self, now);
    int64_t longest_ns = LINGER_PER_SEARCH * search_time(self);
    int64_t deadline = now + (int64_t)lesser((size_t)self->patience_ns, (size_t)longest_ns);
    poller_start(&self->poller, now);
    while (now < deadline && !is_asked_for(self) && !worker_skips_polling(self) &&
           !poller_is_crowded(&self->poller, now)) {
        task_record *task = gears_look(self, false);
        if (task) {
            return task;
        }
        now = poller_pause(&self->poller, now);
    }
    return NULL;
}

/* Relaxed: the count is a hint. */
static bool is_last_searcher(gears_runtime *runtime) {
    return searchers_in(atomic_load_explicit(&runtime->sched.sleep.counts, memory_order_relaxed)) ==
           1;
}

/* The last searcher stays awake during a backoff: if it went to sleep, it would only see the queued
 * work and wake again. It also does for a time while a GPU has work, if its last sleep began so and
 * was soon ended. The GPU would be idle while the worker woke for the task that gives it more. */
static bool stays_awake(worker *self, int64_t now, int64_t deadline) {
    gears_runtime *runtime = self->runtime;
    bool awaits_gpu = self->follows_gpu && now - deadline < LONG_POLL_NS &&
                      gpu_may_have_work(runtime) && !worker_skips_polling(self) &&
                      !poller_is_crowded(&self->poller, now);
    return (awaits_gpu || backoff_is_on(&runtime->sched.backoff)) && is_last_searcher(runtime);
}

/* Whether a yield would give the core to a stranger. With quick tasks or a fast submitter, the
 * thread that crowds it is more likely the one that makes the work. */
static bool yield_is_wasted(worker *self, int64_t now) {
    return poller_is_crowded(&self->poller, now) && !self->has_quick_tasks &&
           !backoff_is_on(&self->runtime->sched.backoff);
}

static bool may_search(worker *self, int64_t now) {
    return !worker_skips_polling(self) && !yield_is_wasted(self, now);
}

/* Whether a short loop is waiting for its last pieces. Another loop is likely to follow, and to
 * sleep and wake all the workers would interrupt those pieces, and then delay that loop. */
static bool is_amid_loops(worker *self, int64_t now) {
    return deal_is_unfinished(self->runtime) && now - deal_time(self->runtime) < SHORT_LOOP_NS &&
           may_search(self, now);
}

/* It yields between looks, in case the thread that would make work needs this core. A worker that
 * is asked for takes no task: its core should be free before a loop wakes all the other workers. */
static task_record *search_for_a_while(worker *self) {
    int64_t now = gears_clock_ns();
    int64_t deadline = may_search(self, now) ? now + search_time(self) : now;
    task_record *task = is_asked_for(self) ? NULL : gears_look(self, true);
    while (!task && !is_asked_for(self) && (now < deadline || stays_awake(self, now, deadline))) {
        now = poller_yield(&self->poller, now);
        if (UNLIKELY(is_amid_loops(self, now))) {
            self->search_ns = (int64_t)greater((size_t)self->search_ns, LONG_SEARCH_NS);
            deadline = now + self->search_ns;
        }
        task = gears_look(self, true);
    }
    return task;
}

/* Returns NULL if the worker is asked for, or the runtime stops. */
static task_record *search(worker *self) {
    sleep_state *sleep = &self->runtime->sched.sleep;
    worker_note_place(self);
    self->patience_ns = 0;
    gears_sleep_begin_search(sleep);
    while (!atomic_load(&sleep->is_stopping)) {
        task_record *task = search_for_a_while(self);
        if (task || is_asked_for(self)) {
            gears_sleep_end_search(sleep, gears_worker_has_other_work(self));
            return task;
        }
        go_to_sleep(self);
    }
    return NULL;
}

/* The borrower may leave a task that it could not run. */
static task_record *lend(worker *self) {
    gears_loan_offer(&self->runtime->sched.loan);
    worker_note_place(self);
    return worker_take_own(self);
}

task_record *gears_find_work(worker *self) {
    task_record *task = gears_look(self, self->patience_ns == 0);
    while (!task && !atomic_load(&self->runtime->sched.sleep.is_stopping)) {
        task = linger(self, worker_begin_idling(self));
        task = task || is_asked_for(self) ? task : search(self);
        task = task || !is_asked_for(self) ? task : lend(self);
        worker_end_idling(self);
    }
    return task;
}
