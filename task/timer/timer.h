/* Timers, and waits for file descriptors.
 *
 * One thread, the *timer thread*, serves both. It sleeps on an epoll set that holds the
 * descriptors, and a timerfd for the earliest timer. It takes their events only while it holds the
 * wait lock, which guards everything here. So a wait that has been stopped can be freed at once.
 *
 * In a serial run time is *virtual*. The worker moves it on and fires the timers (run/serial.c),
 * and the timer thread is needed only for descriptors. */
#ifndef GEARS_TASK_TIMER_TIMER_H
#define GEARS_TASK_TIMER_TIMER_H

#include "context/token.h"
#include "task/runtime.h"

struct timer_thread {
    gears_runtime *runtime;
    pthread_t thread;
    int epoll;
    int clock;              /* the timerfd */
    int64_t clock_due_ns;   /* when it fires, which is no later than any timer; or NO_DEADLINE */
    hash_table descriptors; /* those that are waited for: see descriptor.c */
    uint32_t generations;   /* counts their records */
    bool is_stopping;
};

/* ---- Without the wait lock. */

/* Starts the thread, unless it runs already. */
int gears_timer_thread_start(gears_runtime *runtime);

/* For a runtime in which no task is left. */
void gears_timer_thread_stop(gears_runtime *runtime);

/* For a segment: fills in a timer that is due so long from now, or never if that is negative. After
 * this, to start the timer cannot fail. */
int gears_timer_prepare(gears_runtime *runtime, int64_t timeout_ms,
                        void (*expire)(timer_entry *timer), timer_entry *timer);

/* ---- With the wait lock held, as it is when a timer's `expire` is called. */

void gears_timer_start(gears_runtime *runtime, timer_entry *timer);

/* It may have expired, or never have been started. */
static inline void timer_stop(gears_runtime *runtime, timer_entry *timer) {
    gears_timers_remove(&runtime->wait.timers, timer);
}

/* Fires the timers that are due by then, but no more than `most`. */
void gears_timers_fire(gears_runtime *runtime, int64_t now_ns, size_t most);

/* ---- descriptor.c, likewise. */

typedef struct watched_descriptor watched_descriptor;

/* A wait for a descriptor. Once that is ready, the wait stores its outcome and expires its timer
 * early. The caller sets the first four members. */
typedef struct {
    int descriptor;
    unsigned mode;
    gears_outcome *outcome; /* may be NULL */
    timer_entry *timer;     /* its `expire` calls gears_descriptor_wait_stop */
    bool was_closed;        /* then it ends with no outcome */
    watched_descriptor *watched;
    list_link link;
} descriptor_wait;

static inline descriptor_wait *descriptor_wait_of(gears_token *token) {
    GEARS_ASSERT(token->source == SOURCE_DESCRIPTOR);
    return (descriptor_wait *)(void *)token->result;
}

enum {
    ALWAYS_READY = 1 /* as a regular file is */
};

/* Returns GEARS_OK if the wait has started; or else ALWAYS_READY, or an error. */
int gears_descriptor_wait_start(gears_runtime *runtime, descriptor_wait *wait);
void gears_descriptor_wait_stop(gears_runtime *runtime, descriptor_wait *wait);

/* Ends the waits whose descriptors are ready now. */
void gears_descriptors_poll(gears_runtime *runtime);

#endif
