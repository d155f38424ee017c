/* A bump heap: allocation moves a position forward through chunks that are taken as needed, and
 * rewinding moves it back. Addresses never change. One thread uses a heap at a time. */
#ifndef GEARS_ALLOCATOR_HEAP_H
#define GEARS_ALLOCATOR_HEAP_H

#include <stdbool.h>
#include <stddef.h>

typedef struct heap_chunk heap_chunk;

/* A position counts the bytes handed out, with their padding. Invariants: each chunk starts at a
 * position that lies within the chunk before it, and `position` lies within `top`. */
typedef struct {
    heap_chunk *top;
    heap_chunk *spare; /* kept from a rewind, so that a loop at a chunk's edge does not malloc */
    size_t position;
    size_t limit; /* on `position` */
} bump_heap;

/* An empty heap holds no memory. */
static inline bump_heap bump_heap_make(size_t limit) {
    return (bump_heap){.limit = limit};
}

/* `alignment` is a power of two. An error leaves the heap as it was. */
int gears_heap_allocate(bump_heap *heap, size_t count, size_t size, size_t alignment,
                        void **memory);

static inline size_t bump_heap_mark(const bump_heap *heap) {
    return heap->position;
}

/* A mark beyond the position is ignored. */
void gears_heap_rewind(bump_heap *heap, size_t mark);

/* Frees every chunk, and leaves the heap empty. */
void gears_heap_clear(bump_heap *heap);

bool gears_heap_is_valid(const bump_heap *heap);

#endif
