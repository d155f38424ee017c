/* An outside thread's hold on a gear. It is a task that, once ready, is lent to that thread. */
#ifndef GEARS_TASK_ACQUIRE_H
#define GEARS_TASK_ACQUIRE_H

#include "task/task.h"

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
    list_link link;
    pthread_t thread;
    acquisition_state state;
    uint64_t mode;
} acquisition;

static inline task_record *task_of_acquisition(acquisition *held) {
    return CONTAINER_OF(held, task_record, frame);
}

/* In the lobby: ends the acquisitions that were never released. */
void gears_acquisitions_end(gears_runtime *runtime);

/* Before contents are dropped for an acquire that only writes. Returns false if it was abandoned;
 * otherwise it no longer can be, and the caller must run the task at once. */
bool gears_acquisition_commit(task_record *task);

#endif
