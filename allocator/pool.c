/* The slow paths of the block pool: trading batches with the depot, and falling back to the
 * system's allocator. See pool.h. */
#include "allocator/pool.h"

#include <stdlib.h>
#include <string.h>

static void free_blocks(void **blocks, size_t count) {
    for (size_t index = 0; index < count; index++) {
        free(blocks[index]);
    }
}

bool gears_pool_refill(pool_cache *cache, unsigned size_class) {
    pool_shelf *shelf = &cache->depot->shelves[size_class];
    void **blocks = cache->blocks[size_class];
    spin_take(&shelf->lock);
    bool has_batch = shelf->count > 0;
    if (has_batch) {
        shelf->count -= POOL_BATCH;
        memcpy(blocks + POOL_BATCH, blocks, cache->counts[size_class] * sizeof(void *));
        memcpy(blocks, shelf->blocks + shelf->count, POOL_BATCH * sizeof(void *));
        cache->counts[size_class] += POOL_BATCH;
    }
    spin_give(&shelf->lock);
    return has_batch;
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
    if (size_class < POOL_CLASSES && gears_pool_refill(cache, size_class)) {
        return pool_pop(cache, size);
    }
    return aligned_alloc(CACHE_LINE, round_up(size, CACHE_LINE));
}

void gears_pool_give_slowly(pool_cache *cache, void *block, unsigned size_class) {
    if (!cache || size_class == POOL_CLASSES) {
        free(block);
        return;
    }
    cache->counts[size_class] -= POOL_BATCH;
    void **batch = cache->blocks[size_class] + cache->counts[size_class];
    if (!shelve(&cache->depot->shelves[size_class], batch)) {
        free_blocks(batch, POOL_BATCH);
    }
    pool_give(cache, block, size_class);
}

void gears_pool_clear_cache(pool_cache *cache) {
    for (unsigned size_class = 0; size_class < POOL_CLASSES; size_class++) {
        free_blocks(cache->blocks[size_class], cache->counts[size_class]);
        cache->counts[size_class] = 0;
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
