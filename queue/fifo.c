/* The multi-producer multi-consumer queue, and the public gears_queue calls on it. See fifo.h. */
#include "queue/fifo.h"

#include "allocator/memory.h"
#include "base/error.h"

#include <stdlib.h>

static SLOW_PATH bool add_chunk(gears_queue *queue) {
    fifo_chunk *chunk = malloc(sizeof *chunk);
    if (!chunk) {
        return false;
    }
    chunk->next = NULL;
    if (queue->last) {
        queue->last->next = chunk;
    } else {
        queue->first = chunk;
    }
    queue->last = chunk;
    return true;
}

size_t gears_fifo_put(gears_queue *queue, void *item) {
    spin_take(&queue->put_lock);
    size_t number = atomic_load_explicit(&queue->put, memory_order_relaxed); /* ours, by the lock */
    bool has_room = number % FIFO_CHUNK_ITEMS != 0 || add_chunk(queue);
    if (has_room) {
        queue->last->items[number % FIFO_CHUNK_ITEMS] = item;
        /* Publishes the item and its chunk to the acquire in gears_fifo_take. */
        atomic_store_explicit(&queue->put, number + 1, memory_order_release);
    }
    spin_give(&queue->put_lock);
    return has_room ? number + 1 : 0;
}

static void *read_item(gears_queue *queue, size_t number) {
    if (number % FIFO_CHUNK_ITEMS == 0) {
        fifo_chunk *finished = queue->current;
        queue->current = finished ? finished->next : queue->first;
        free(finished);
    }
    return queue->current->items[number % FIFO_CHUNK_ITEMS];
}

size_t gears_fifo_take(gears_queue *queue, void **items, size_t most, size_t takers,
                       bool takes_new) {
    spin_take(&queue->take_lock);
    size_t taken = atomic_load_explicit(&queue->taken, memory_order_relaxed); /* likewise */
    size_t known = atomic_load_explicit(&queue->known_put, memory_order_relaxed);
    if (known == taken && takes_new) {
        known = atomic_load_explicit(&queue->put, memory_order_acquire);
        atomic_store_explicit(&queue->known_put, known, memory_order_relaxed);
    }
    GEARS_ASSERT(taken <= known && known <= PEEK(queue->put));
    size_t count = lesser(most, (known - taken + takers - 1) / takers);
    for (size_t index = 0; index < count; index++) {
        items[index] = read_item(queue, taken + index);
    }
    atomic_store_explicit(&queue->taken, taken + count, memory_order_release);
    spin_give(&queue->take_lock);
    return count;
}

void gears_fifo_clear(gears_queue *queue) {
    fifo_chunk *chunk = queue->current ? queue->current : queue->first;
    while (chunk) {
        fifo_chunk *next = chunk->next;
        free(chunk);
        chunk = next;
    }
}

int gears_queue_create(gears_queue **queue) {
    if (CLEAR_HANDLE(queue) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    *queue = gears_memory_zeroed(1, sizeof **queue);
    return *queue ? GEARS_OK : no_memory_for("a queue");
}

void gears_queue_destroy(gears_queue *queue) {
    if (queue) {
        gears_fifo_clear(queue);
        free(queue);
    }
}

int gears_queue_put(gears_queue *queue, void *item) {
    return gears_fifo_put(queue, item) ? GEARS_OK : no_memory_for("a queue item");
}

bool gears_queue_get(gears_queue *queue, void **item) {
    return gears_fifo_take(queue, item, 1, 1, true) == 1;
}
