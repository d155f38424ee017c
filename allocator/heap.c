/* The bump heap's chunks: taking them as the heap grows, and freeing them at a rewind. See
 * heap.h. */
#include "allocator/heap.h"

#include "allocator/poison.h"
#include "base/assert.h"
#include "base/compiler.h"
#include "base/error.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    FIRST_CHUNK = 256,
    LARGEST_USUAL_CHUNK = 1 << 20
};

struct heap_chunk {
    heap_chunk *below;
    size_t start; /* the position of bytes[0] */
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

static size_t padding_at(const char *address, size_t alignment) {
    return round_up((uintptr_t)address, alignment) - (uintptr_t)address;
}

static bool top_has_room(const bump_heap *heap, size_t bytes, size_t alignment) {
    if (!heap->top) {
        return false;
    }
    size_t used = heap->position - heap->top->start;
    return padding_at(heap->top->bytes + used, alignment) + bytes <= heap->top->capacity - used;
}

/* Chunks grow with the heap, so a small chain stays small and a large one seldom calls malloc. */
static SLOW_PATH bool push_chunk(bump_heap *heap, size_t needed) {
    heap_chunk *chunk = heap->spare;
    if (chunk && chunk->capacity >= needed) {
        heap->spare = NULL;
    } else {
        size_t usual = lesser(greater(heap->position, FIRST_CHUNK), LARGEST_USUAL_CHUNK);
        size_t capacity = greater(needed, usual);
        chunk = malloc(sizeof *chunk + capacity);
        if (!chunk) {
            return false;
        }
        chunk->capacity = capacity;
        ASAN_POISON_MEMORY_REGION(chunk->bytes, capacity);
    }
    chunk->below = heap->top;
    chunk->start = heap->position;
    heap->top = chunk;
    return true;
}

static void pop_chunk(bump_heap *heap) {
    heap_chunk *chunk = heap->top;
    heap->top = chunk->below;
    if (chunk->capacity > LARGEST_USUAL_CHUNK) {
        free(chunk);
        return;
    }
    ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->capacity);
    free(heap->spare);
    heap->spare = chunk;
}

static bool within_limit(const bump_heap *heap, size_t bytes) {
    return heap->position <= heap->limit && bytes <= heap->limit - heap->position;
}

static int refuse_past_limit(const bump_heap *heap, size_t bytes) {
    return REFUSE(GEARS_ERROR_LIMIT, "%zu more bytes would pass the heap's limit of %zu", bytes,
                  heap->limit);
}

int gears_heap_allocate(bump_heap *heap, size_t count, size_t size, size_t alignment,
                        void **memory) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
        return REFUSE(GEARS_ERROR_LIMIT, "%zu items of %zu bytes overflow a size", count, size);
    }
    if (!within_limit(heap, bytes)) {
        return refuse_past_limit(heap, bytes);
    }
    if (!top_has_room(heap, bytes, alignment) && !push_chunk(heap, bytes + alignment)) {
        return no_memory_for("a heap chunk");
    }
    char *unused = heap->top->bytes + (heap->position - heap->top->start);
    size_t padding = padding_at(unused, alignment);
    if (!within_limit(heap, padding + bytes)) {
        return refuse_past_limit(heap, padding + bytes);
    }
    heap->position += padding + bytes;
    GEARS_ASSERT(heap->position - heap->top->start <= heap->top->capacity);
    *memory = unused + padding;
    ASAN_UNPOISON_MEMORY_REGION(*memory, bytes);
    return GEARS_OK;
}

void gears_heap_rewind(bump_heap *heap, size_t mark) {
    if (mark > heap->position) {
        return;
    }
    while (heap->top && heap->top->start >= mark) {
        pop_chunk(heap);
    }
    if (heap->top) {
        size_t used = mark - heap->top->start;
        ASAN_POISON_MEMORY_REGION(heap->top->bytes + used, heap->top->capacity - used);
    }
    heap->position = mark;
    GEARS_ASSERT(!heap->top || mark - heap->top->start <= heap->top->capacity);
}

void gears_heap_clear(bump_heap *heap) {
    gears_heap_rewind(heap, 0);
    free(heap->spare);
    heap->spare = NULL;
}

bool gears_heap_is_valid(const bump_heap *heap) {
    size_t end = heap->position;
    for (const heap_chunk *chunk = heap->top; chunk; chunk = chunk->below) {
        if (end < chunk->start || end - chunk->start > chunk->capacity) {
            return false;
        }
        end = chunk->start;
    }
    return end == 0;
}
