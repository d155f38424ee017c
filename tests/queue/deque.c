#include "queue/deque.h"
#include "support/watch.h"
#include "tally.h"

#include <sched.h>

enum {
    THIEVES = 3
};

static work_deque deque;

TEST(the_owner_takes_the_newest_and_a_thief_the_oldest) {
    REQUIRE(gears_deque_init(&deque, 1));
    REQUIRE(!deque_pop(&deque) && !gears_deque_steal(&deque) && gears_deque_is_valid(&deque));
    for (size_t number = 1; number <= 100; number++) {
        REQUIRE(deque_push(&deque, test_item(number)) && gears_deque_is_valid(&deque));
    }
    for (size_t number = 1; number <= 50; number++) {
        REQUIRE(test_number(gears_deque_steal(&deque)) == number);
        REQUIRE(test_number(deque_pop(&deque)) == 101 - number && gears_deque_is_valid(&deque));
    }
    REQUIRE(!deque_pop(&deque) && !gears_deque_steal(&deque) && gears_deque_is_valid(&deque));
    gears_deque_clear(&deque);
}

TEST(a_push_that_cannot_grow_loses_nothing) {
    REQUIRE(gears_deque_init(&deque, 1) && deque_push(&deque, test_item(1)));
    watch_fail_allocations(0, 1);
    REQUIRE(!deque_push(&deque, test_item(2)));
    REQUIRE(test_number(deque_pop(&deque)) == 1 && !deque_pop(&deque));
    gears_deque_clear(&deque);
}

TEST(a_closed_deque_yields_nothing_to_a_thief_until_it_is_opened) {
    REQUIRE(gears_deque_init(&deque, 1) && gears_deque_knock(&deque) == 0);
    for (size_t number = 1; number <= 6; number++) {
        REQUIRE(deque_push(&deque, test_item(number)));
    }
    gears_deque_close(&deque);
    REQUIRE(!gears_deque_steal(&deque) && test_number(deque_pop(&deque)) == 6);
    REQUIRE(test_number(gears_deque_take_oldest(&deque)) == 1);
    uint64_t first_knock = gears_deque_knock(&deque);
    REQUIRE(first_knock != 0 && !gears_deque_steal(&deque));
    REQUIRE(test_number(deque_pop(&deque)) == 5 && test_number(gears_deque_steal(&deque)) == 2);
    gears_deque_close(&deque);
    uint64_t second_knock = gears_deque_knock(&deque);
    gears_deque_open(&deque, first_knock);
    REQUIRE(!gears_deque_steal(&deque));
    gears_deque_open(&deque, second_knock);
    REQUIRE(test_number(gears_deque_steal(&deque)) == 3 && gears_deque_is_valid(&deque));
    gears_deque_clear(&deque);
}

/* Items point to plain memory, so that ThreadSanitizer checks that a push publishes it. */
static size_t numbers[ITEMS + 1];

static void take(const size_t *item) {
    if (item) {
        tally_take(*item);
    }
}

static void *steal(void *unused) {
    while (!tally_is_complete()) {
        gears_deque_knock(&deque);
        take(gears_deque_steal(&deque));
        if (deque_is_empty(&deque)) {
            sched_yield();
        }
    }
    return unused;
}

/* Short bursts race for the last item; long ones make it grow under the thieves. In runs 2 and 3
 * the owner keeps closing it. */
TEST_EACH(thieves_and_the_owner_lose_and_double_nothing, 4) {
    REQUIRE(gears_deque_init(&deque, 1));
    pthread_t thieves[THIEVES];
    for (size_t index = 0; index < THIEVES; index++) {
        pthread_create(&thieves[index], NULL, steal, NULL);
    }
    uint64_t seed = 1;
    for (size_t number = 1; number <= ITEMS; number++) {
        numbers[number] = number;
        REQUIRE(deque_push(&deque, &numbers[number]));
        if (_i >= 2 && number % 16 == 1) {
            gears_deque_close(&deque);
        }
        for (uint64_t pops = test_random(&seed, _i % 2 ? 2 : 4); pops > 0; pops--) {
            take(deque_pop(&deque));
        }
        REQUIRE(gears_deque_is_valid(&deque));
    }
    while (!tally_is_complete()) {
        take(deque_pop(&deque));
    }
    for (size_t index = 0; index < THIEVES; index++) {
        pthread_join(thieves[index], NULL);
    }
    REQUIRE(tally_is_complete() && !deque_pop(&deque));
    gears_deque_clear(&deque);
}
