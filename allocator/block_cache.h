/* A few free blocks of any size, for one thread. It serves memory that is taken and given back
 * again and again, and may be too large for pool.h. Blocks are aligned as in memory.h, and go to
 * free(). */
#ifndef GEARS_ALLOCATOR_BLOCK_CACHE_H
#define GEARS_ALLOCATOR_BLOCK_CACHE_H

#include <stddef.h>

enum {
    MOST_CACHED_BLOCKS = 16,
    MOST_CACHED_BYTES = 32 << 20
};

typedef struct {
    void *memory;
    size_t size;
} sized_block;

/* Zero is an empty cache. Invariant: `bytes` is the sum of the blocks' sizes. */
typedef struct {
    size_t count;
    size_t bytes;
    sized_block blocks[MOST_CACHED_BLOCKS]; /* the latest is last */
} block_cache;

/* Takes the latest block that has from `size` to twice that many bytes. Its memory is NULL if there
 * is none. A block comes back as it was given. */
sized_block gears_block_cache_take(block_cache *cache, size_t size);

/* Keeps the block, and frees the oldest ones to make room; or frees a block that is too large. */
void gears_block_cache_give(block_cache *cache, sized_block block);

void gears_block_cache_clear(block_cache *cache);

#endif
