/* A thread's few free blocks of any size: see block_cache.h. */
#include "allocator/block_cache.h"

#include "allocator/poison.h"

#include <stdlib.h>

static sized_block remove_block(block_cache *cache, size_t index) {
    sized_block block = cache->blocks[index];
    cache->count--;
    cache->bytes -= block.size;
    for (; index < cache->count; index++) {
        cache->blocks[index] = cache->blocks[index + 1];
    }
    ASAN_UNPOISON_MEMORY_REGION(block.memory, block.size);
    return block;
}

sized_block gears_block_cache_take(block_cache *cache, size_t size) {
    for (size_t index = cache->count; index-- > 0;) {
        if (cache->blocks[index].size >= size && cache->blocks[index].size / 2 <= size) {
            return remove_block(cache, index);
        }
    }
    return (sized_block){0};
}

void gears_block_cache_give(block_cache *cache, sized_block block) {
    if (block.size > MOST_CACHED_BYTES) {
        free(block.memory);
        return;
    }
    while (cache->count == MOST_CACHED_BLOCKS || cache->bytes + block.size > MOST_CACHED_BYTES) {
        free(remove_block(cache, 0).memory);
    }
    ASAN_POISON_MEMORY_REGION(block.memory, block.size);
    cache->blocks[cache->count++] = block;
    cache->bytes += block.size;
}

void gears_block_cache_clear(block_cache *cache) {
    while (cache->count > 0) {
        free(remove_block(cache, cache->count - 1).memory);
    }
}
