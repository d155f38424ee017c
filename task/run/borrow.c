/* An outside thread that waits for a scope, and runs that scope's tasks meanwhile as the first
 * worker. idle/loan.h says how it gets the worker.
 *
 * It never sleeps as a worker, and never runs a task of another scope. In either case it gives the
 * worker back to its own thread. */
#include "task/run/workers.h"

enum {
    LONGEST_IDLING_NS = 64000
};

/* Returns NULL if the wait is over, or nothing has come for LONGEST_IDLING_NS. */
static task_record *poll_for_task(worker *self, const scope_watch *watch) {
    int64_t now = worker_begin_idling(self);
    int64_t steals_from = now + self->patience_ns;
    int64_t deadline = steals_from + LONGEST_IDLING_NS;
    task_record *task = NULL;
    poller_start(&self->poller, now);
    while (!watch_is_over(watch) && now < deadline) {
        task = gears_look(self, now >= steals_from);
        if (task || poller_is_crowded(&self->poller, now)) {
            break;
        }
        now = poller_pause(&self->poller, now);
    }
    return task;
}

/* Returns a task of another scope, or NULL with the worker idle. */
static task_record *work_until_idle(worker *self, const scope_watch *watch) {
    for (;;) {
        task_record *task = poll_for_task(self, watch);
        if (!task) {
            return NULL;
        }
        worker_end_idling(self);
        task = gears_work_for_scope(self, task, watch->outer);
        if (task) {
            return task;
        }
    }
}

bool gears_work_while_waiting(const scope_watch *watch) {
    gears_runtime *runtime = watch->outer->runtime;
    if (!gears_loan_borrow(&runtime->sched.loan)) {
        return false;
    }
    worker *self = runtime->workers;
    int cancel_state = thread_disable_cancel();
    gears_this_worker = self;
    worker_note_place(self);
    task_record *foreign = work_until_idle(self, watch);
    GEARS_ASSERT(!self->next);
    self->next = foreign; /* whatever its route, since it has had its turn */
    worker_flush_done(self);
    gears_this_worker = NULL;
    if (!foreign && watch_is_over(watch)) {
        gears_loan_leave(&runtime->sched.loan);
    } else {
        gears_loan_return(&runtime->sched.loan);
    }
    thread_restore_cancel(cancel_state);
    return true;
}
