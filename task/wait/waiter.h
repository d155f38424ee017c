/* Where outside threads block, and where a wait that can never end is detected. An *outside thread*
 * is any that is not the runtime's own. Every blocking call describes its condition in a
 * thread_waiter, takes the wait lock (see runtime.h), and calls gears_wait_until.
 *
 * The runtime is *quiescent* when no task is ready, running, or off the workers, as on a GPU. A
 * *stall* is a deadlock: a wait with no timeout does not hold, the runtime is quiescent, and
 * nothing outside can change that, since no task is parked on a token, no other thread is free to
 * release a gear, and no submission is under way.
 *
 * Each waiter sleeps on a condition variable of its own, and is woken only by what concerns it: its
 * scope's completions, its acquisition's arrival, or the runtime becoming quiescent. */
#ifndef GEARS_TASK_WAIT_WAITER_H
#define GEARS_TASK_WAIT_WAITER_H

#include "task/runtime.h"

enum {
    STEPS_PER_MS = 1000 /* in a serial run, which has no other clock */
};

/* One thread's wait. It lies on that thread's stack, and changes only with the wait lock held. */
struct thread_waiter {
    /* The caller sets these, and leaves the rest zero. */
    gears_runtime *runtime;
    bool (*is_met)(thread_waiter *waiter); /* the condition; any thread calls it, under the lock */
    outer_scope *outer; /* the scope whose completions may make it hold, or NULL */
    bool wakes_when_quiescent;
    bool is_interruptible;                    /* by the runtime's `interrupts` */
    void (*on_cancel)(thread_waiter *waiter); /* at a pthread_cancel, under the lock; may be NULL */

    pthread_cond_t wake_up;
    list_link link;       /* in the runtime's waiters */
    list_link scope_link; /* in the waiters of `outer` */
    list_link idle_link;  /* in the runtime's untimed_waiters or quiescence_waiters */
    bool has_timeout;
    bool was_interrupted;
    bool is_asleep;
    bool is_blocked_holder; /* it is counted in the runtime's blocked_holders */
    uint64_t steps_left;    /* the timeout of a serial run, in steps; otherwise never 0 */
};

/* With the wait lock held: blocks until the condition holds, or returns GEARS_ERROR_TIMEOUT or
 * GEARS_ERROR_STALLED with no error text. It is a cancellation point; a thread that is cancelled
 * there gives up the lock. */
int gears_wait_until(thread_waiter *waiter, int64_t timeout_ms);

/* In a serial run: whether the waiter needs the worker to take another step. See run/serial.c. */
static inline bool waiter_wants_steps(thread_waiter *waiter) {
    return waiter->steps_left > 0 && !waiter->is_met(waiter);
}

/* With the wait lock held: wakes a waiter, if it is asleep, to test its condition again. */
void gears_waiter_wake(thread_waiter *waiter);

/* The last worker to go to sleep calls this, without the wait lock, since the runtime may be
 * quiescent now. */
void gears_note_workers_asleep(gears_runtime *runtime);

/* With the wait lock held: whether no task is ready, running, or off the workers. */
bool gears_is_quiescent(gears_runtime *runtime);

/* With the wait lock held: whether the runtime is quiescent, exactly `tokens` tokens are parked,
 * and no other thread is free to release a gear. */
bool gears_cannot_progress(gears_runtime *runtime, size_t tokens);

/* With the wait lock held, for scopes that have descriptors: whether a pending task could never
 * end. A thread that holds a gear is taken to release it, even the caller. */
bool gears_is_stalled(gears_runtime *runtime);

/* With the wait lock held: if so, signals those descriptors. */
void gears_look_for_stall(gears_runtime *runtime);

/* Ends what off_worker_begin, in runtime.h, began. The caller does not hold the wait lock. */
void gears_off_worker_end(gears_runtime *runtime);

/* ---- The completions of an outer scope. */

/* Without the wait lock: counts tasks of an outer scope as complete. */
void gears_scope_count_done(outer_scope *outer, uint64_t count);

/* With the wait lock held: whether at most `allowed` tasks are pending. It also sets `wake_below`,
 * so that the scope's waiters are tested again when the answer may have changed. */
bool gears_scope_has_drained(outer_scope *outer, uint64_t allowed);

/* Without the wait lock: wakes those of the scope's waiters whose conditions hold. */
void gears_scope_wake_waiters(outer_scope *outer);

/* ---- outcome.c */

/* As gears_wait with no timeout. It also stores the rank of the failure that it reports, with its
 * kind bits (see failure.h), or else 0. */
int gears_wait_ranked(gears_scope *scope, uint64_t *rank);

#endif
