/* Promises: waiting for one by key, keeping it once, and what follows when it cannot be kept. */
#include "support/tasks.h"

static int64_t value_of(gears_gear *promise) {
    return *(const int64_t *)gears_data_of(promise)->user.pointer;
}

static int64_t await_outside(uint64_t key) {
    gears_gear *promise = NULL;
    REQUIRE_OK(gears_acquire(scope, gears_needs(key), GEARS_FOREVER, &promise));
    int64_t value = value_of(promise);
    REQUIRE_OK(gears_release(scope, promise));
    return value;
}

typedef struct {
    uint64_t key;
    gears_gear *previous;
} link_frame;

GEARS_CODE(keep_next, link_frame, f) {
    gears_gear *previous = f->previous ? f->previous : gears_slot_gear(ctx, 0);
    keep_number(f->key, 10 * value_of(previous) + (int64_t)f->key % 10);
    return gears_exit(ctx);
}

GEARS_CODE(await_previous, link_frame, f) {
    return gears_await(ctx, gears_needs(f->key - 1), &f->previous, &keep_next);
}

/* Each number below 5! picks one order of five links. */
static void submit_links(uint64_t base, size_t order, bool awaits) {
    uint64_t left[] = {1, 2, 3, 4, 5};
    for (size_t count = 5; count > 0; order /= count--) {
        link_frame link = {.key = base + left[order % count]};
        left[order % count] = left[count - 1];
        if (awaits) {
            SUBMIT(.code = &await_previous, .arguments = &link);
        } else {
            SUBMIT(.code = &keep_next, .arguments = &link,
                   GEARS_USES(gears_needs(link.key - 1), gears_keeps(link.key)));
        }
    }
}

TEST_EACH(a_chain_of_promises_completes_in_every_submission_order, 4) {
    start_runtime(1 + (size_t)_i % 2);
    for (size_t order = 0; order < 120; order++) {
        keep_number(10 * order, 9);
        submit_links(10 * order, order, _i >= 2);
        REQUIRE(await_outside(10 * order + 5) == 912345);
    }
    finish_runtime();
}

TEST(a_promise_is_written_once) {
    start_runtime(1);
    gears_task keeper = {.code = &wait_at_gate, GEARS_USES(gears_keeps(1))};
    REQUIRE_OK(gears_submit(scope, &keeper));
    REQUIRE_ERROR(gears_submit(scope, &keeper), GEARS_ERROR_INVALID, "1 has a keeper already");
    keep_number(1, 5);
    REQUIRE_ERROR(gears_keep(scope, 1, NULL, 0), GEARS_ERROR_INVALID, "1 is kept already");
    ck_assert_int_eq(await_outside(1), 5);
    gate = 1;
    REQUIRE_OK(gears_unbind(scope, 1));
    keep_number(1, 6);
    ck_assert_int_eq(await_outside(1), 6);
    finish_runtime();
}

TEST(promises_and_gears_do_not_share_a_key) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    REQUIRE_OK(gears_bind(scope, 1, number));
    REQUIRE_ERROR(gears_keep(scope, 1, NULL, 0), GEARS_ERROR_INVALID, "not a promise");
    REQUIRE_OK(gears_keep(scope, 2, NULL, 0));
    REQUIRE_ERROR(gears_bind(scope, 2, number), GEARS_ERROR_INVALID, "names a promise");
    gears_task both = {.code = &count_run, GEARS_USES(gears_needs(3), gears_keeps(3))};
    REQUIRE_ERROR(gears_submit(scope, &both), GEARS_ERROR_INVALID, "both need and keep");
    REQUIRE_OK(gears_bind(scope, 3, number));
    stop_runtime();
}

TEST(a_promise_that_can_no_longer_be_kept_skips_its_waiters) {
    start_runtime(2);
    gears_scope *waiters = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &waiters));
    gears_task waiter = {.code = &append_digit, GEARS_USES(gears_needs(1))};
    const gears_task keepers[] = {{FAILING(4), GEARS_USES(gears_keeps(1))},
                                  {.code = &count_run, GEARS_USES(gears_keeps(1))}};
    const char *causes[] = {"error 4", "'count_run' ended and did not keep promise 1"};
    for (size_t index = 0; index < 2; index++) {
        REQUIRE_OK(gears_submit(waiters, &waiter));
        REQUIRE_OK(gears_submit(scope, &keepers[index]));
        REQUIRE_ERROR(gears_wait(waiters, GEARS_FOREVER), GEARS_ERROR_SKIPPED, causes[index]);
        REQUIRE_OK(gears_unbind(scope, 1));
    }
    REQUIRE_OK(gears_submit(waiters, &waiter));
    REQUIRE_OK(gears_unbind(scope, 1));
    REQUIRE_ERROR(gears_scope_close(waiters), GEARS_ERROR_SKIPPED, "promise 1 was unbound");
    stop_runtime();
}

GEARS_CODE(keep_and_unbind, gears_no_frame, frame) {
    keep_number(1, 7);
    REQUIRE_OK(gears_unbind(scope, 1));
    return gears_exit(ctx);
}

GEARS_CODE(add_awaited, gears_gear *, promise) {
    runs += (int)value_of(*promise);
    return gears_exit(ctx);
}

GEARS_CODE(await_one, gears_gear *, promise) {
    gears_spawn(ctx, &keep_and_unbind, NULL);
    return gears_await(ctx, gears_needs(1), promise, &add_awaited);
}

TEST(an_awaited_promise_outlives_its_binding) {
    start_runtime(1);
    SUBMIT(.code = &await_one);
    finish_runtime();
    ck_assert_int_eq(runs, 7);
}

GEARS_CODE(fail_with_child_waiting, int, number) {
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_needs(1)));
    return gears_goto(ctx, &fail_with);
}

TEST(a_keeper_that_fails_frees_the_children_that_wait_for_it) {
    start_runtime(1);
    SUBMIT(.code = &fail_with_child_waiting, .arguments = &(int){3}, GEARS_USES(gears_keeps(1)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 3");
    REQUIRE_OK(gears_unbind(scope, 1));
    SUBMIT(.code = &fail_with_child_waiting, .arguments = &(int){4});
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED,
                  "promise 1\n  (in its scope, segment 'fail_with' failed: error 4)");
    stop_runtime();
    ck_assert_int_eq(runs, 0);
}

GEARS_CODE(await_with_child_waiting, gears_no_frame, frame) {
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_needs(1)));
    return gears_await(ctx, gears_needs(2), NULL, &count_run);
}

TEST(a_keeper_whose_await_fails_frees_them_too) {
    start_runtime(1);
    SUBMIT(.code = &await_with_child_waiting, GEARS_USES(gears_keeps(1)));
    SUBMIT(FAILING(5), GEARS_USES(gears_keeps(2)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 5");
    stop_runtime();
    ck_assert_int_eq(runs, 0);
}

TEST(a_promise_needs_its_value_and_is_named_only_by_key) {
    start_runtime(1);
    gears_gear *promise = NULL;
    REQUIRE_ERROR(gears_keep(scope, 3, NULL, 8), GEARS_ERROR_INVALID,
                  "the value of promise 3 is NULL");
    keep_number(3, 0);
    REQUIRE_OK(gears_find(scope, 3, &promise));
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){&count_run, GEARS_USES(gears_read(promise))}),
                  GEARS_ERROR_INVALID, "access 0 must name its promise by key");
    finish_runtime();
}
