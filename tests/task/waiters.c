/* Several threads that wait for one scope, and threads that are cancelled while they wait. */
#include "task/runtime.h"

#include "support/tasks.h"

#include <pthread.h>

enum {
    WAITERS = 3,
    ROUNDS = 300
};

GEARS_CODE(fail_at_gate, gears_no_frame, frame) {
    test_await(&gate, 1);
    return gears_fail(ctx, "old failure");
}

static void *wait_for_scope(void *status) {
    *(int *)status = gears_wait(scope, INT64_MAX);
    return NULL;
}

/* It looks inside, since no call tells whether a thread has begun to wait. */
static void await_waiters(size_t count) {
    for (size_t found = 0; found < count; test_sleep_ms(0)) {
        found = 0;
        wait_lock(runtime);
        LIST_EACH (link, &runtime->wait.waiters) {
            found++;
        }
        wait_unlock(runtime);
    }
}

typedef struct {
    pthread_t thread;
    int status;
} waiting_thread;

static void start_waiters(waiting_thread *threads) {
    for (size_t index = 0; index < WAITERS; index++) {
        waiting_thread *made = &threads[index];
        REQUIRE(pthread_create(&made->thread, NULL, wait_for_scope, &made->status) == 0);
    }
    await_waiters(WAITERS);
}

TEST_EACH(each_waiter_gets_the_outcome_once_and_the_scope_is_usable_after_the_first, 2) {
    start_runtime(2);
    int outcome = _i ? GEARS_ERROR_CANCELLED : GEARS_ERROR_FAILED;
    for (int round = 0; round < ROUNDS; round++) {
        gate = 0;
        at_gate = 0;
        SUBMIT(.code = _i ? &wait_at_gate : &fail_at_gate);
        test_await(&at_gate, _i);
        waiting_thread threads[WAITERS];
        start_waiters(threads);
        REQUIRE(!_i || gears_cancel(scope) == GEARS_OK);
        gate = 1;
        int own = gears_wait(scope, GEARS_FOREVER);
        REQUIRE(own == outcome || own == GEARS_OK); /* we may have come after the others */
        SUBMIT(.code = &count_run);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        REQUIRE(runs == round + 1);
        for (size_t index = 0; index < WAITERS; index++) {
            REQUIRE(pthread_join(threads[index].thread, NULL) == 0);
            REQUIRE(threads[index].status == outcome);
        }
    }
    finish_runtime();
}

TEST(a_waiter_that_has_the_outcome_does_not_wait_for_what_is_submitted_next) {
    start_runtime(2);
    for (uint64_t key = 0; key < ROUNDS; key++) {
        gate = 0;
        SUBMIT(.code = &fail_at_gate);
        waiting_thread threads[WAITERS];
        start_waiters(threads);
        gate = 1;
        gears_wait(scope, GEARS_FOREVER);
        SUBMIT(.code = &count_run, GEARS_USES(gears_needs(key)));
        for (size_t index = 0; index < WAITERS; index++) {
            REQUIRE(pthread_join(threads[index].thread, NULL) == 0);
            REQUIRE(threads[index].status == GEARS_ERROR_FAILED);
        }
        keep_number(key, 0);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    finish_runtime();
}

/* ---- pthread_cancel. */

static gears_gear *number;

static void *acquire_number(void *unused) {
    gears_acquire(scope, gears_update(number), INT64_MAX, NULL);
    return unused;
}

static void *submit_for_ever(void *unused) {
    while (gears_submit(scope, &(gears_task){.code = &count_run, GEARS_USES(gears_read(number))}) ==
           GEARS_OK) {
    }
    return unused;
}

static void *close_scope(void *unused) {
    gears_scope *own = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &own));
    REQUIRE_OK(
        gears_submit(own, &(gears_task){.code = &count_run, GEARS_USES(gears_read(number))}));
    gears_scope_close(own);
    return unused;
}

TEST_EACH(a_thread_that_is_cancelled_in_a_blocking_call_leaves_the_runtime_whole, 4) {
    void *(*calls[])(void *) = {wait_for_scope, acquire_number, submit_for_ever, close_scope};
    start_runtime(2);
    number = make_number(1);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(number)));
    SUBMIT(FAILING(7));
    pthread_t thread;
    void *result = NULL;
    REQUIRE(pthread_create(&thread, NULL, calls[_i], &(int){0}) == 0);
    await_waiters(1);
    REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    REQUIRE(result == PTHREAD_CANCELED); /* NOLINT(performance-no-int-to-ptr) */
    gate = 1;
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 7");
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

static void pass_cancellation_point(void *counter) {
    pthread_testcancel();
    count_cleanup(counter);
}

static void *use_a_runtime_while_cancelled(void *unused) {
    pthread_cancel(pthread_self());
    start_runtime(0);
    int values[2];
    gears_gear *gears[2];
    for (size_t index = 0; index < 2; index++) {
        REQUIRE_OK(gears_borrow(scope, GEARS_VALUE(int, &values[index]), pass_cancellation_point,
                                &runs, &gears[index]));
    }
    REQUIRE_OK(gears_destroy(scope, gears[0]));
    stop_runtime();
    gate = 1;
    return unused;
}

TEST(creating_and_destroying_are_not_cut_short_by_a_cancel) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, use_a_runtime_while_cancelled, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0 && gate == 1 && runs == 2);
}
