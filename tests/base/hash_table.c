#include "base/hash_table.h"

#include "support/test.h"
#include "support/watch.h"

#include <limits.h>

enum {
    ENTRIES = 500,
    KEYS = 200
};

static hash_entry entries[ENTRIES];
static bool is_added[ENTRIES];

static bool any_is_added(size_t key) {
    bool is_any = false;
    for (size_t index = key; index < ENTRIES; index += KEYS) {
        is_any |= is_added[index];
    }
    return is_any;
}

static void add_or_remove(hash_table *table, size_t index) {
    if (is_added[index]) {
        gears_hash_table_remove(table, &entries[index]);
    } else {
        entries[index] = (hash_entry){.key = index % KEYS / 2, .second_key = index % 2};
        gears_hash_table_add(table, &entries[index]);
    }
    is_added[index] = !is_added[index];
}

/* The second run has no memory to grow. */
TEST_EACH(a_table_finds_what_was_added_and_not_removed, 2) {
    hash_table table = {0};
    uint64_t seed = 1;
    watch_fail_allocations(_i ? 0 : LONG_MAX, LONG_MAX);
    for (int step = 0; step < 20000; step++) {
        add_or_remove(&table, test_random(&seed, ENTRIES));
        size_t key = test_random(&seed, KEYS);
        hash_entry *found = gears_hash_table_find_pair(&table, key / 2, key % 2);
        REQUIRE((found != NULL) == any_is_added(key));
        REQUIRE(!found || (is_added[found - entries] && (size_t)(found - entries) % KEYS == key));
    }
    REQUIRE(watch_stop_failing() == _i && (_i || table.mask + 1 >= table.count));
    for (hash_entry *left = gears_hash_table_take_all(&table); left; left = left->next) {
        REQUIRE(is_added[left - entries]);
        is_added[left - entries] = false;
    }
    REQUIRE(!memchr(is_added, true, sizeof is_added));
}
