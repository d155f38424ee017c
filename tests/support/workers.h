/* For the tests that look at the workers from inside. */
#ifndef TESTS_SUPPORT_WORKERS_H
#define TESTS_SUPPORT_WORKERS_H

#include "task/loop/history.h"
#include "task/worker.h"

#include "support/tasks.h"

/* A worker that sleeps steals nothing, and is woken only on purpose. So a test that first waits for
 * that can tell where a task will run. */
static inline void await_sleepers(size_t count) {
    while (atomic_load(&runtime->sched.sleep.settled) != count) {
        test_sleep_ms(1);
    }
}

/* The next loop of that segment and length is then taken to be short. */
static inline int make_history_short(gears_code *code, size_t length) {
    int status = table_enter(runtime->table, code); /* the history goes by the segment's id */
    loop_history *history = gears_loop_history(runtime, code, length);
    while (gears_loop_pieces_per_worker(history) > 1) {
        gears_loop_note_time(history, 0);
    }
    return status;
}

#endif
