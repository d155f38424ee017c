/* The monotonic clock, and condition variables that follow it. */
#ifndef GEARS_BASE_CLOCK_H
#define GEARS_BASE_CLOCK_H

#include <pthread.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX

enum {
    NS_PER_MS = 1000000,
    NS_PER_SECOND = 1000000000
};

int64_t gears_clock_ns(void);

/* A negative timeout gives NO_DEADLINE; any other gives less, however large it is. */
int64_t gears_deadline_after(int64_t now_ns, int64_t timeout_ms);
int64_t gears_clock_deadline(int64_t timeout_ms);

void gears_condition_init(pthread_cond_t *condition);

/* Like any wait on a condition, it may return early, and is a cancellation point. */
void gears_condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns);

/* Sleeps for less than a second, through signals. It is no cancellation point. */
void gears_clock_nap(int64_t duration_ns);

#endif
