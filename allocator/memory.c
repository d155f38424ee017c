/* Allocation aligned to cache lines, and to huge pages for large blocks. See memory.h. */
#include "allocator/memory.h"

#include "base/compiler.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE = 2 << 20,
    LEAST_HUGE_BLOCK = 4 * HUGE_PAGE /* so that rounding up wastes at most a fifth */
};

void *gears_memory_allocate(size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
        return NULL;
    }
    if (bytes < LEAST_HUGE_BLOCK) {
        return aligned_alloc(CACHE_PAIR, round_up(greater(bytes, 1), CACHE_PAIR));
    }
    bytes = round_up(bytes, HUGE_PAGE);
    void *memory = aligned_alloc(HUGE_PAGE, bytes);
    if (memory) {
        madvise(memory, bytes, MADV_HUGEPAGE); /* only advice: a refusal changes nothing */
    }
    return memory;
}

void *gears_memory_zeroed(size_t count, size_t size) {
    void *memory = gears_memory_allocate(count, size);
    if (memory) {
        memset(memory, 0, count * size);
    }
    return memory;
}
