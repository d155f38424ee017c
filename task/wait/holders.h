/* The registry of acquisitions: which outside threads hold which gears.
 *
 * An *acquisition* is the system task behind a gears_acquire. It *arrives* when its claims are
 * granted and its data is on the host, and from then on its thread is a *holder* of the gear.
 * system/acquire.c fills the registry, and the test for a stall reads it to know whether some other
 * thread may yet release a gear. */
#ifndef GEARS_TASK_WAIT_HOLDERS_H
#define GEARS_TASK_WAIT_HOLDERS_H

#include "task/data/gear.h"
#include "task/runtime.h"

typedef enum {
    ACQUISITION_PENDING,   /* its thread waits for it to arrive */
    ACQUISITION_COMMITTED, /* it is about to arrive, and cannot be abandoned */
    ACQUISITION_ARRIVED,   /* in the registry's `held`; its thread ends the task */
    ACQUISITION_ABANDONED  /* its thread gave up: it ends on arrival, unless it is adopted */
} acquisition_state;

/* The frame of an acquisition's task. It changes only with the wait lock held. */
typedef struct {
    task_hand_off *hand_off;
    acquisition_state state;
    /* For its thread to poll, without the lock. Relaxed: it only says when to take the lock. */
    atomic_bool ends_polling;
    uint64_t mode;
    pthread_t thread;
    thread_waiter *waiter; /* that thread's, while it waits; or NULL */

    list_link link;        /* in the registry's `held` */
    hash_entry by_gear;    /* in the registry's `by_gear` or `abandoned` */
    hash_entry by_thread;  /* in the registry's `by_thread`, if it stands for its thread */
    list_link same_thread; /* a ring of all that the thread holds */
} acquisition;

/* How many threads hold a gear. */
static inline size_t acquisition_holders(const acquisition_registry *registry) {
    return registry->by_thread.count;
}

/* With the wait lock held: whether the calling thread holds a gear. */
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

/* ---- With the wait lock held. */

/* Looks in the table `by_gear`, where `second_key` is the thread; or in `abandoned`, where it is
 * the mode. Returns NULL if there is no such acquisition. */
acquisition *gears_registry_find(hash_table *table, const gears_gear *gear, uint64_t second_key);

void gears_registry_add_held(task_record *task);
void gears_registry_remove_held(task_record *task);

/* An abandoned acquisition takes the place of an earlier one of the same gear and mode. So the task
 * to be removed may no longer be in the table, which is fine. */
void gears_registry_add_abandoned(task_record *task);
void gears_registry_remove_abandoned(task_record *task);

#endif
