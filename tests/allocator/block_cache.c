#include "allocator/block_cache.h"
#include "support/test.h"
#include "support/watch.h"

static block_cache cache;

static void check_cache(void) {
    size_t bytes = 0;
    REQUIRE(cache.count <= MOST_CACHED_BLOCKS);
    for (size_t index = 0; index < cache.count; index++) {
        bytes += cache.blocks[index].size;
    }
    REQUIRE(cache.bytes == bytes && bytes <= MOST_CACHED_BYTES);
}

static void give(sized_block block) {
    gears_block_cache_give(&cache, block);
    check_cache();
}

static sized_block take(size_t size) {
    sized_block block = gears_block_cache_take(&cache, size);
    check_cache();
    return block;
}

static void *give_new(size_t size) {
    void *memory = watched_malloc(size);
    REQUIRE(memory);
    give((sized_block){memory, size});
    return memory;
}

static void require_taken(size_t size, void *expected) {
    REQUIRE(take(size).memory == expected);
    watched_free(expected);
}

TEST(a_block_serves_from_half_its_size_to_all_of_it) {
    REQUIRE(!take(0).memory && !take(100).memory);
    void *memory = give_new(100);
    REQUIRE(!take(49).memory && !take(101).memory && !take(SIZE_MAX).memory);
    for (size_t size = 50; size <= 100; size++) {
        sized_block block = take(size);
        REQUIRE(block.memory == memory && block.size == 100 && !take(size).memory);
        give(block);
    }
    gears_block_cache_clear(&cache);
}

TEST(a_block_comes_back_with_its_contents) {
    sized_block block = {watched_malloc(sizeof "contents"), sizeof "contents"};
    memcpy(block.memory, "contents", block.size);
    give(block);
    ck_assert_str_eq(take(block.size).memory, "contents");
    watched_free(block.memory);
}

TEST(the_latest_block_that_fits_is_taken_first) {
    void *first = give_new(100);
    void *second = give_new(150);
    void *large = give_new(1000);
    require_taken(100, second);
    require_taken(100, first);
    require_taken(1000, large);
}

TEST(one_block_too_many_frees_the_oldest) {
    give_new(1000);
    for (int index = 0; index < MOST_CACHED_BLOCKS; index++) {
        give_new(10);
    }
    REQUIRE(!take(1000).memory && watch_live_blocks() == MOST_CACHED_BLOCKS);
    gears_block_cache_clear(&cache);
}

TEST(too_many_bytes_free_as_many_of_the_oldest_as_it_takes) {
    give_new(10);
    give_new(MOST_CACHED_BYTES / 2);
    void *kept = give_new(100);
    void *latest = give_new(MOST_CACHED_BYTES - 100);
    ck_assert_int_eq(watch_live_blocks(), 2);
    require_taken(100, kept);
    require_taken(MOST_CACHED_BYTES - 100, latest);
}

TEST(a_block_that_is_too_large_is_freed_and_displaces_nothing) {
    void *kept = give_new(MOST_CACHED_BYTES);
    give_new(MOST_CACHED_BYTES + 1);
    ck_assert_int_eq(watch_live_blocks(), 1);
    require_taken(MOST_CACHED_BYTES, kept);
}

TEST(random_use_loses_no_block_and_clearing_frees_the_rest) {
    uint64_t seed = 1;
    for (int step = 0; step < 10000; step++) {
        size_t size = 1 + test_random(&seed, 4000);
        if (test_random(&seed, 3) > 0) {
            give_new(size);
        } else {
            sized_block block = take(size);
            REQUIRE(!block.memory || (block.size >= size && block.size / 2 <= size));
            watched_free(block.memory);
        }
        REQUIRE(watch_live_blocks() == (long)cache.count);
    }
    gears_block_cache_clear(&cache);
    REQUIRE(cache.count == 0 && cache.bytes == 0 && watch_live_blocks() == 0);
}
