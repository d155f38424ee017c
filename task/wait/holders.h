/* The registry of acquisitions: which outside threads hold which gears. system/acquire.c fills it,
 * and it tells a waiter whether some other thread may yet release a gear. */
#ifndef GEARS_TASK_WAIT_HOLDERS_H
#define GEARS_TASK_WAIT_HOLDERS_H

#include "task/data/gear.h"
#include "task/runtime.h"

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

static inline acquisition *acquisition_of(task_record *task) {
    return (acquisition *)(void *)task->frame;
}

static inline gears_gear *acquired_gear(const task_record *task) {
    return gear_of_data(task->context.slots[0]);
}

/* ---- With the wait lock. */

/* In `by_gear`, where `second_key` is the thread; or in `abandoned`, where it is the mode. */
acquisition *gears_registry_find(hash_table *table, const gears_gear *gear, uint64_t second_key);

void gears_registry_add_held(task_record *task);
void gears_registry_remove_held(task_record *task);

/* It takes the place of an earlier one for its gear and mode, so it may be gone when it is removed.
 */
void gears_registry_add_abandoned(task_record *task);
void gears_registry_remove_abandoned(task_record *task);

#endif
