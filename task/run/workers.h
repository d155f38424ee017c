/* The worker threads: starting and stopping them, their loop, and how they find tasks. The state of
 * each is in task/worker.h. */
#ifndef GEARS_TASK_RUN_WORKERS_H
#define GEARS_TASK_RUN_WORKERS_H

#include "base/clock.h"
#include "task/run/run.h"
#include "task/sched/inbox.h"

/* Takes the worker's `next` task, or else the newest on its deque, or returns NULL. */
static ALWAYS_INLINE task_record *worker_take_own(worker *self) {
    task_record *task = self->next;
    self->next = NULL;
    if (!task) {
        task = deque_pop(&self->deque);
        if (task) {
            jobs_note_pop(self, task);
        }
    }
    return task;
}

/* Takes the share that was dealt to `owner`, or else the oldest task in its inbox, or NULL. */
static inline task_record *worker_take_sent(worker *self, worker *owner) {
    task_record *share = worker_take_share(self, owner);
    return share ? share : gears_inbox_take(&owner->inbox);
}

/* Tells thieves where the worker runs now. Relaxed: it is a hint. */
static inline void worker_note_place(worker *self) {
    core_place place = self->has_peers ? gears_place_of_thread() : 0;
    if (place != atomic_load_explicit(&self->place, memory_order_relaxed)) {
        atomic_store_explicit(&self->place, place, memory_order_relaxed);
    }
}

/* For a worker that starts or wakes: no task has waited for it, so none is due a turn. */
static inline void worker_restart_turns(worker *self) {
    self->turns.round_tick = worker_ticks(self);
    self->turns.turn_ns = gears_clock_ns();
}

/* In fairness.c: counts the tasks and the time since the clock was last read. */
void gears_note_busy_time(worker *self, int64_t now);

/* Likewise: nothing is known of how long the worker's next tasks take. */
void gears_restart_checks(worker *self);

/* These two bracket the time that a worker has nothing to run. The first returns the time. Relaxed:
 * `is_idle` is a hint. */
static inline int64_t worker_begin_idling(worker *self) {
    bool was_idle = atomic_load_explicit(&self->inbox.is_idle, memory_order_relaxed);
    atomic_store_explicit(&self->inbox.is_idle, true, memory_order_relaxed);
    worker_flush_done(self);
    int64_t now = gears_clock_ns();
    if (!was_idle) {
        gears_note_busy_time(self, now);
    }
    return now;
}

static inline void worker_end_idling(worker *self) {
    atomic_store_explicit(&self->inbox.is_idle, false, memory_order_relaxed);
    gears_restart_checks(self);
}

/* ---- The steps that the fast paths of worker.c and forks.c share. */

static ALWAYS_INLINE int worker_run_chain(worker *self, task_record *task) {
    task->runner = self;
    task->context.phase = PHASE_RUNNING;
    return task_run_chain(task, self->first_budget);
}

/* For a task whose join has ended. Now and then it must take the general path, which gives other
 * tasks a turn. */
static inline bool join_ends_simply(const task_record *task) {
    return ((uintptr_t)task->scope.cause | (uintptr_t)task->domain) == 0 &&
           (task->context.turns + 1) % TURNS_PER_YIELD != 0;
}

static ALWAYS_INLINE int worker_resume_chain(worker *self, task_record *task) {
    task->context.turns++;
    int step = worker_run_chain(self, task);
    /* Keeps this call apart from the one that starts a task, since some processors predict only one
     * target for each. */
    __asm__ volatile("" : "+r"(step));
    return step;
}

/* Whether a task that has exited needs only task_finish: it has no children to join, no heap or
 * cleanups, no child domain and no failure. A refused child counts as a failure. The failure is
 * read only once no child can write it. */
static inline bool can_finish_fast(const task_record *task) {
    return task->spawned == 0 && ((uintptr_t)task->context.extras | (uintptr_t)task->domain |
                                  (uintptr_t)task->scope.cause) == 0;
}

/* If the chain has stopped at a join, or exited with children, notes that and returns true. */
static inline bool begin_join(task_record *task, int step) {
    if (LIKELY(step == STEP_JOIN)) {
        task->context.phase = PHASE_JOINED;
        return true;
    }
    if (step == STEP_EXIT && task->spawned > 0) {
        task->context.phase = PHASE_ENDING;
        return true;
    }
    return false;
}

/* ---- forks.c */

/* For a task that has begun a join: runs as much of its tree as is plain. Returns the task to run
 * now, or NULL. */
task_record *gears_run_forks(worker *self, task_record *task);

/* ---- worker.c */

int gears_workers_start(gears_runtime *runtime);

void gears_workers_stop(gears_runtime *runtime);

/* Runs `task`, and then the worker's own tasks, for as long as they are of
 * the scope `outer`. Returns the first task that is not, or else NULL. */
task_record *gears_work_for_scope(worker *self, task_record *task, const outer_scope *outer);

/* ---- search.c */

/* Takes up to `most` tasks from the shared queue of normal priority, and returns the oldest or
 * NULL. A full batch that starts with a commuting update is extended beyond `most`. Without
 * `takes_new` it takes only tasks that some worker has already seen in the queue, and so leaves the
 * submitter's cache lines alone. */
task_record *gears_take_normal(worker *self, size_t most, bool takes_new);

/* Takes a task from the nearest worker that has one to spare, or returns NULL. */
task_record *gears_steal(worker *self);

/* Takes the oldest task of another worker's deque, or returns NULL. `now` is the time. */
task_record *gears_steal_from_deque(worker *victim, int64_t now);

/* Looks once for a task, or returns NULL. Without `steals` it leaves other workers' tasks, and so
 * also those of low priority. */
task_record *gears_look(worker *self, bool steals);

/* Blocks until there is a task. Returns NULL when the runtime stops. */
task_record *gears_find_work(worker *self);

/* ---- fairness.c */

/* Returns a task that should run before the worker's own, which are then buried; or NULL. Call it
 * when `turns.ticks_left` reaches 0, and whenever an urgent task waits. */
task_record *gears_take_preempting(worker *self);

/* ---- borrow.c */

/* For an outside thread's wait: if the first worker is on offer, runs the scope's tasks in its
 * place until the scope is empty or there are none to run, and returns true. */
bool gears_work_while_waiting(const scope_watch *watch);

/* ---- serial.c */

/* The loop of the one worker of a serial run. */
void *gears_serial_work(void *argument);

#endif
