/* A bump heap: allocation moves a position forward through chunks that are taken as needed, and
 * rewinding moves it back. Addresses never change. One thread uses a heap at a time. */
#ifndef GEARS_ALLOCATOR_HEAP_H
#define GEARS_ALLOCATOR_HEAP_H

#include "allocator/poison.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    FIRST_CHUNK = 256
};

typedef struct heap_chunk heap_chunk;

struct heap_chunk {
    heap_chunk *below;
    size_t start; /* the position of bytes[0] */
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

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

/* The common case of gears_heap_allocate, for a heap whose every size is a multiple of malloc's
 * alignment. Returns NULL if the bytes need a new chunk, or would pass the limit. */
static inline void *bump_heap_take_quickly(bump_heap *heap, size_t bytes) {
    heap_chunk *top = heap->top;
    size_t end = heap->position + bytes;
    if (!top || end > top->start + top->capacity || end > heap->limit) {
        return NULL;
    }
    char *memory = top->bytes + (heap->position - top->start);
    heap->position = end;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

static inline size_t bump_heap_mark(const bump_heap *heap) {
    return heap->position;
}

/* A mark beyond the position is ignored. */
void gears_heap_rewind(bump_heap *heap, size_t mark);

/* A rewind keeps a small first chunk even if it is empty. */
static inline bool chunk_stays_at(const heap_chunk *chunk, size_t mark) {
    return mark > chunk->start || (!chunk->below && chunk->capacity == FIRST_CHUNK);
}

/* The same with the common case inline, for a mark that lies before the position. */
static inline void bump_heap_rewind(bump_heap *heap, size_t mark) {
    if (!POISONING && chunk_stays_at(heap->top, mark)) {
        heap->position = mark;
    } else {
        gears_heap_rewind(heap, mark);
    }
}

/* Frees every chunk, and leaves the heap empty. */
void gears_heap_clear(bump_heap *heap);

bool gears_heap_is_valid(const bump_heap *heap);

#endif
