/* The lobby: where outside threads block, and where a wait that cannot end is found out.
 *
 * Each waiter sleeps on a condition of its own, and is woken only by what concerns it: its scope's
 * completions, its acquisition's arrival, or the runtime coming to rest. */
#ifndef GEARS_TASK_WAIT_WAITER_H
#define GEARS_TASK_WAIT_WAITER_H

#include "task/runtime.h"

struct thread_waiter {
    /* The caller sets these, and leaves the rest zero. */
    gears_runtime *runtime;
    bool (*holds)(thread_waiter *waiter); /* called in the lobby, by any thread */
    outer_scope *outer;                   /* whose completions may make it hold, or NULL */
    bool wakes_when_quiescent;
    void (*on_cancel)(thread_waiter *waiter); /* in the lobby, at a pthread_cancel; may be NULL */

    pthread_cond_t wake_up;
    list_link link;       /* in the runtime's waiters */
    list_link scope_link; /* in the scope's */
    list_link idle_link;  /* in the runtime's untimed_waiters or quiescence_waiters */
    bool has_timeout;
    bool is_asleep;
    bool is_blocked_holder;
    uint64_t steps_left; /* never 0 but in a serial run */
};

/* In the lobby: blocks until the condition holds, or returns GEARS_ERROR_TIMEOUT or
 * GEARS_ERROR_STALLED with no error text. It is a cancellation point, which leaves the lobby. */
int gears_wait_until(thread_waiter *waiter, int64_t timeout_ms);

/* In the lobby, within that call: sleeps once. */
void gears_waiter_sleep(thread_waiter *waiter, int64_t deadline_ns);

/* In the lobby: has a waiter look again. */
void gears_waiter_wake(thread_waiter *waiter);

/* From outside the lobby, for the last worker to sleep. */
void gears_note_workers_asleep(gears_runtime *runtime);

/* In the lobby: whether no task is ready, running, or with the device. */
bool gears_is_quiescent(gears_runtime *runtime);

/* In the lobby: that, with just so many tokens parked, and no other thread free to release a gear.
 */
bool gears_is_stuck(gears_runtime *runtime, size_t tokens);

/* These two bracket the time that a task spends with a thread other than a worker. The first is
 * called by one who is seen to be active: a worker that is awake, or a holder of a lock that a
 * search for a stall takes. The second is called after the task's successors are queued. */
static inline void off_worker_begin(gears_runtime *runtime) {
    atomic_fetch_add(&runtime->wait.off_worker_count, 1);
}

void gears_off_worker_end(gears_runtime *runtime);

/* Runs a task that has left the workers, on this thread, and then counts it as returned. */
void gears_task_run_off_worker(worker *runner, task_record *task);

#endif
