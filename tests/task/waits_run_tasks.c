/* GEARS_RUNTIME_WAITS_RUN_TASKS, and the worker's index. */
#include "support/tasks.h"

#include <pthread.h>

enum {
    MOST_WORKERS = 3,
    ROUNDS = 2000
};

static _Thread_local gears_scope *own_scope; /* of a thread of the test's */
static atomic_int runs_on_waiters;
static atomic_bool is_taken[MOST_WORKERS];
static int runs_by_index[MOST_WORKERS]; /* plain, so that ThreadSanitizer checks the hand-over */

static void start_lending(size_t workers) {
    start_runtime_with(
        (gears_runtime_options){.workers = workers, .flags = GEARS_RUNTIME_WAITS_RUN_TASKS});
    own_scope = scope;
}

typedef struct {
    gears_range range;
    gears_scope *scope;
} piece_frame;

GEARS_CODE(check_thread, piece_frame, f) {
    int index = gears_worker_index(ctx);
    REQUIRE(index >= 0 && (size_t)index < gears_runtime_workers(runtime));
    REQUIRE(!atomic_exchange_explicit(&is_taken[index], true, memory_order_relaxed));
    runs_by_index[index]++;
    if (own_scope) {
        REQUIRE(own_scope == f->scope);
        REQUIRE_ERROR(gears_wait(f->scope, GEARS_FOREVER), GEARS_ERROR_IN_SEGMENT, "blocks");
        runs_on_waiters++;
    }
    atomic_store_explicit(&is_taken[index], false, memory_order_relaxed);
    return gears_goto(ctx, &count_run);
}

static void run_loop(gears_scope *in, int64_t timeout_ms) {
    RECORD(in, .code = &check_thread, .arguments = &(piece_frame){{0, 4, 1}, in},
           .flags = GEARS_LOOP);
    REQUIRE_OK(gears_wait(in, timeout_ms));
}

/* Whether a given wait gets the worker is a matter of timing. One that never does times out. */
static void run_until_a_waiter_has_run(gears_scope *in) {
    for (int before = runs_on_waiters; runs_on_waiters == before;) {
        run_loop(in, GEARS_FOREVER);
    }
}

TEST_EACH(a_waiter_runs_tasks_in_the_place_of_a_worker, MOST_WORKERS) {
    start_lending((size_t)_i + 1);
    run_until_a_waiter_has_run(scope);
    stop_runtime();
    ck_assert_int_eq(runs_by_index[0] + runs_by_index[1] + runs_by_index[2], runs);
}

TEST(without_the_flag_it_runs_none) {
    start_runtime(2);
    own_scope = scope;
    for (int round = 0; round < ROUNDS; round++) {
        run_loop(scope, GEARS_FOREVER);
    }
    stop_runtime();
    ck_assert_int_eq(runs_on_waiters, 0);
}

TEST(nor_does_it_with_a_timeout) {
    start_lending(1);
    for (int round = 0; round < 20; round++) {
        run_until_a_waiter_has_run(scope);
        int before = runs_on_waiters;
        run_loop(scope, 30000);
        REQUIRE(runs_on_waiters == before);
    }
    stop_runtime();
}

static void *run_loops_in_own_scope(void *unused) {
    REQUIRE_OK(gears_scope_open(runtime, &own_scope));
    for (int round = 0; round < ROUNDS; round++) {
        run_loop(own_scope, GEARS_FOREVER);
    }
    REQUIRE_OK(gears_scope_close(own_scope));
    return unused;
}

TEST_EACH(waiters_take_turns_and_keep_to_their_own_scopes, MOST_WORKERS) {
    start_lending((size_t)_i + 1);
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, run_loops_in_own_scope, NULL) == 0);
    run_loops_in_own_scope(NULL);
    pthread_join(other, NULL);
    own_scope = scope;
    run_until_a_waiter_has_run(scope);
    stop_runtime();
    ck_assert_int_eq(runs_by_index[0] + runs_by_index[1] + runs_by_index[2], runs);
}

TEST(the_worker_comes_back_for_a_task_that_nobody_waits_for) {
    start_lending(1);
    run_until_a_waiter_has_run(scope);
    runs = 0;
    SUBMIT(.code = &count_run);
    test_await(&runs, 1);
    finish_runtime();
}

TEST_EACH(a_stream_of_short_waits_starves_no_other_scope, 2) {
    start_lending(1);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    gate = 1;
    for (int round = 1; round <= 5; round++) {
        run_until_a_waiter_has_run(scope);
        RECORD(other, .code = &wait_at_gate, .priority = _i ? GEARS_LOW : GEARS_NORMAL);
        for (int later = 0; at_gate < round; later++) {
            REQUIRE(later < 1000);
            run_loop(scope, GEARS_FOREVER);
        }
    }
    stop_runtime();
}

TEST(a_waiter_that_has_the_worker_still_finds_a_stall_or_a_failure) {
    start_lending(1);
    run_until_a_waiter_has_run(scope);
    SUBMIT(FAILING(7));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 7");
    run_until_a_waiter_has_run(scope);
    SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, "promise 1");
    stop_runtime();
}

GEARS_CODE(require_no_index, gears_no_frame, frame) {
    REQUIRE(gears_worker_index(ctx) == -1);
    return gears_goto(ctx, &count_run);
}

TEST_EACH(a_blocking_task_or_a_lone_context_has_no_index_under_a_schedule_either, 2) {
    start_runtime_with((gears_runtime_options){.workers = 1, .schedule = _i ? "1" : NULL});
    SUBMIT(.code = &require_no_index, .flags = GEARS_BLOCKING);
    finish_runtime();
    REQUIRE_OK(gears_run(&require_no_index, NULL));
    ck_assert_int_eq(runs, 2);
}
