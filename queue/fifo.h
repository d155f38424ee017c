/* The insides of the multi-producer multi-consumer queue.
 *
 * It is the two-lock queue of Michael and Scott (PODC 1996) with arrays of items for nodes, so
 * that a consumer takes a batch from one cache line, and malloc is rare. Producers and consumers
 * never wait for each other, only for their own kind. */
#ifndef GEARS_QUEUE_FIFO_H
#define GEARS_QUEUE_FIFO_H

#include <gears/queue.h>

#include "base/spin.h"

#include <stdalign.h>

enum {
    FIFO_CHUNK_ITEMS = 512
};

typedef struct fifo_chunk {
    void *items[FIFO_CHUNK_ITEMS];
    struct fifo_chunk *next;
} fifo_chunk;

/* Item number n is at n % FIFO_CHUNK_ITEMS of its chunk. Each side moves to the next chunk only
 * when it needs an item there, so consumers never free the chunk that producers hold.
 * `take_lock` guards `known_put`, and carries the acquire of `put` from one consumer to the next.
 * Invariant: taken <= known_put <= put. Zero is an empty queue. */
struct gears_queue {
    alignas(CACHE_PAIR) spin_lock put_lock;
    fifo_chunk *last;
    fifo_chunk *first; /* the chunk of item 0 */

    alignas(CACHE_PAIR) atomic_size_t put; /* apart, since idle consumers poll it */

    alignas(CACHE_PAIR) spin_lock take_lock;
    fifo_chunk *current;
    /* Saves consumers from reading the producers' line while items are left. */
    atomic_size_t known_put;
    atomic_size_t taken;
};

/* Frees the chunks of a queue that is part of another struct. */
void gears_fifo_clear(gears_queue *queue);

/* Returns how many items have ever been put, or 0 if there is no memory. */
size_t gears_fifo_put(gears_queue *queue, void *item);

/* Takes up to `most` of the oldest items, but no more than a fair share for one of `takers`
 * (rounded up), and returns how many. With `takes_new`, 0 means that the queue was empty. Without,
 * it takes only items that a consumer has seen put, and leaves the producers' lines alone. */
size_t gears_fifo_take(gears_queue *queue, void **items, size_t most, size_t takers,
                       bool takes_new);

/* The acquires pair with the stores in put and take. `taken` is read first, so that a queue which
 * holds an item throughout the call is never seen as empty. */
static inline size_t fifo_length(gears_queue *queue) {
    size_t taken = atomic_load_explicit(&queue->taken, memory_order_acquire);
    return atomic_load_explicit(&queue->put, memory_order_acquire) - taken;
}

/* Whether there are items that a consumer has seen put. It leaves the producers' line alone.
 * Relaxed: it is a hint. */
static inline bool fifo_has_known_items(gears_queue *queue) {
    return atomic_load_explicit(&queue->known_put, memory_order_relaxed) !=
           atomic_load_explicit(&queue->taken, memory_order_relaxed);
}

static inline bool fifo_is_empty(gears_queue *queue) {
    return fifo_length(queue) == 0;
}

#endif
