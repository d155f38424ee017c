#include "support/watch.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* Relaxed throughout, so that the counting hides no race from ThreadSanitizer. */
static atomic_long live_blocks;
static atomic_long live_threads;
static atomic_long allocations_left = LONG_MAX;
static atomic_long failures_wanted;
static atomic_long threads_left = LONG_MAX;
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
    return atomic_exchange(&allocations_left, LONG_MAX) < 0;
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

/* The library's only raw system call is membarrier. */
long watched_syscall(long number, int command, int flags, int cpu) {
    if (atomic_load_explicit(&refuses_membarrier, memory_order_relaxed)) {
        add(&membarriers_refused, 1);
        return -1;
    }
    return syscall(number, command, flags, cpu);
}
