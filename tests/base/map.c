#include "base/map.h"

#include "support/test.h"
#include "support/watch.h"

#include <limits.h>

enum {
    ENTRIES = 500,
    KEYS = 200
};

static map_key key_for(size_t number) {
    return (map_key){number % KEYS / 2, number % 2};
}

static bool any_is_linked(const map_entry *entries, size_t number) {
    bool is_any = false;
    for (size_t index = number % KEYS; index < ENTRIES; index += KEYS) {
        is_any |= map_entry_is_linked(&entries[index]);
    }
    return is_any;
}

/* The second run has no memory to grow. */
TEST_EACH(a_map_finds_what_was_inserted_and_not_removed, 2) {
    static map_entry entries[ENTRIES];
    hash_map map = {0};
    size_t count = 0;
    uint64_t seed = 1;
    watch_fail_allocations(_i ? 0 : LONG_MAX, LONG_MAX);
    for (int step = 0; step < 20000; step++) {
        size_t number = test_random(&seed, ENTRIES);
        if (map_entry_is_linked(&entries[number])) {
            gears_map_remove(&map, &entries[number]);
            gears_map_remove(&map, &entries[number]);
            count--;
        } else {
            gears_map_insert(&map, &entries[number], key_for(number));
            count++;
        }
        number = test_random(&seed, ENTRIES);
        map_entry *found = gears_map_find(&map, key_for(number));
        REQUIRE(map.count == count && (found != NULL) == any_is_linked(entries, number));
        REQUIRE(!found ||
                (map_entry_is_linked(found) && (size_t)(found - entries) % KEYS == number % KEYS));
    }
    REQUIRE(watch_stop_failing() == _i && (_i || map.bucket_count >= count));
    gears_map_clear(&map);
}
