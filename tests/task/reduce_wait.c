/* A wait for a scope whose reduction another thread closes. */
#include "support/tasks.h"

#include <gears/reduce.h>

#include <pthread.h>

enum {
    ROUNDS = 300
};

static void *read_total(void *total) {
    test_await(&runs, 1);
    require_poisoned(total, "error 1");
    return NULL;
}

/* The contribution succeeds, and only the fold is skipped. So a wait that ends before the fold
 * finds nothing wrong. */
TEST(a_wait_has_the_outcome_of_a_fold_whichever_thread_submits_it) {
    start_runtime(2);
    gears_gear *total = make_number(0);
    SUBMIT(FAILING(1), GEARS_USES(gears_write(total)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t reader;
        runs = 0;
        REQUIRE(pthread_create(&reader, NULL, read_total, total) == 0);
        SUBMIT(.code = &count_run, GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SKIPPED, "error 1");
        pthread_join(reader, NULL);
    }
    finish_runtime();
}
