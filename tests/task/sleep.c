/* Idle workers sleep, and no wake-up is lost: see task/idle/sleep.h. */
#include "task/idle/poll.h"

#include "support/tasks.h"
#include "support/watch.h"

#include <time.h>

static double cpu_milliseconds_over(int wall_milliseconds) {
    clock_t before = clock();
    test_sleep_ms(wall_milliseconds);
    return 1000.0 * (double)(clock() - before) / CLOCKS_PER_SEC;
}

GEARS_CODE(sleep_long, gears_no_frame, frame) {
    at_gate = 1;
    test_sleep_ms(400);
    return gears_exit(ctx);
}

/* One thread that spins would use 300 ms, so this is not a test of speed. */
TEST(idle_workers_use_next_to_no_cpu_time) {
    start_runtime(4);
    ck_assert_double_lt(cpu_milliseconds_over(300), 30);
    SUBMIT(.code = &sleep_long);
    test_await(&at_gate, 1);
    ck_assert_double_lt(cpu_milliseconds_over(300), 30);
    finish_runtime();
}

/* The pauses fall around the time after which a worker sleeps. A waiter runs no tasks,
 * so a lost wake-up is a timeout. */
TEST_EACH(no_wake_up_is_lost, 4) {
    const int rounds = _i == 0 && !SANITIZED ? 100000 : 10000;
    if (_i == 2) {
        watch_refuse_membarrier();
    }
    start_runtime(_i == 0 ? 1 : 3);
    if (_i == 3) {
        watch_refuse_membarrier();
    }
    uint64_t seed = 1;
    for (int round = 0; round < rounds; round++) {
        SUBMIT(.code = &count_run);
        REQUIRE_OK(gears_wait(scope, round % 2 ? 30000 : GEARS_FOREVER));
        test_spin_ns((int64_t)test_random(&seed, 40000));
    }
    stop_runtime();
    ck_assert_int_eq(runs, rounds);
}

GEARS_CODE(spin_in_piece, gears_range, range) {
    test_spin_ns(150000);
    return gears_goto(ctx, &count_run);
}

/* Both a loop and a task on a large gear go to an inbox. The waits are too long to be polled for.
 */
TEST_EACH(a_task_that_is_sent_to_a_worker_as_it_goes_to_sleep_is_no_stall, 2) {
    const int rounds = 4000;
    start_runtime(2);
    gears_gear *tile = make_vector(8192);
    uint64_t seed = 1;
    for (int round = 0; round < rounds; round++) {
        SUBMIT(.code = &spin_in_piece, .arguments = &(gears_range){0, 1, 1},
               .flags = _i ? GEARS_LOOP : 0, GEARS_USES(gears_update(tile)));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        test_spin_ns((int64_t)test_random(&seed, 120000));
    }
    stop_runtime();
    ck_assert_int_eq(runs, rounds);
}

/* To go on calling it would be to go on relying on it. */
TEST(a_membarrier_that_is_refused_late_is_given_up) {
    start_runtime(1);
    watch_refuse_membarrier();
    for (int round = 0; round < 20; round++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
        SUBMIT(.code = &count_run);
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, NULL);
    }
    ck_assert_int_le(watch_membarriers_refused(), 1);
    stop_runtime();
}

TEST(a_core_is_crowded_for_a_while_once_yields_keep_losing_it) {
    const int64_t slice_ns = 4000000;
    poller seldom = {0};
    poller often = {0};
    for (int64_t slice = 0; slice < 10; slice++) {
        poller_note_yield(&seldom, 10 * slice * slice_ns, (10 * slice + 1) * slice_ns);
        poller_note_yield(&often, 2 * slice * slice_ns, (2 * slice + 1) * slice_ns);
    }
    int64_t end = 19 * slice_ns;
    REQUIRE(!poller_is_crowded(&seldom, end));
    REQUIRE(poller_is_crowded(&often, end) && !poller_is_crowded(&often, end + CROWDED_NS));
}
