#include "allocator/pool.h"

#include <stdlib.h>
#include <string.h>

static void free_blocks(void **blocks, size_t count) {
    for (size_t index = 0; index < count; index++) {
        free(blocks[index]);
    }
}

static void refill(pool_stack *stack, pool_shelf *shelf, size_t block_size) {
    spin_take(&shelf->lock);
    if (shelf->count > 0) {
        shelf->count -= POOL_BATCH;
        memcpy(stack->blocks, shelf->blocks + shelf->count, POOL_BATCH * sizeof(void *));
        stack->count = POOL_BATCH;
    }
    spin_give(&shelf->lock);
    /* Another core had these last. Asking for them all now overlaps the cache misses. */
    for (size_t index = stack->count; index > 0; index--) {
        for (size_t offset = 0; offset < block_size; offset += CACHE_LINE) {
            prefetch_to_write((char *)stack->blocks[index - 1] + offset);
        }
    }
}

static bool shelve(pool_shelf *shelf, void **batch) {
    spin_take(&shelf->lock);
    if (!shelf->blocks) {
        shelf->blocks = malloc(POOL_DEPOT_BLOCKS * sizeof(void *));
    }
    bool has_room = shelf->blocks && shelf->count + POOL_BATCH <= POOL_DEPOT_BLOCKS;
    if (has_room) {
        memcpy(shelf->blocks + shelf->count, batch, POOL_BATCH * sizeof(void *));
        shelf->count += POOL_BATCH;
    }
    spin_give(&shelf->lock);
    return has_room;
}

void *gears_pool_take_slowly(pool_cache *cache, size_t size) {
    unsigned size_class = pool_class_of(size);
    if (size_class < POOL_CLASSES) {
        refill(&cache->stacks[size_class], &cache->depot->shelves[size_class],
               pool_block_size(size_class));
    }
    if (pool_has(cache, size)) {
        return pool_pop(cache, size);
    }
    return aligned_alloc(CACHE_LINE, round_up(size, CACHE_LINE));
}

void gears_pool_give_slowly(pool_cache *cache, void *block, unsigned size_class) {
    if (!cache || size_class == POOL_CLASSES) {
        free(block);
        return;
    }
    pool_stack *stack = &cache->stacks[size_class];
    stack->count -= POOL_BATCH;
    if (!shelve(&cache->depot->shelves[size_class], stack->blocks + stack->count)) {
        free_blocks(stack->blocks + stack->count, POOL_BATCH);
    }
    ASAN_POISON_MEMORY_REGION(block, pool_block_size(size_class));
    stack->blocks[stack->count++] = block;
}

void gears_pool_clear_cache(pool_cache *cache) {
    for (unsigned size_class = 0; size_class < POOL_CLASSES; size_class++) {
        pool_stack *stack = &cache->stacks[size_class];
        free_blocks(stack->blocks, stack->count);
        stack->count = 0;
    }
}

void gears_pool_clear_depot(pool_depot *depot) {
    for (unsigned size_class = 0; size_class < POOL_CLASSES; size_class++) {
        pool_shelf *shelf = &depot->shelves[size_class];
        free_blocks(shelf->blocks, shelf->count);
        free(shelf->blocks);
        shelf->blocks = NULL;
        shelf->count = 0;
    }
}
