/* The monotonic clock, timed waits and naps (clock.h), and the public timer, gears_time. */
#include "base/clock.h"

#include <gears/machine.h>

#include "base/thread.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

int64_t gears_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t gears_deadline_after(int64_t now_ns, int64_t timeout_ms) {
    if (timeout_ms < 0) {
        return NO_DEADLINE;
    }
    int64_t longest_ms = (NO_DEADLINE - now_ns) / NS_PER_MS / 2;
    return now_ns + (timeout_ms < longest_ms ? timeout_ms : longest_ms) * NS_PER_MS;
}

int64_t gears_clock_deadline(int64_t timeout_ms) {
    return timeout_ms < 0 ? NO_DEADLINE : gears_deadline_after(gears_clock_ns(), timeout_ms);
}

void gears_condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* A pthread_cancel unwinds this frame without AddressSanitizer's knowledge, which would then take
 * the stack for poisoned. */
__attribute__((no_sanitize_address)) void
gears_condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns) {
    if (deadline_ns == NO_DEADLINE) {
        pthread_cond_wait(condition, mutex);
        return;
    }
    struct timespec deadline = {.tv_sec = deadline_ns / NS_PER_SECOND,
                                .tv_nsec = deadline_ns % NS_PER_SECOND};
    pthread_cond_timedwait(condition, mutex, &deadline);
}

void gears_clock_nap(int64_t duration_ns) {
    int cancel_state = thread_disable_cancel();
    struct timespec left = {.tv_nsec = duration_ns};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
    thread_restore_cancel(cancel_state);
}

void gears_time_start(gears_time *time) {
    time->started_ns = gears_clock_ns();
}

void gears_time_stop(gears_time *time) {
    time->elapsed_ns += gears_clock_ns() - time->started_ns;
}

const char *gears_time_format(gears_time time, char *text, size_t size) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)time.elapsed_ns;
    size_t unit = 0;
    for (; unit < 3 && (value >= 999.5 || value <= -999.5); unit++) {
        value /= 1000;
    }
    bool is_long = value >= 999.5 || value <= -999.5;
    snprintf(text, size, is_long ? "%.0f %s" : "%.3g %s", value, units[unit]);
    return text;
}
