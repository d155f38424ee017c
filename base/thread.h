/* Starting the library's threads, and keeping a host's threads safe while they are in it. */
#ifndef GEARS_BASE_THREAD_H
#define GEARS_BASE_THREAD_H

#include "base/cores.h"

#include <pthread.h>
#include <signal.h>

/* How the threads of one runtime start. */
typedef struct {
    size_t stack_size;
    sigset_t blocked_signals; /* in the threads that run segments */
    bool has_cores;           /* or else a new thread has the affinity of the one that starts it */
    core_set cores;
} thread_settings;

/* The default stack, and the signal mask of the calling thread. */
void gears_thread_settings_init(thread_settings *settings);

/* If no cores are set, sets those of the calling thread. */
void gears_thread_settings_fix_cores(thread_settings *settings);

typedef void *thread_function(void *argument);

/* Starts a thread under a name that debuggers and `top` show, or says why the system refused. It
 * starts with every asynchronous signal blocked. */
int gears_thread_start(pthread_t *thread, const thread_settings *settings, const char *name,
                       thread_function *run, void *argument);

/* Keeps a thread on one of the cores that it has now: number `index` of them, counting round. If
 * the system refuses, the thread keeps them all. */
void gears_thread_pin(pthread_t thread, size_t index);

/* A thread that runs segments calls this first. It unblocks the signals that `settings` allows. */
void gears_thread_take_signals(const thread_settings *settings);

/* For a thread that drives a GPU or MPI, whose libraries may need more stack than the segments. */
int gears_service_thread_start(pthread_t *thread, const thread_settings *settings, const char *name,
                               thread_function *run, void *argument);

/* Blocks every asynchronous signal, around a call that may start threads of another library's.
 * Returns the mask for thread_restore_signals. */
sigset_t gears_thread_block_signals(void);

static inline void thread_restore_signals(const sigset_t *mask) {
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

/* These two bracket a section that holds a lock or a count across a cancellation point. A
 * pthread_cancel then takes effect at the thread's next one after it. */
static inline int thread_disable_cancel(void) {
    int state = PTHREAD_CANCEL_ENABLE;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void thread_restore_cancel(int state) {
    pthread_setcancelstate(state, &state);
}

#endif
