/* Growing a work-stealing deque, and stealing from it. The owner's push and pop are in deque.h. */
#include "queue/deque.h"

#include <stdlib.h>

static deque_ring *make_ring(size_t capacity, deque_ring *outgrown) {
    deque_ring *ring = calloc(1, sizeof *ring + capacity * sizeof ring->items[0]);
    if (ring) {
        ring->mask = (int64_t)capacity - 1;
        ring->outgrown = outgrown;
    }
    return ring;
}

bool gears_deque_init(work_deque *deque, size_t capacity) {
    deque_ring *ring = make_ring(capacity, NULL);
    atomic_init(&deque->top, 0);
    atomic_init(&deque->gate, GATE_OPEN);
    atomic_init(&deque->bottom, 0);
    atomic_init(&deque->ring, ring);
    deque->full_at = 0;
    return ring != NULL;
}

static bool grow(work_deque *deque) {
    deque_ring *old = atomic_load_explicit(&deque->ring, memory_order_relaxed);
    deque_ring *ring = make_ring(2 * ((size_t)old->mask + 1), old);
    if (!ring) {
        return false;
    }
    /* A stale `top` only makes us copy items that are gone, and that nobody will read. */
    int64_t top = atomic_load_explicit(&deque->top, memory_order_relaxed);
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    for (int64_t index = top; index < bottom; index++) {
        void *item = atomic_load_explicit(&old->items[index & old->mask], memory_order_relaxed);
        atomic_store_explicit(&ring->items[index & ring->mask], item, memory_order_relaxed);
    }
    /* Publishes the copies to the acquire in gears_deque_steal. */
    atomic_store_explicit(&deque->ring, ring, memory_order_release);
    return true;
}

bool gears_deque_make_room(work_deque *deque) {
    /* Pairs with a thief's exchange: it has read the slots that we are going to reuse. */
    int64_t top = atomic_load_explicit(&deque->top, memory_order_acquire);
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    if (bottom - top > atomic_load_explicit(&deque->ring, memory_order_relaxed)->mask &&
        !grow(deque)) {
        return false;
    }
    deque_ring *ring = atomic_load_explicit(&deque->ring, memory_order_relaxed);
    deque->items = ring->items;
    deque->mask = ring->mask;
    deque->full_at = top + ring->mask + 1;
    return true;
}

/* The loads of `top` and `bottom` are sequentially consistent, against the store and the load in
 * deque_pop. */
static void *take_at(work_deque *deque, int64_t top) {
    int64_t bottom = atomic_load(&deque->bottom);
    if (top >= bottom) {
        return NULL;
    }
    deque_ring *ring = atomic_load_explicit(&deque->ring, memory_order_acquire);
    void *item = atomic_load_explicit(&ring->items[top & ring->mask], memory_order_relaxed);
    return atomic_compare_exchange_strong(&deque->top, &top, top + 1) ? item : NULL;
}

/* `top` is loaded first. So if the deque is closed after we find it open, the item that we are
 * after is no later than the owner's oldest. */
void *gears_deque_steal(work_deque *deque) {
    int64_t top = atomic_load(&deque->top);
    return atomic_load(&deque->gate) % GATE_CYCLE == GATE_OPEN ? take_at(deque, top) : NULL;
}

void *gears_deque_take_oldest(work_deque *deque) {
    return take_at(deque, atomic_load(&deque->top));
}

/* Only the owner changes an open gate. The load of `top` puts the steals so far before its later
 * pops. */
void gears_deque_close(work_deque *deque) {
    uint64_t gate = atomic_load(&deque->gate);
    if (gate % GATE_CYCLE == GATE_OPEN) {
        atomic_store(&deque->gate, gate + GATE_CLOSED);
        (void)atomic_load(&deque->top);
    }
}

uint64_t gears_deque_knock(work_deque *deque) {
    uint64_t gate = atomic_load(&deque->gate);
    bool has_knocked = gate % GATE_CYCLE == GATE_CLOSED &&
                       atomic_compare_exchange_strong(&deque->gate, &gate, gate + 1);
    return has_knocked ? gate + 1 : 0;
}

void gears_deque_open(work_deque *deque, uint64_t knocked) {
    GEARS_ASSERT(knocked % GATE_CYCLE == GATE_KNOCKED);
    atomic_compare_exchange_strong(&deque->gate, &knocked, knocked - GATE_KNOCKED + GATE_CYCLE);
}

void gears_deque_clear(work_deque *deque) {
    deque_ring *ring = atomic_load_explicit(&deque->ring, memory_order_relaxed);
    while (ring) {
        deque_ring *outgrown = ring->outgrown;
        free(ring);
        ring = outgrown;
    }
}

bool gears_deque_is_valid(work_deque *deque) {
    const deque_ring *ring = atomic_load(&deque->ring);
    int64_t count = atomic_load(&deque->bottom) - atomic_load(&deque->top);
    return count >= 0 && count <= ring->mask + 1 && (ring->mask & (ring->mask + 1)) == 0;
}
