#include "queue/priority.h"
#include "support/test.h"
#include "support/watch.h"

enum {
    ITEMS = 2000,
    KEYS = 20
};

static priority_queue queue;
static uint64_t keys[ITEMS + 1];
static bool is_in[ITEMS + 1];

/* By the plain rule: the highest key, and of those the oldest. 0 if there is none. */
static size_t expected_first(void) {
    size_t first = 0;
    for (size_t number = 1; number <= ITEMS; number++) {
        if (is_in[number] && (first == 0 || keys[number] > keys[first])) {
            first = number;
        }
    }
    return first;
}

/* Taking from the earlier generation now and then spreads the items over both heaps. */
TEST(the_highest_key_comes_first_and_then_the_oldest) {
    uint64_t seed = 1;
    for (size_t number = 1; number <= ITEMS; number++) {
        keys[number] = test_random(&seed, KEYS);
        is_in[number] = true;
        REQUIRE(gears_priority_put(&queue, test_item(number), keys[number]));
        uint64_t choice = test_random(&seed, 8);
        if (choice < 3) {
            size_t expected = expected_first();
            REQUIRE(test_number(gears_priority_take(&queue)) == expected);
            is_in[expected] = false;
        } else if (choice == 3) {
            size_t taken = test_number(gears_priority_take_earlier(&queue));
            REQUIRE(is_in[taken]);
            is_in[taken] = false;
        }
    }
    for (size_t expected = expected_first(); expected > 0; expected = expected_first()) {
        REQUIRE(test_number(gears_priority_take(&queue)) == expected);
        is_in[expected] = false;
    }
    REQUIRE(priority_is_empty(&queue) && !gears_priority_take(&queue));
    gears_priority_clear(&queue);
}

TEST(a_stream_of_higher_keys_does_not_keep_an_item_in) {
    REQUIRE(gears_priority_put(&queue, test_item(1), 0));
    REQUIRE(gears_priority_put(&queue, test_item(2), 1));
    REQUIRE(test_number(gears_priority_take_earlier(&queue)) == 2);
    REQUIRE(gears_priority_put(&queue, test_item(3), 2));
    REQUIRE(test_number(gears_priority_take_earlier(&queue)) == 1);
    gears_priority_clear(&queue);
}

TEST(a_put_with_no_memory_changes_nothing) {
    watch_fail_allocations(0, 1);
    REQUIRE(!gears_priority_put(&queue, test_item(1), 0) && priority_is_empty(&queue));
    REQUIRE(gears_priority_put(&queue, test_item(2), 0));
    REQUIRE(test_number(gears_priority_take(&queue)) == 2);
    gears_priority_clear(&queue);
}
