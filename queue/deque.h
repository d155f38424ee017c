/* A work-stealing deque of pointers that are not NULL. Its owner pushes and pops at the bottom;
 * any thread steals from the top.
 *
 * It is Chase and Lev's, as corrected by Le, Pop, Cohen and Zappa Nardelli (PPoPP 2013). Where
 * they have fences we put the order on the operations, which ThreadSanitizer understands.
 *
 * A pop needs a full fence, in case a thief wants the same item. An owner that nobody has stolen
 * from for a while may *close* the deque, and then pops with no fence. A thief must have it opened
 * first: it *knocks*, and the owner's next pop opens it. If the owner is slow to come, the thief
 * may open it, after it has made every thread of the process run a memory barrier. That stands in
 * for the fence: either the thief sees a pop's store, or that pop sees the knock.
 * tests/models/deque.pml checks this. */
#ifndef GEARS_QUEUE_DEQUE_H
#define GEARS_QUEUE_DEQUE_H

#include "base/assert.h"
#include "base/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct deque_ring {
    int64_t mask;                /* the capacity, a power of two, less one */
    struct deque_ring *outgrown; /* a thief may still read it, so it lives as long as the deque */
    _Atomic(void *) items[];     /* relaxed throughout: `bottom` and `ring` publish them */
} deque_ring;

/* A deque's `gate`, modulo GATE_CYCLE. It only rises, so a thief that has been held up cannot take
 * a later knock for its own. */
enum {
    GATE_OPEN,
    GATE_CLOSED,
    GATE_KNOCKED,
    GATE_CYCLE = 4
};

/* The items are numbers top to bottom - 1. Indices are signed, because a pop lowers `bottom` below
 * `top` for a moment. Only the owner writes `bottom` and `ring`, so its own loads are relaxed.
 * Invariant between operations: 0 <= bottom - top <= capacity. */
typedef struct {
    alignas(CACHE_LINE) _Atomic int64_t top;
    _Atomic uint64_t gate; /* every change is sequentially consistent */
    alignas(CACHE_LINE) _Atomic int64_t bottom;
    _Atomic(deque_ring *) ring;
    /* For the owner: the ring's members, one load nearer; and how far `bottom` can rise with no
     * look at `top`. */
    _Atomic(void *) *items;
    int64_t mask;
    int64_t full_at;
} work_deque;

/* `capacity` is a power of two. These two return false if there is no memory. */
bool gears_deque_init(work_deque *deque, size_t capacity);
bool gears_deque_make_room(work_deque *deque);

void gears_deque_clear(work_deque *deque);

/* Returns NULL if the deque is empty or not open, or if another thread took the item first. */
void *gears_deque_steal(work_deque *deque);

/* The same for the owner, who may take the oldest item of a closed deque too. */
void *gears_deque_take_oldest(work_deque *deque);

/* For the owner. Only a process that can run a barrier on all its threads may do this. */
void gears_deque_close(work_deque *deque);

/* Knocks, if the deque is closed and nobody has yet. Returns the gate as it is then, or else 0. */
uint64_t gears_deque_knock(work_deque *deque);

/* Opens the deque if its gate is still `knocked`: for the owner, or for the thief after the
 * barrier. */
void gears_deque_open(work_deque *deque, uint64_t knocked);

/* For the owner, between its operations. */
bool gears_deque_is_valid(work_deque *deque);

/* Relaxed: it is a hint, and a caller that needs more supplies its own barrier. */
static inline bool deque_is_empty(work_deque *deque) {
    return atomic_load_explicit(&deque->bottom, memory_order_relaxed) <=
           atomic_load_explicit(&deque->top, memory_order_relaxed);
}

/* An item's *place* is its index, which stays the same while it is in the deque. These give that of
 * the oldest item, and of the next to be pushed. Relaxed: they are hints. */
static inline int64_t deque_oldest_place(work_deque *deque) {
    return atomic_load_explicit(&deque->top, memory_order_relaxed);
}

static inline int64_t deque_next_place(work_deque *deque) {
    return atomic_load_explicit(&deque->bottom, memory_order_relaxed);
}

/* False means only that the owner does not know of any. A deque that is all zero has none. */
static inline bool deque_has_room(work_deque *deque) {
    return atomic_load_explicit(&deque->bottom, memory_order_relaxed) < deque->full_at;
}

static inline void deque_push_in_room(work_deque *deque, void *item) {
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    GEARS_ASSERT(item && bottom >= PEEK(deque->top) && bottom - PEEK(deque->top) <= deque->mask);
    atomic_store_explicit(&deque->items[bottom & deque->mask], item, memory_order_relaxed);
    /* Publishes the item, and what it points to, to a thief's load of `bottom`. */
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
}

static inline bool deque_push(work_deque *deque, void *item) {
    if (UNLIKELY(!deque_has_room(deque)) && !gears_deque_make_room(deque)) {
        return false;
    }
    deque_push_in_room(deque, item);
    return true;
}

/* Returns the newest item, or NULL. */
static ALWAYS_INLINE void *deque_pop(work_deque *deque) {
    int64_t bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    int64_t top = atomic_load_explicit(&deque->top, memory_order_relaxed);
    if (bottom < top) {
        return NULL; /* exact for the owner, since `top` only rises */
    }
    void *item = atomic_load_explicit(&deque->items[bottom & deque->mask], memory_order_relaxed);
    /* The release keeps the pushes published. A thief that came before the deque was closed can
     * only be after the oldest item, so that one is never popped this way. */
    atomic_store_explicit(&deque->bottom, bottom, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
    uint64_t gate = atomic_load_explicit(&deque->gate, memory_order_relaxed);
    if (LIKELY(gate % GATE_CYCLE == GATE_CLOSED && top < bottom)) {
        return item;
    }
    if (UNLIKELY(gate % GATE_CYCLE == GATE_KNOCKED)) {
        gears_deque_open(deque, gate);
    }
    /* We store `bottom` and load `top`; a thief loads `top` and then `bottom`. All four are
     * sequentially consistent, so we cannot both miss that the other wants the same item. */
    atomic_store(&deque->bottom, bottom);
    top = atomic_load(&deque->top);
    if (top < bottom) {
        return item;
    }
    bool won = top == bottom && atomic_compare_exchange_strong(&deque->top, &top, top + 1);
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
    return won ? item : NULL;
}

#endif
