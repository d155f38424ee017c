#include "queue/fifo.h"
#include "support/watch.h"
#include "tally.h"

#include <sched.h>

enum {
    THREADS = 3 /* of each kind */
};

static gears_queue *queue;

TEST(items_come_out_in_order_across_chunks) {
    REQUIRE_OK(gears_queue_create(&queue));
    void *item = NULL;
    size_t put = 0;
    size_t got = 0;
    for (size_t burst = 1; burst <= 4 * (size_t)FIFO_CHUNK_ITEMS; burst *= 2) {
        while (put < got + burst) {
            REQUIRE_OK(gears_queue_put(queue, test_item(put++)));
        }
        while (gears_queue_get(queue, &item)) {
            REQUIRE(test_number(item) == got++);
        }
        REQUIRE(got == put && fifo_is_empty(queue));
    }
    ck_assert_int_le(watch_live_blocks(), 2);
    REQUIRE_OK(gears_queue_put(queue, NULL));
    gears_queue_destroy(queue);
}

TEST(a_put_that_finds_no_memory_loses_nothing) {
    REQUIRE_OK(gears_queue_create(&queue));
    for (size_t number = 0; number < FIFO_CHUNK_ITEMS; number++) {
        REQUIRE_OK(gears_queue_put(queue, test_item(number)));
    }
    watch_fail_allocations(0, 1);
    REQUIRE_ERROR(gears_queue_put(queue, NULL), GEARS_ERROR_MEMORY, "queue");
    REQUIRE_OK(gears_queue_put(queue, test_item(FIFO_CHUNK_ITEMS)));
    for (size_t number = 0; number <= FIFO_CHUNK_ITEMS; number++) {
        void *item = NULL;
        REQUIRE(gears_queue_get(queue, &item) && test_number(item) == number);
    }
    gears_queue_destroy(queue);
}

static void *produce(void *first) {
    for (size_t number = test_number(first); number <= ITEMS; number += THREADS) {
        REQUIRE_OK(gears_queue_put(queue, test_item(number)));
    }
    return NULL;
}

/* Each consumer takes batches of another size, and sees each producer's items in order. */
static void *consume(void *batch_size) {
    size_t last[THREADS] = {0};
    while (!tally_is_complete()) {
        void *items[THREADS];
        size_t count = gears_fifo_take(queue, items, test_number(batch_size), THREADS, true);
        for (size_t index = 0; index < count; index++) {
            size_t number = test_number(items[index]);
            REQUIRE(number > last[number % THREADS]);
            last[number % THREADS] = number;
            tally_take(number);
        }
        if (count == 0) {
            sched_yield();
        }
    }
    return NULL;
}

TEST(many_producers_and_consumers_lose_and_double_nothing) {
    REQUIRE_OK(gears_queue_create(&queue));
    pthread_t threads[2 * THREADS];
    for (size_t index = 0; index < THREADS; index++) {
        pthread_create(&threads[index], NULL, produce, test_item(index + 1));
        pthread_create(&threads[THREADS + index], NULL, consume, test_item(index + 1));
    }
    for (int index = 0; index < 2 * THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
    REQUIRE(tally_is_complete() && fifo_is_empty(queue));
    gears_queue_destroy(queue);
}
