#include "queue/timers.h"

#include "support/test.h"

enum {
    COUNT = 200
};

/* Returns how many timers the heaps in a list of siblings hold. */
static size_t check_siblings(const timer_entry *first, const timer_entry *parent) {
    size_t count = 0;
    const timer_entry *previous = parent;
    for (const timer_entry *timer = first; timer; timer = timer->next) {
        REQUIRE(timer->previous == previous && (!parent || parent->due_ns <= timer->due_ns));
        count += 1 + check_siblings(timer->first_child, timer);
        previous = timer;
    }
    return count;
}

TEST_EACH(the_earliest_is_on_top_after_any_additions_and_removals, 3) {
    uint64_t seed = (uint64_t)_i;
    timer_queue queue = {0};
    timer_entry timers[COUNT] = {{0}};
    bool is_queued[COUNT] = {false};
    for (int step = 0; step < 20000; step++) {
        bool takes_earliest = queue.earliest && test_random(&seed, 5) == 0;
        size_t index =
            takes_earliest ? (size_t)(queue.earliest - timers) : test_random(&seed, COUNT);
        gears_timers_remove(&queue, &timers[index]);
        is_queued[index] = !takes_earliest && test_random(&seed, 4) > 0;
        if (is_queued[index]) {
            timers[index].due_ns = (int64_t)test_random(&seed, _i == 0 ? 3 : 1000);
            gears_timers_add(&queue, &timers[index]);
        }
        size_t count = 0;
        for (index = 0; index < COUNT; index++) {
            count += is_queued[index];
            REQUIRE(!is_queued[index] || queue.earliest->due_ns <= timers[index].due_ns);
        }
        REQUIRE(check_siblings(queue.earliest, NULL) == count);
    }
}
