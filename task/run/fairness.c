/* Fairness: what keeps a busy worker from leaving other tasks waiting.
 *
 * A worker runs its newest task first, which is quickest, and bounds the memory of a tree of
 * spawns. Left at that, one long job would hold up all others. So:
 *   - between any two tasks, and about each millisecond within a chain, it looks for an urgent one;
 *   - about each TURN_NS, it gives a *turn* to a normal task from elsewhere: from under the current
 *     job (sched/jobs.h), its inbox, its share of a loop, the shared queue, or a worker that is
 *     held up;
 *   - each TICKS_PER_ROUND tasks, it gives one to the next of all the queues, so none is starved.
 *
 * Reading the clock costs as much as a short task. So the worker counts tasks and hops, and sets
 * the next count from how long the last one took. */
#include "task/run/workers.h"

#include "base/clock.h"
#include "codegear/dispatch.h"
#include "task/sched/inbox.h"

enum {
    TURN_NS = 1000000,
    HELD_UP_NS = 10000000,
    FIRST_CHECK_INTERVAL = 4, /* in tasks */
    TICKS_PER_ROUND = 256,
    QUICK_ROUND_NS = 100000, /* for so many tasks, the fences of their pops are worth saving */
    TASKS_PER_AVERAGE = 16,
    MANY_JOBS = 8,
    QUICK_BUDGET = 8,
    URGENT_PER_ROUND = 64,
    UNTIMED_BUDGETS = 8,
    BUDGETS_PER_TURN = 64
};

/* How many steps take about TURN_NS, if the last `steps` took `elapsed_ns`. It is at most four
 * times as many, so that a few quick steps do not vouch for many. */
static unsigned steps_per_turn(unsigned steps, int64_t elapsed_ns, unsigned least, unsigned most) {
    bool is_quick = elapsed_ns <= TURN_NS / 4;
    size_t fitting = is_quick ? 4 * (size_t)steps : (size_t)((int64_t)steps * TURN_NS / elapsed_ns);
    return (unsigned)lesser(greater(fitting, least), most);
}

static int64_t checked_at(worker *owner) {
    return atomic_load_explicit(&owner->turns.checked_ns, memory_order_relaxed);
}

static void check_after(worker *self, unsigned ticks) {
    turn_state *turns = &self->turns;
    turns->check_tick = worker_ticks(self) + ticks;
    turns->ticks_left = ticks;
    turns->interval = ticks;
}

/* A worker that has given no turn for HELD_UP_NS is in a long segment, or has lost its core.
 * Returns such a worker that has tasks of other jobs, or NULL. Relaxed: these are hints. */
static worker *find_held_up(worker *self, int64_t now) {
    gears_runtime *runtime = self->runtime;
    for (worker *other = runtime->workers; other < runtime->workers + runtime->worker_count;
         other++) {
        bool has_tasks = inbox_is_overdue(other, now - HELD_UP_NS) ||
                         (!deque_is_empty(&other->deque) && jobs_has_buried(other));
        if (other != self && has_tasks && now - checked_at(other) >= HELD_UP_NS) {
            return other;
        }
    }
    return NULL;
}

/* ---- Within a chain. */

bool gears_task_should_yield(task_record *task) {
    worker *self = task->runner;
    if (!self || gears_worker_has_other_work(self)) {
        return self != NULL;
    }
    if (self->has_no_deque || !find_held_up(self, gears_clock_ns())) {
        return false;
    }
    check_after(self, 1); /* or it would only take this task again */
    return true;
}

static bool must_pause(const task_record *task) {
    return task_is_cancelled(task) || task_is_outranked(task);
}

/* Most chains end within the first few budgets, which are short and need no clock. */
int gears_task_run_on(task_record *task) {
    gears_context *context = &task->context;
    unsigned budget = SHORT_BUDGET;
    int64_t before = 0;
    for (unsigned count = 0; count < BUDGETS_PER_TURN; count++) {
        if (must_pause(task)) {
            return STEP_CONTINUE;
        }
        if (count >= UNTIMED_BUDGETS) {
            int64_t now = gears_clock_ns();
            budget = before ? steps_per_turn(budget, now - before, 1, HOP_BUDGET) : budget;
            before = now;
        }
        if (count == UNTIMED_BUDGETS && task->runner) {
            task->runner->first_budget = SHORT_BUDGET;
        }
        int step = context_run(context, (uint8_t)budget);
        if (step != STEP_CONTINUE) {
            return step;
        }
    }
    context->turns = TURNS_PER_YIELD - 1; /* so that it gives way now */
    return STEP_CONTINUE;
}

/* ---- Between tasks. */

/* Where a task may wait for a turn. The priority queues come after these. A share has a turn apart
 * from the inbox, or a stream of loops would take all of that one's. */
enum {
    FROM_BURIED,
    FROM_INBOX,
    FROM_DEAL,
    FROM_SHARED,
    FROM_HELD_UP,
    TIMED_SOURCES,
    FROM_SPILLED = TIMED_SOURCES,
    FROM_ORDERED,
    ALL_SOURCES = FROM_ORDERED + ORDERED_ROUTES
};

static task_record *take_shared(worker *self) {
    task_record *task = gears_take_normal(self, 1, false);
    return task || !backoff_allows_look(&self->runtime->sched.backoff)
               ? task
               : gears_take_normal(self, 1, true);
}

/* Its share comes after the tasks of other jobs, since a stream of loops would replace it. */
static task_record *take_from_held_up(worker *self) {
    worker *other = find_held_up(self, checked_at(self));
    if (!other) {
        return NULL;
    }
    task_record *task = gears_inbox_take(&other->inbox);
    if (!task && jobs_has_buried(other)) {
        task = gears_steal_from_deque(other, gears_clock_ns());
    }
    return task ? task : worker_take_share(self, other);
}

static task_record *take_from_queue(worker *self, unsigned source) {
    switch (source) {
    case FROM_INBOX:
        return gears_inbox_take(&self->inbox);
    case FROM_DEAL:
        return worker_take_share(self, self);
    case FROM_SHARED:
        return take_shared(self);
    case FROM_HELD_UP:
        return take_from_held_up(self);
    case FROM_SPILLED:
        return gears_take_spilled(self->runtime);
    default: {
        priority_queue *queue = &self->runtime->sched.ordered[source - FROM_ORDERED];
        return priority_is_empty(queue) ? NULL : gears_priority_take_earlier(queue);
    }
    }
}

/* Returns `task`, which may be NULL. */
static task_record *interrupt_for(worker *self, task_record *task) {
    if (task) {
        gears_jobs_interrupt(self);
    }
    return task;
}

static task_record *take_from_source(worker *self, unsigned source) {
    if (source == FROM_BURIED) {
        return gears_jobs_take_buried(self, checked_at(self));
    }
    return interrupt_for(self, take_from_queue(self, source));
}

static task_record *take_in_timed_turn(worker *self) {
    task_record *task = NULL;
    for (unsigned tried = 0; !task && tried < TIMED_SOURCES; tried++) {
        task = take_from_source(self, self->turns.next_timed_source++ % TIMED_SOURCES);
    }
    return task;
}

/* With quick tasks, rounds come far more often than timed turns. To look at other workers is too
 * dear for that, and so is starting more jobs when many are under way. And each share that is taken
 * unfolds a tree of nested loops at one more place. */
static bool is_left_to_timed_turns(worker *self, unsigned source) {
    return source == FROM_HELD_UP || source == FROM_DEAL ||
           ((source == FROM_INBOX || source == FROM_SHARED) && gears_jobs_count(self) >= MANY_JOBS);
}

/* The first queue that has a task, from the one after the last round's. Coming to the end of them
 * is the turn of the worker's newest task. */
static task_record *take_in_round(worker *self, bool skips_none) {
    turn_state *turns = &self->turns;
    turns->round_tick = worker_ticks(self);
    while (turns->next_counted_source < ALL_SOURCES) {
        unsigned source = turns->next_counted_source++;
        bool is_skipped = !skips_none && is_left_to_timed_turns(self, source);
        task_record *task = is_skipped ? NULL : take_from_source(self, source);
        if (task) {
            return task;
        }
    }
    turns->next_counted_source = 0;
    return NULL;
}

/* After a whole round of quick tasks with no theft: see queue/deque.h. Relaxed: a thief copes with
 * a membarrier that is refused later. */
static void close_deque_if_unused(worker *self, int64_t elapsed_ns) {
    int64_t oldest = deque_oldest_place(&self->deque);
    if (self->turns.interval == TICKS_PER_ROUND && elapsed_ns < QUICK_ROUND_NS &&
        oldest == self->turns.checked_oldest && sleep_has_membarrier(&self->runtime->sched.sleep)) {
        gears_deque_close(&self->deque);
    }
    self->turns.checked_oldest = oldest;
}

void gears_note_busy_time(worker *self, int64_t now) {
    turn_state *turns = &self->turns;
    turns->busy_ns += now - checked_at(self);
    turns->busy_tasks += turns->interval - turns->ticks_left;
    if (turns->busy_tasks >= TASKS_PER_AVERAGE || turns->busy_ns >= TURN_NS / 4) {
        int64_t task_ns = turns->busy_ns / (int64_t)greater(turns->busy_tasks, 1);
        gears_affinity_note_task_time(self, task_ns, now);
        turns->busy_ns = 0;
        turns->busy_tasks = 0;
    }
}

/* A job may end before the first check, so a turn that is due comes after its first task. */
void gears_restart_checks(worker *self) {
    int64_t now = gears_clock_ns();
    self->first_budget = SHORT_BUDGET;
    check_after(self, now - self->turns.turn_ns >= TURN_NS ? 1 : FIRST_CHECK_INTERVAL);
    atomic_store_explicit(&self->turns.checked_ns, now, memory_order_relaxed);
}

/* Sets the tick of the next call, and returns whether a timed turn is due. */
static bool check_clock(worker *self) {
    turn_state *turns = &self->turns;
    int64_t now = gears_clock_ns();
    int64_t elapsed_ns = now - checked_at(self);
    close_deque_if_unused(self, elapsed_ns);
    gears_note_busy_time(self, now);
    check_after(self, steps_per_turn(turns->interval, elapsed_ns, 1, TICKS_PER_ROUND));
    self->first_budget = turns->interval == TICKS_PER_ROUND ? QUICK_BUDGET : SHORT_BUDGET;
    atomic_store_explicit(&turns->checked_ns, now, memory_order_relaxed);
    bool is_due = now - turns->turn_ns >= TURN_NS;
    turns->turn_ns = is_due ? now : turns->turn_ns;
    return is_due;
}

static task_record *take_by_need(worker *self) {
    turn_state *turns = &self->turns;
    bool is_timed_turn = turns->ticks_left == 0 && check_clock(self);
    if (urgent_task_waits(self->runtime)) {
        bool is_round = ++turns->urgent_count % URGENT_PER_ROUND == 0;
        return is_round ? take_in_round(self, true)
                        : interrupt_for(self, gears_take_urgent(self->runtime));
    }
    bool is_round = worker_ticks(self) - turns->round_tick >= TICKS_PER_ROUND;
    task_record *task = is_round ? take_in_round(self, is_timed_turn) : NULL;
    return task || !is_timed_turn ? task : take_in_timed_turn(self);
}

task_record *gears_take_preempting(worker *self) {
    task_record *task = take_by_need(self);
    if (task && !deque_is_empty(&self->deque) && self->turns.interval > FIRST_CHECK_INTERVAL) {
        check_after(self, FIRST_CHECK_INTERVAL); /* the new job's tasks may be slower */
    }
    return task;
}
