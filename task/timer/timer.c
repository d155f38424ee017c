/* The timer thread and the timers: see timer.h. */
#include "task/timer/timer.h"

#include "base/clock.h"
#include "base/error.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    COARSEST_NS = 1 << 20,
    MOST_FIRED_AT_ONCE = 256 /* so that others get the wait lock too */
};

/* ---- Timers. */

/* This also makes the timerfd unreadable until then. */
static void set_clock(timer_thread *self, int64_t due_ns) {
    struct itimerspec setting = {0};
    if (due_ns != NO_DEADLINE) {
        setting.it_value = (struct timespec){due_ns / NS_PER_SECOND, due_ns % NS_PER_SECOND};
    }
    self->clock_due_ns = due_ns;
    timerfd_settime(self->clock, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* Timers that are due together are cheap to queue, and wake the thread once. So a time is rounded
 * up, by about 3% of the timeout at most, and by no more than about a millisecond. */
static int64_t rounded_deadline(int64_t timeout_ms) {
    size_t granule_ns = COARSEST_NS;
    for (int64_t least_ms = 32; least_ms > timeout_ms && least_ms > 0; least_ms /= 2) {
        granule_ns /= 2;
    }
    return (int64_t)round_up((size_t)gears_clock_deadline(timeout_ms), granule_ns);
}

int gears_timer_prepare(gears_runtime *runtime, int64_t timeout_ms,
                        void (*expire)(timer_entry *timer), timer_entry *timer) {
    *timer = (timer_entry){.expire = expire};
    if (runtime->meta.is_serial || timeout_ms < 0) {
        timer->due_ns = gears_deadline_after(runtime->wait.virtual_ns, timeout_ms);
        return GEARS_OK;
    }
    timer->due_ns = rounded_deadline(timeout_ms);
    return gears_timer_thread_start(runtime);
}

/* A timer that is stopped leaves the clock as it is. So a stream of timeouts that never expire
 * costs no system calls. */
void gears_timer_start(gears_runtime *runtime, timer_entry *timer) {
    if (timer->due_ns == NO_DEADLINE) {
        return;
    }
    gears_timers_add(&runtime->wait.timers, timer);
    timer_thread *self = runtime_timer_thread(runtime);
    if (!runtime->meta.is_serial && timer->due_ns < self->clock_due_ns) {
        set_clock(self, timer->due_ns);
    }
}

void gears_timers_fire(gears_runtime *runtime, int64_t now_ns, size_t most) {
    timer_queue *timers = &runtime->wait.timers;
    for (; most > 0 && timers->earliest && timers->earliest->due_ns <= now_ns; most--) {
        timer_entry *timer = timers->earliest;
        gears_timers_remove(timers, timer);
        timer->expire(timer);
    }
}

/* ---- The thread. */

static void serve_timers(timer_thread *self) {
    int64_t now_ns = gears_clock_ns();
    if (self->clock_due_ns <= now_ns) {
        gears_timers_fire(self->runtime, now_ns, MOST_FIRED_AT_ONCE);
        const timer_entry *earliest = self->runtime->wait.timers.earliest;
        set_clock(self, earliest ? earliest->due_ns : NO_DEADLINE);
    }
}

static void *serve(void *argument) {
    timer_thread *self = argument;
    bool goes_on = true;
    while (goes_on) {
        poll(&(struct pollfd){.fd = self->epoll, .events = POLLIN}, 1, -1);
        wait_lock(self->runtime);
        goes_on = !self->is_stopping;
        gears_descriptors_poll(self->runtime); /* first, so that data wins over its timeout */
        serve_timers(self);
        wait_unlock(self->runtime);
    }
    return NULL;
}

static int open_descriptors(timer_thread *self) {
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    self->clock = self->epoll < 0 ? -1 : timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = (uint64_t)self->clock};
    if (self->clock < 0 || epoll_ctl(self->epoll, EPOLL_CTL_ADD, self->clock, &event) != 0) {
        return gears_refuse_for_errno("the timer thread got no descriptor");
    }
    return GEARS_OK;
}

static void free_thread(timer_thread *self) {
    if (self->clock >= 0) {
        close(self->clock);
    }
    if (self->epoll >= 0) {
        close(self->epoll);
    }
    GEARS_ASSERT(self->descriptors.count == 0);
    gears_hash_table_take_all(&self->descriptors);
    free(self);
}

/* With the wait lock held. */
static int start_thread(gears_runtime *runtime) {
    timer_thread *self = malloc(sizeof *self);
    if (!self) {
        return no_memory_for("the timer thread");
    }
    *self = (timer_thread){.runtime = runtime, .clock_due_ns = NO_DEADLINE};
    int status = open_descriptors(self);
    if (status == GEARS_OK) {
        status = gears_thread_start(&self->thread, &runtime->threads, "gears-timer", serve, self);
    }
    if (status != GEARS_OK) {
        free_thread(self);
        return status;
    }
    atomic_store_explicit(&runtime->timer_thread, self, memory_order_relaxed);
    return GEARS_OK;
}

int gears_timer_thread_start(gears_runtime *runtime) {
    if (LIKELY(runtime_timer_thread(runtime))) {
        return GEARS_OK;
    }
    int cancel_state = thread_disable_cancel();
    wait_lock(runtime);
    int status = runtime_timer_thread(runtime) ? GEARS_OK : start_thread(runtime);
    wait_unlock(runtime);
    thread_restore_cancel(cancel_state);
    return status;
}

void gears_timer_thread_stop(gears_runtime *runtime) {
    timer_thread *self = runtime_timer_thread(runtime);
    if (!self) {
        return;
    }
    wait_lock(runtime);
    self->is_stopping = true;
    atomic_store_explicit(&runtime->timer_thread, NULL, memory_order_relaxed);
    set_clock(self, gears_clock_ns());
    wait_unlock(runtime);
    pthread_join(self->thread, NULL);
    free_thread(self);
}
