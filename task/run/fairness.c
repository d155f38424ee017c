/* Fairness: what keeps a busy worker from leaving other tasks waiting.
 *
 * A worker runs its newest task first, which is quickest, and bounds the memory of a tree of
 * spawns. Left at that, one long job would hold up all others. So:
 *   - between any two tasks, and about each millisecond within a chain, it looks for an urgent one;
 *   - about each TURN_NS, it gives a *turn* to the normal task that has probably waited longest;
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
    TICKS_PER_ROUND = 256,
    QUICK_ROUND_NS = 100000, /* for so many tasks, the fences of their pops are worth saving */
    TASKS_PER_AVERAGE = 16,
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

/* ---- Within a chain. */

static bool must_pause(const task_record *task) {
    return scope_is_cancelled(&task->scope) || task_is_outranked(task);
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

/* Only a buried task is taken from the old end of the deque. A tree of spawns is thus left to run
 * depth first. */
static task_record *take_buried(worker *self) {
    bool is_buried = deque_oldest_place(&self->deque) < self->turns.buried_below;
    return is_buried ? gears_deque_take_oldest(&self->deque) : NULL;
}

static task_record *take_own_mail(worker *self) {
    return gears_inbox_take(&self->inbox);
}

static task_record *take_shared(worker *self) {
    task_record *task = gears_take_normal(self, 1, false);
    return task || !backoff_allows_look(&self->runtime->sched.backoff)
               ? task
               : gears_take_normal(self, 1, true);
}

/* Jobs that have begun come before new ones, so that few are under way at once. */
static task_record *take_longest_waiting(worker *self) {
    task_record *task = take_buried(self);
    task = task ? task : take_own_mail(self);
    return task ? task : take_shared(self);
}

enum {
    OTHER_SOURCES = 4
};

static task_record *take_from_source(worker *self, unsigned source) {
    switch (source) {
    case 0:
        return take_buried(self);
    case 1:
        return take_own_mail(self);
    case 2:
        return take_shared(self);
    case 3:
        return gears_take_spilled(self->runtime);
    default: {
        priority_queue *queue = &self->runtime->sched.ordered[source - OTHER_SOURCES];
        return priority_is_empty(queue) ? NULL : gears_priority_take_earlier(queue);
    }
    }
}

/* The first queue that has a task, from the one after the last round's. Coming to the end of them
 * is the turn of the worker's newest task. */
static task_record *take_in_round(worker *self) {
    turn_state *turns = &self->turns;
    turns->round_tick = worker_ticks(self);
    while (turns->next_source < OTHER_SOURCES + ORDERED_ROUTES) {
        task_record *task = take_from_source(self, turns->next_source++);
        if (task) {
            return task;
        }
    }
    turns->next_source = 0;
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
    turns->busy_ns += now - turns->checked_ns;
    turns->busy_tasks += turns->interval - turns->ticks_left;
    if (turns->busy_tasks >= TASKS_PER_AVERAGE || turns->busy_ns >= TURN_NS / 4) {
        gears_affinity_note_task_time(self,
                                      turns->busy_ns / (int64_t)greater(turns->busy_tasks, 1));
        turns->busy_ns = 0;
        turns->busy_tasks = 0;
    }
}

/* Sets the tick of the next call, and returns whether a turn is due. */
static bool check_clock(worker *self) {
    turn_state *turns = &self->turns;
    int64_t now = gears_clock_ns();
    close_deque_if_unused(self, now - turns->checked_ns);
    gears_note_busy_time(self, now);
    int64_t elapsed_ns = now - turns->checked_ns;
    worker_check_after(self, steps_per_turn(turns->interval, elapsed_ns, 1, TICKS_PER_ROUND));
    self->first_budget = turns->interval == TICKS_PER_ROUND ? QUICK_BUDGET : SHORT_BUDGET;
    turns->checked_ns = now;
    bool is_due = now - turns->turn_ns >= TURN_NS;
    turns->turn_ns = is_due ? now : turns->turn_ns;
    return is_due;
}

task_record *gears_take_preempting(worker *self) {
    turn_state *turns = &self->turns;
    bool is_turn = turns->ticks_left == 0 && check_clock(self);
    if (urgent_task_waits(self->runtime)) {
        bool is_round = ++turns->urgent_count % URGENT_PER_ROUND == 0;
        return is_round ? take_in_round(self) : gears_take_urgent(self->runtime);
    }
    if (worker_ticks(self) - turns->round_tick >= TICKS_PER_ROUND) {
        return take_in_round(self);
    }
    return is_turn ? take_longest_waiting(self) : NULL;
}
