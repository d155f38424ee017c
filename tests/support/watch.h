/* Tests link to a copy of the library whose calls for memory, threads and descriptors are renamed
 * to the functions here, which count them and fail them on demand. Its code is otherwise the same.
 */
#ifndef TESTS_SUPPORT_WATCH_H
#define TESTS_SUPPORT_WATCH_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/epoll.h>

long watch_live_blocks(void);
long watch_live_threads(void);

/* Lets `successes` more allocations succeed, and then fails `failures` of them. */
void watch_fail_allocations(long successes, long failures);

/* Makes allocations succeed again, and returns whether any was failed. */
bool watch_stop_failing(void);

/* Lets `successes` more threads start, and refuses all after them. */
void watch_fail_threads(long successes);

/* Lets `successes` more calls for a descriptor, or to watch one, succeed, and fails the next.
 * watch_stop_failing ends this too. */
void watch_fail_descriptor_call(long successes);

/* Of the process. */
long watch_open_descriptors(void);

/* As a sandbox or an old kernel would. */
void watch_refuse_membarrier(void);
long watch_membarriers_refused(void);

void *watched_malloc(size_t size);
void *watched_calloc(size_t count, size_t size);
void *watched_aligned_alloc(size_t alignment, size_t size);
void watched_free(void *memory);
int watched_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*run)(void *), void *argument);
int watched_pthread_join(pthread_t thread, void **result);
int watched_eventfd(unsigned count, int flags);
int watched_epoll_create1(int flags);
int watched_epoll_ctl(int epoll, int operation, int descriptor, struct epoll_event *event);
int watched_timerfd_create(int clock, int flags);
long watched_syscall(long number, int command, int flags, int cpu);

#endif
