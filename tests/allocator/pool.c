#include "allocator/pool.h"
#include "support/test.h"
#include "support/watch.h"

static pool_depot depot;
static pool_cache taker = {.depot = &depot};
static pool_cache giver = {.depot = &depot};

static void clear_all(void) {
    gears_pool_clear_cache(&taker);
    gears_pool_clear_cache(&giver);
    gears_pool_clear_depot(&depot);
}

TEST(blocks_of_every_size_are_aligned_and_whole) {
    for (size_t size = 1; size < 1000; size++) {
        void *block = pool_take(&taker, size);
        REQUIRE(block && (uintptr_t)block % CACHE_LINE == 0);
        memset(block, 1, size);
        pool_give(&taker, block, pool_class_of(size));
    }
    clear_all();
}

TEST(blocks_flow_back_from_the_cache_that_frees_them) {
    for (int round = 0; round < 100000; round++) {
        pool_give(&giver, pool_take(&taker, 100), pool_class_of(100));
    }
    ck_assert_int_le(watch_live_blocks(), 2L * POOL_CACHE_BLOCKS);
    clear_all();
}

TEST(the_free_lists_are_bounded) {
    static void *blocks[2 * POOL_DEPOT_BLOCKS];
    for (size_t index = 0; index < sizeof blocks / sizeof blocks[0]; index++) {
        blocks[index] = pool_take(&taker, 1);
    }
    for (size_t index = 0; index < sizeof blocks / sizeof blocks[0]; index++) {
        pool_give(&giver, blocks[index], pool_class_of(1));
    }
    ck_assert_int_le(watch_live_blocks(), POOL_DEPOT_BLOCKS + POOL_CACHE_BLOCKS + 1);
    clear_all();
}
