/* An outside thread's hold on a gear. It is a task that, once ready, is lent to that thread. */
#ifndef GEARS_TASK_SYSTEM_ACQUIRE_H
#define GEARS_TASK_SYSTEM_ACQUIRE_H

#include "base/hash_table.h"
#include "task/runtime.h"

#include <pthread.h>

typedef enum {
    ACQUISITION_PENDING,
    ACQUISITION_COMMITTED, /* it is about to arrive, and cannot be abandoned */
    ACQUISITION_ARRIVED,   /* in the runtime's list; its thread ends the task */
    ACQUISITION_ABANDONED  /* its thread gave up: it ends when it arrives, unless it is adopted */
} acquisition_state;

/* The task's frame. It changes in the lobby. */
typedef struct {
    task_hand_off *hand_off;
    acquisition_state state;
    uint64_t mode;
    pthread_t thread;
    thread_waiter *waiter; /* that thread's, while it waits; or NULL */

    list_link link;        /* in the registry's `held` */
    hash_entry by_gear;    /* in its `by_gear` or its `abandoned` */
    hash_entry by_thread;  /* in its `by_thread`, if this one stands for its thread */
    list_link same_thread; /* a ring of all that the thread holds */
} acquisition;

/* The threads that hold a gear. */
static inline size_t acquisition_holders(const acquisition_registry *registry) {
    return registry->by_thread.count;
}

/* In the lobby: whether the calling thread is one of them. */
bool gears_thread_holds_a_gear(gears_runtime *runtime);

static inline task_record *task_of_acquisition(acquisition *held) {
    return CONTAINER_OF(held, task_record, frame);
}

/* In the lobby: ends the acquisitions that were never released, and frees the registry. */
void gears_acquisitions_end(gears_runtime *runtime);

/* Before contents are dropped for an acquire that only writes. Returns false if it was abandoned;
 * otherwise it no longer can be, and the caller must run the task at once. */
bool gears_acquisition_commit(task_record *task);

#endif
