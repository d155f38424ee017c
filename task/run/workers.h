/* The worker threads: starting and stopping them, their loop, and how they find tasks. The state of
 * each is in task/worker.h. */
#ifndef GEARS_TASK_RUN_WORKERS_H
#define GEARS_TASK_RUN_WORKERS_H

#include "base/clock.h"
#include "task/run/run.h"

enum {
    FIRST_CHECK_INTERVAL = 4 /* in tasks, for a worker that has been idle: see fairness.c */
};

/* Takes the worker's `next` task, or else the newest on its deque, or returns NULL. */
static ALWAYS_INLINE task_record *worker_take_own(worker *self) {
    task_record *task = self->next;
    self->next = NULL;
    return task ? task : deque_pop(&self->deque);
}

/* Tells thieves where the worker runs now. Relaxed: it is a hint. */
static inline void worker_note_place(worker *self) {
    core_place place = self->has_peers ? gears_place_of_thread() : 0;
    if (place != atomic_load_explicit(&self->place, memory_order_relaxed)) {
        atomic_store_explicit(&self->place, place, memory_order_relaxed);
    }
}

/* Nothing has waited for this worker so far, and nothing is known of how long its tasks take. */
static inline void worker_restart_turns(worker *self) {
    turn_state *turns = &self->turns;
    turns->interval = FIRST_CHECK_INTERVAL;
    turns->check_tick = self->ticks + FIRST_CHECK_INTERVAL;
    turns->round_tick = self->ticks;
    turns->checked_ns = gears_clock_ns();
    turns->turn_ns = turns->checked_ns;
}

/* These two bracket the time that a worker has nothing to run. The first returns the time. Relaxed:
 * `is_idle` is a hint. */
static inline int64_t worker_begin_idling(worker *self) {
    atomic_store_explicit(&self->inbox.is_idle, true, memory_order_relaxed);
    worker_flush_done(self);
    return gears_clock_ns();
}

static inline void worker_end_idling(worker *self) {
    atomic_store_explicit(&self->inbox.is_idle, false, memory_order_relaxed);
    worker_restart_turns(self);
}

/* ---- worker.c */

int gears_workers_start(gears_runtime *runtime);

void gears_workers_stop(gears_runtime *runtime);

/* For a borrowed worker: runs `task`, and then the worker's own tasks, for as long as they are of
 * the scope `outer`. Returns the first task that is not, or else NULL. */
task_record *gears_work_for_scope(worker *self, task_record *task, const outer_scope *outer);

/* ---- search.c */

/* Takes up to `most` tasks from the shared queue of normal priority, and returns the oldest or
 * NULL. Without `takes_new` it takes only tasks that some worker has already seen in the queue, and
 * so leaves the submitter's cache lines alone. */
task_record *gears_take_normal(worker *self, size_t most, bool takes_new);

/* Takes a task from the nearest worker that has one to spare, or returns NULL. */
task_record *gears_steal(worker *self);

/* Looks once for a task, or returns NULL. Without `steals` it leaves other workers' tasks, and so
 * also those of low priority. */
task_record *gears_look(worker *self, bool steals);

/* Blocks until there is a task. Returns NULL when the runtime stops. */
task_record *gears_find_work(worker *self);

/* ---- fairness.c */

/* Returns a task that should run before the worker's own, or NULL. Call it when `ticks` reaches
 * `turns.check_tick`, and whenever an urgent task waits. */
task_record *gears_take_preempting(worker *self);

/* ---- borrow.c */

/* For an outside thread's wait: if the first worker is on offer, runs the scope's tasks in its
 * place until the scope is empty or there are none to run, and returns true. */
bool gears_work_while_waiting(const scope_watch *watch);

/* ---- serial.c */

/* The loop of the one worker of a serial run. */
void *gears_serial_work(void *argument);

#endif
