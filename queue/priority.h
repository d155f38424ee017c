/* A priority queue for any number of threads, in which no item is starved.
 *
 * The item of highest key comes out first, and of equal keys the oldest. A stream of high keys
 * would keep the low ones in for ever, so the items are in two binary heaps: the *earlier*
 * generation, which gets no new items, and the *current* one. A consumer that now and then takes
 * from the earlier generation alone reaches every item in the end. */
#ifndef GEARS_QUEUE_PRIORITY_H
#define GEARS_QUEUE_PRIORITY_H

#include "base/spin.h"

#include <stdalign.h>
#include <stdint.h>

typedef struct priority_entry priority_entry;

typedef struct {
    priority_entry *entries;
    size_t count;
    size_t capacity;
} binary_heap;

/* Zero is an empty queue. */
typedef struct {
    alignas(CACHE_LINE) spin_lock lock; /* guards the rest */
    atomic_size_t count;                /* of both heaps; without the lock it is only a hint */
    uint64_t arrivals;
    binary_heap earlier;
    binary_heap current;
} priority_queue;

/* Returns false if there is no memory. */
bool gears_priority_put(priority_queue *queue, void *item, uint64_t key);

/* Both return NULL if the queue is empty. The second takes the first item of the earlier
 * generation; if that is empty, the current one becomes the earlier. */
void *gears_priority_take(priority_queue *queue);
void *gears_priority_take_earlier(priority_queue *queue);

void gears_priority_clear(priority_queue *queue);

/* The acquire pairs with the stores in priority.c, so that what a consumer did before it took the
 * last item is seen. */
static inline size_t priority_count(priority_queue *queue) {
    return atomic_load_explicit(&queue->count, memory_order_acquire);
}

static inline bool priority_is_empty(priority_queue *queue) {
    return priority_count(queue) == 0;
}

#endif
