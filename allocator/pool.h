/* Bounded free lists of small blocks, each aligned to a cache line.
 *
 * A thread takes and gives blocks through a cache of its own, with no atomics. Caches trade
 * batches through a shared depot, because the thread that submits a task is seldom the one that
 * frees it. The lists are arrays, not chains through the blocks, so that taking a block does not
 * first wait for a cache line that another core wrote. After Bonwick and Adams, "Magazines and
 * Vmem" (USENIX 2001), with one array in place of each pair of magazines. */
#ifndef GEARS_ALLOCATOR_POOL_H
#define GEARS_ALLOCATOR_POOL_H

#include "allocator/poison.h"
#include "base/spin.h"

enum {
    POOL_CLASSES = 8, /* class n holds blocks of n + 1 cache lines; larger ones are not kept */
    POOL_BATCH = 64,
    POOL_CACHE_BLOCKS = 2 * POOL_BATCH,
    POOL_LOOK_AHEAD = 8,
    POOL_DEPOT_BLOCKS = 20480
};

typedef struct {
    spin_lock lock;
    size_t count;
    void **blocks; /* NULL until a batch arrives */
} pool_shelf;

/* Zero is an empty depot. */
typedef struct {
    pool_shelf shelves[POOL_CLASSES];
} pool_depot;

/* Set `depot` and leave the rest zero. */
typedef struct {
    pool_depot *depot;
    size_t counts[POOL_CLASSES];
    void *blocks[POOL_CLASSES][POOL_CACHE_BLOCKS];
} pool_cache;

/* `size` is not 0. Sizes that are not kept all have the class POOL_CLASSES. */
static inline unsigned pool_class_of(size_t size) {
    return (unsigned)lesser((size - 1) / CACHE_LINE, POOL_CLASSES);
}

static inline size_t pool_block_size(unsigned size_class) {
    return ((size_t)size_class + 1) * CACHE_LINE;
}

static inline void pool_prefetch(const char *block, unsigned size_class) {
    for (size_t offset = 0; offset < pool_block_size(size_class); offset += CACHE_LINE) {
        prefetch_to_write(block + offset);
    }
}

/* Puts a batch from the depot, if it has one, beneath the few blocks that the cache has left. */
bool gears_pool_refill(pool_cache *cache, unsigned size_class);

void *gears_pool_take_slowly(pool_cache *cache, size_t size);
void gears_pool_give_slowly(pool_cache *cache, void *block, unsigned size_class);

static inline bool pool_has(const pool_cache *cache, size_t size) {
    unsigned size_class = pool_class_of(size);
    return size_class < POOL_CLASSES && cache->counts[size_class] > 0;
}

/* For a cache that has such a block. */
static inline void *pool_pop(pool_cache *cache, size_t size) {
    unsigned size_class = pool_class_of(size);
    void *block = cache->blocks[size_class][--cache->counts[size_class]];
    ASAN_UNPOISON_MEMORY_REGION(block, size);
    return block;
}

/* Returns NULL if there is no memory. */
static inline void *pool_take(pool_cache *cache, size_t size) {
    return UNLIKELY(!pool_has(cache, size)) ? gears_pool_take_slowly(cache, size)
                                            : pool_pop(cache, size);
}

/* For a thread whose blocks come from other cores, after it has taken one: prefetches a block that
 * it will take soon, and returns that block or NULL. */
static inline const char *pool_look_ahead(pool_cache *cache, unsigned size_class) {
    if (UNLIKELY(cache->counts[size_class] < POOL_LOOK_AHEAD) &&
        !gears_pool_refill(cache, size_class)) {
        return NULL;
    }
    const char *upcoming = cache->blocks[size_class][cache->counts[size_class] - POOL_LOOK_AHEAD];
    pool_prefetch(upcoming, size_class);
    return upcoming;
}

/* A thread that has no cache passes NULL. */
static inline void pool_give(pool_cache *cache, void *block, unsigned size_class) {
    if (UNLIKELY(!cache || size_class == POOL_CLASSES ||
                 cache->counts[size_class] == POOL_CACHE_BLOCKS)) {
        gears_pool_give_slowly(cache, block, size_class);
        return;
    }
    ASAN_POISON_MEMORY_REGION(block, pool_block_size(size_class));
    cache->blocks[size_class][cache->counts[size_class]++] = block;
}

/* These free the blocks that are held. */
void gears_pool_clear_cache(pool_cache *cache);
void gears_pool_clear_depot(pool_depot *depot);

#endif
