#include "support/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Relaxed throughout, so that the counting hides no race from ThreadSanitizer. */
static atomic_long live_blocks;
static atomic_long live_threads;
static atomic_long allocations_left = LONG_MAX;
static atomic_long failures_wanted;
static atomic_long threads_left = LONG_MAX;
static atomic_long descriptor_calls_left = LONG_MAX;
static atomic_bool refuses_membarrier;
static atomic_long membarriers_refused;

static long add(atomic_long *counter, long amount) {
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed) + amount;
}

long watch_live_blocks(void) {
    return add(&live_blocks, 0);
}

long watch_live_threads(void) {
    return add(&live_threads, 0);
}

void watch_fail_allocations(long successes, long failures) {
    atomic_store(&failures_wanted, failures);
    atomic_store(&allocations_left, successes);
}

bool watch_stop_failing(void) {
    bool has_failed_call = atomic_exchange(&descriptor_calls_left, LONG_MAX) < 0;
    return atomic_exchange(&allocations_left, LONG_MAX) < 0 || has_failed_call;
}

void watch_fail_descriptor_call(long successes) {
    atomic_store(&descriptor_calls_left, successes);
}

long watch_open_descriptors(void) {
    long count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        count += fcntl(descriptor, F_GETFD) >= 0;
    }
    return count;
}

void watch_fail_threads(long successes) {
    atomic_store(&threads_left, successes);
}

void watch_refuse_membarrier(void) {
    refuses_membarrier = true;
}

long watch_membarriers_refused(void) {
    return add(&membarriers_refused, 0);
}

static bool may_allocate(void) {
    long left = add(&allocations_left, -1);
    return left >= 0 || -left > add(&failures_wanted, 0);
}

static void *counted(void *memory) {
    add(&live_blocks, memory != NULL);
    return memory;
}

void *watched_malloc(size_t size) {
    return may_allocate() ? counted(malloc(size)) : NULL;
}

void *watched_calloc(size_t count, size_t size) {
    return may_allocate() ? counted(calloc(count, size)) : NULL;
}

void *watched_aligned_alloc(size_t alignment, size_t size) {
    return may_allocate() ? counted(aligned_alloc(alignment, size)) : NULL;
}

void watched_free(void *memory) {
    add(&live_blocks, memory ? -1 : 0);
    free(memory);
}

int watched_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*run)(void *), void *argument) {
    int error =
        add(&threads_left, -1) < 0 ? EAGAIN : pthread_create(thread, attributes, run, argument);
    add(&live_threads, error == 0);
    return error;
}

int watched_pthread_join(pthread_t thread, void **result) {
    add(&live_threads, -1);
    return pthread_join(thread, result);
}

static bool fails_with(int error) {
    bool fails = add(&descriptor_calls_left, -1) == -1;
    errno = fails ? error : errno;
    return fails;
}

int watched_eventfd(unsigned count, int flags) {
    return fails_with(EMFILE) ? -1 : eventfd(count, flags);
}

int watched_epoll_create1(int flags) {
    return fails_with(EMFILE) ? -1 : epoll_create1(flags);
}

int watched_epoll_ctl(int epoll, int operation, int descriptor, struct epoll_event *event) {
    return fails_with(ENOSPC) ? -1 : epoll_ctl(epoll, operation, descriptor, event);
}

int watched_timerfd_create(int clock, int flags) {
    return fails_with(EMFILE) ? -1 : timerfd_create(clock, flags);
}

/* The library's only raw system call is membarrier. */
long watched_syscall(long number, int command, int flags, int cpu) {
    if (atomic_load_explicit(&refuses_membarrier, memory_order_relaxed)) {
        add(&membarriers_refused, 1);
        return -1;
    }
    return syscall(number, command, flags, cpu);
}
