/* Allocation with more alignment than malloc gives. The results go to free(). */
#ifndef GEARS_ALLOCATOR_MEMORY_H
#define GEARS_ALLOCATOR_MEMORY_H

#include <stddef.h>

/* `count * size` bytes, not cleared, that start on a pair of cache lines; NULL on overflow or if
 * there is no memory. Large blocks ask for huge pages. */
void *gears_memory_allocate(size_t count, size_t size);

/* The same, cleared. */
void *gears_memory_zeroed(size_t count, size_t size);

#endif
