/* For the tests that look at the workers from inside. */
#ifndef TESTS_SUPPORT_WORKERS_H
#define TESTS_SUPPORT_WORKERS_H

#include "task/worker.h"

#include "support/tasks.h"

/* A worker that sleeps steals nothing, and is woken only on purpose. So a test that first waits for
 * that can tell where a task will run. */
static inline void await_sleepers(size_t count) {
    while (atomic_load(&runtime->sched.sleep.settled) != count) {
        test_sleep_ms(1);
    }
}

#endif
