/* The priority queue and its binary heaps. See priority.h. */
#include "queue/priority.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 64
};

struct priority_entry {
    uint64_t key;
    uint64_t arrival;
    void *item;
};

static bool precedes(priority_entry first, priority_entry second) {
    return first.key != second.key ? first.key > second.key : first.arrival < second.arrival;
}

static bool make_room(binary_heap *heap) {
    if (heap->count < heap->capacity) {
        return true;
    }
    size_t capacity = greater(2 * heap->capacity, FIRST_CAPACITY);
    priority_entry *larger = malloc(capacity * sizeof *larger);
    if (!larger) {
        return false;
    }
    for (size_t index = 0; index < heap->count; index++) {
        larger[index] = heap->entries[index];
    }
    free(heap->entries);
    heap->entries = larger;
    heap->capacity = capacity;
    return true;
}

static void insert(binary_heap *heap, priority_entry added) {
    size_t hole = heap->count++;
    while (hole > 0 && precedes(added, heap->entries[(hole - 1) / 2])) {
        heap->entries[hole] = heap->entries[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    heap->entries[hole] = added;
}

static void *remove_first(binary_heap *heap) {
    priority_entry *entries = heap->entries;
    void *item = entries[0].item;
    priority_entry last = entries[--heap->count];
    size_t hole = 0;
    for (size_t child = 1; child < heap->count; child = 2 * hole + 1) {
        child += child + 1 < heap->count && precedes(entries[child + 1], entries[child]);
        if (!precedes(entries[child], last)) {
            break;
        }
        entries[hole] = entries[child];
        hole = child;
    }
    entries[hole] = last;
    return item;
}

static void unlock(priority_queue *queue) {
    atomic_store_explicit(&queue->count, queue->earlier.count + queue->current.count,
                          memory_order_release);
    spin_give(&queue->lock);
}

bool gears_priority_put(priority_queue *queue, void *item, uint64_t key) {
    spin_take(&queue->lock);
    bool has_room = make_room(&queue->current);
    if (has_room) {
        insert(&queue->current, (priority_entry){key, queue->arrivals++, item});
    }
    unlock(queue);
    return has_room;
}

void *gears_priority_take(priority_queue *queue) {
    spin_take(&queue->lock);
    binary_heap *heap = &queue->earlier;
    if (heap->count == 0 ||
        (queue->current.count > 0 && precedes(queue->current.entries[0], heap->entries[0]))) {
        heap = &queue->current;
    }
    void *item = heap->count > 0 ? remove_first(heap) : NULL;
    unlock(queue);
    return item;
}

void *gears_priority_take_earlier(priority_queue *queue) {
    spin_take(&queue->lock);
    if (queue->earlier.count == 0) {
        binary_heap empty = queue->earlier;
        queue->earlier = queue->current;
        queue->current = empty;
    }
    void *item = queue->earlier.count > 0 ? remove_first(&queue->earlier) : NULL;
    unlock(queue);
    return item;
}

void gears_priority_clear(priority_queue *queue) {
    free(queue->earlier.entries);
    free(queue->current.entries);
}
