/* How threads take turns with the GIL.
 *
 * To hand the GIL from one thread to another costs several microseconds, which is more than a short
 * task does. So while one worker runs short tasks back to back, the others *stand aside*: they nap,
 * for a few milliseconds at most, before they ask for it. They also stand aside for a thread that
 * comes out of a wait, which could else take a long time to see a Ctrl-C. */
#include "native.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    SHORT_NS = 10000, /* of a task */
    RECENT_NS = 200000,
    FIRST_NAP_NS = 50000,
    LAST_NAP_NS = 3200000
};

/* ---- A thread's Python state lasts from its first task to its end. To make one for each task
 * would cost more than the rest, and would lose what the task keeps in a threading.local. */

static pthread_key_t state_key;

/* The order is the only one that works whether or not Python's own key has been cleared by now. */
static void end_thread_state(void *state) {
    if (Py_IsInitialized()) {
        PyGILState_STATE before = PyGILState_Ensure();
        PyThreadState_Clear(state);
        PyGILState_Release(before);
        PyThreadState_Delete(state);
    }
}

static void keep_thread_state(void) {
    if (!pthread_getspecific(state_key) &&
        pthread_setspecific(state_key, PyThreadState_Get()) == 0) {
        PyGILState_Ensure(); /* never released, so that the state stays */
    }
}

/* ---- Standing aside. */

/* Relaxed: these are only hints. */
static atomic_int asking_workers;
static atomic_int asking_waiters;
static _Atomic int64_t latest_short_end_ns;
static _Thread_local int64_t own_short_end_ns;

static int64_t now_ns(void) {
    gears_time time;
    gears_time_start(&time);
    return time.started_ns;
}

static void nap(long nanoseconds) {
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

/* Whether tasks are short, and another worker will run the next: it asks for the GIL already, or
 * it has just ended one such task and soon ends another. */
static bool should_stand_aside(void) {
    int64_t latest = atomic_load_explicit(&latest_short_end_ns, memory_order_relaxed);
    if (atomic_load_explicit(&asking_workers, memory_order_relaxed) > 0) {
        return now_ns() - latest < RECENT_NS;
    }
    while (latest != own_short_end_ns && now_ns() - latest < SHORT_NS) {
        if (atomic_load_explicit(&latest_short_end_ns, memory_order_relaxed) != latest) {
            return true;
        }
    }
    return false;
}

gil_hold gil_take(void) {
    for (long length = FIRST_NAP_NS; length <= LAST_NAP_NS && should_stand_aside(); length *= 2) {
        nap(length);
    }
    while (atomic_load_explicit(&asking_waiters, memory_order_relaxed) > 0) {
        nap(FIRST_NAP_NS);
    }
    atomic_fetch_add_explicit(&asking_workers, 1, memory_order_relaxed);
    PyGILState_STATE before = PyGILState_Ensure();
    atomic_fetch_sub_explicit(&asking_workers, 1, memory_order_relaxed);
    keep_thread_state();
    return (gil_hold){before, now_ns()};
}

void gil_give(gil_hold hold) {
    int64_t now = now_ns();
    if (now - hold.since_ns < SHORT_NS) {
        own_short_end_ns = now;
        atomic_store_explicit(&latest_short_end_ns, now, memory_order_relaxed);
    }
    PyGILState_Release(hold.before);
}

void gil_take_first(PyThreadState *state) {
    atomic_fetch_add_explicit(&asking_waiters, 1, memory_order_relaxed);
    PyEval_RestoreThread(state);
    atomic_fetch_sub_explicit(&asking_waiters, 1, memory_order_relaxed);
}

static void forget_other_threads(void) {
    atomic_store_explicit(&asking_workers, 0, memory_order_relaxed);
    atomic_store_explicit(&asking_waiters, 0, memory_order_relaxed);
}

bool gil_set_up(void) {
    if (pthread_key_create(&state_key, end_thread_state) != 0 ||
        pthread_atfork(NULL, NULL, forget_other_threads) != 0) {
        PyErr_NoMemory();
        return false;
    }
    return true;
}
