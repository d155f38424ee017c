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

/* For a serial run: see run/serial.c. */
static inline bool waiter_wants_steps(thread_waiter *waiter) {
    return waiter->steps_left > 0 && !waiter->holds(waiter);
}

/* In the lobby: has a waiter look again. */
void gears_waiter_wake(thread_waiter *waiter);

/* From outside the lobby, for the last worker to sleep. */
void gears_note_workers_asleep(gears_runtime *runtime);

/* In the lobby: whether no task is ready, running, or with the device. */
bool gears_is_quiescent(gears_runtime *runtime);

/* In the lobby: that, with just so many tokens parked, and no other thread free to release a gear.
 */
bool gears_is_stuck(gears_runtime *runtime, size_t tokens);

/* See off_worker_begin. */
void gears_off_worker_end(gears_runtime *runtime);

/* ---- The completions of an outer scope. */

/* Counts tasks of an outer scope as complete. The caller is not in the lobby. */
void gears_scope_count_done(outer_scope *outer, uint64_t count);

/* In the lobby: whether at most `allowed` tasks are pending. If not, the scope's waiters will be
 * asked again when that may have changed. */
bool gears_scope_has_drained(outer_scope *outer, uint64_t allowed);

/* From outside the lobby: wakes those of its waiters whose conditions hold. */
void gears_scope_wake_waiters(outer_scope *outer);

/* ---- outcome.c */

/* As gears_wait with no timeout. It stores the rank of a task's failure, with its marks, or else 0.
 */
int gears_wait_ranked(gears_scope *scope, uint64_t *rank);

#endif
