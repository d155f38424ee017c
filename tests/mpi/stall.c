/* Waits that no rank can end, and those that only look so. */
#include "ranks.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

enum {
    KEY = 9,
    LONGER_THAN_TWO_ROUNDS_MS = 800
};

GEARS_CODE(await_key, gears_no_frame, frame) {
    return gears_await(ctx, gears_needs(KEY), NULL, &count_run);
}

GEARS_CODE(keep_key, gears_no_frame, frame) {
    int status = gears_keep(gears_scope_of(ctx), KEY, NULL, 0);
    return status == GEARS_OK ? gears_exit(ctx) : status;
}

/* The first task is on rank 2. What it writes goes round the ranks, so each expects a message. */
static gears_gear *submit_ring(gears_code *first, size_t length) {
    gears_gear *on[] = {make_on(0, length), make_on(1, length), make_on(2, length)};
    SUBMIT(.code = first, GEARS_USES(gears_update(on[2])));
    SUBMIT(ADD(on[0], on[2]));
    SUBMIT(ADD(on[1], on[0]));
    SUBMIT(ADD(on[2], on[1]));
    return on[2];
}

static void require_stall(int status) {
    REQUIRE_ERROR(status, GEARS_ERROR_STALLED,
                  "on rank 2, the wait can never end:\n  'await_key' waits for promise 9");
}

TEST_EACH(a_stall_is_reported_on_all_though_each_expects_a_message, 2) {
    open_ranks();
    gears_gear *last = submit_ring(&await_key, _i ? LARGE : 1);
    require_stall(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){5}, GEARS_USES(gears_write(last)));
    REQUIRE(read_number(last, 0) == 5);
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == 0);
}

/* To write, only rank 0 waits, and the cause is not there. */
TEST_EACH(an_acquire_that_stalls_returns_the_report_and_holds_nothing, 2) {
    open_ranks();
    gears_gear *source = make_on(2, 1);
    gears_gear *sum = make_on(0, 1);
    SUBMIT(.code = &await_key, GEARS_USES(gears_update(source)));
    SUBMIT(ADD(sum, source));
    require_stall(
        gears_acquire(scope, _i ? gears_write(sum) : gears_read(sum), GEARS_FOREVER, NULL));
    SUBMIT(.code = &count_run, GEARS_USES(gears_write(sum)));
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == (rank == 0));
}

TEST(a_gear_that_the_waiting_thread_holds_hides_no_stall_nor_does_another_scopes_promise) {
    open_ranks();
    gears_task elsewhere = {.code = &count_run, GEARS_USES(gears_needs(555))};
    REQUIRE_OK(gears_submit(gears_runtime_scope(runtime), &elsewhere));
    gears_gear *held = make_on(0, 1);
    REQUIRE_OK(gears_acquire(scope, gears_read(held), GEARS_FOREVER, NULL));
    submit_ring(&await_key, 1);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, "waits for promise 9");
    REQUIRE_OK(gears_release(scope, held));
    REQUIRE_OK(close_ranks());
}

TEST_EACH(a_failure_beside_a_stall_is_kept_for_the_next_wait, 2) {
    open_ranks();
    SUBMIT(FAILING(7), GEARS_USES(gears_update(make_on(1, 1))));
    gears_gear *last = submit_ring(&await_key, 1);
    require_stall(_i ? gears_acquire(scope, gears_read(last), GEARS_FOREVER, NULL)
                     : gears_wait(scope, GEARS_FOREVER));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED,
                  "on rank 1, segment 'fail_with' failed: error 7");
    REQUIRE_OK(close_ranks());
}

TEST(a_close_that_stalls_leaves_the_scope_open) {
    open_ranks();
    submit_ring(&await_key, 1);
    require_stall(gears_scope_close(scope));
    REQUIRE_OK(close_ranks());
}

TEST(a_promise_that_a_slow_message_leads_to_is_no_stall) {
    open_ranks();
    gears_gear *source = make_on(0, LARGE);
    submit_ring(&await_key, 1);
    SUBMIT(.code = &take_ms, .arguments = &(int){LONGER_THAN_TWO_ROUNDS_MS},
           GEARS_USES(gears_update(source)));
    SUBMIT(.code = &keep_key, GEARS_USES(gears_update(make_on(2, 1)), gears_read(source)));
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == (rank != 1));
}

static pthread_t resumer;

static void *resume_late(void *token) {
    test_sleep_ms(LONGER_THAN_TWO_ROUNDS_MS);
    REQUIRE_OK(gears_resume(token, NULL));
    return NULL;
}

GEARS_CODE(wait_for_thread, gears_no_frame, frame) {
    gears_token *token = NULL;
    REQUIRE_OK(gears_token_create(ctx, NULL, 0, &token));
    REQUIRE(pthread_create(&resumer, NULL, resume_late, token) == 0);
    return gears_suspend(ctx, &count_run);
}

TEST(a_token_that_is_out_is_no_stall) {
    open_ranks();
    gears_gear *last = submit_ring(&wait_for_thread, 2);
    REQUIRE(read_number(last, 1) == 4);
    REQUIRE_OK(close_ranks());
    REQUIRE(rank != 2 || pthread_join(resumer, NULL) == 0);
}

TEST_EACH(a_stall_within_a_replay_or_a_loop_is_reported_too, 2) {
    gears_gear *bands[RANKS];
    open_ranks();
    gears_gear *whole = make_in_bands(3, LARGE, bands);
    gears_gear *total = make_on(0, 1);
    gears_gear *flag = make_counter(1, 5);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &await_key, GEARS_USES(gears_update(bands[2])));
    RECORD(recorder, .code = &add_up,
           GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t)),
                      gears_read(view_of(whole, (gears_region){1, 0, 2, LARGE}))));
    RECORD(recorder, .code = &count_down, GEARS_USES(gears_update(flag), gears_read(total)));
    gears_graph *graph = end_recording(recorder);
    REQUIRE_OK(_i ? gears_replay_while(scope, graph, flag, 9) : gears_replay(scope, graph));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED,
                  "'await_key' waits for promise 9");
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == 0);
}

static void hold_up(int number) {
    (void)number;
    nanosleep(&(struct timespec){.tv_nsec = 500000000}, NULL);
}

static void *hold_up_soon(void *thread) {
    test_sleep_ms(100);
    pthread_kill(*(pthread_t *)thread, SIGUSR2);
    return NULL;
}

/* Two versions of `source` go to the owner of `sum`, which takes so long over the first. */
static void record_exchange(gears_scope *recorder, gears_gear *sum, gears_gear *source, int ms) {
    RECORD(recorder, .code = &take_ms, .arguments = &ms,
           GEARS_USES(gears_update(sum), gears_read(source)));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(source)));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(sum), gears_read(source)));
}

/* Rank 0 waits for a clear-to-send at one sample, and for a later message at the next. Rank 1's
 * thread is held up, so that the ranks' samples are far apart. */
TEST(a_reply_that_moves_a_replay_on_is_no_stall) {
    open_ranks();
    gears_gear *on[] = {make_on(0, LARGE), make_on(1, 1), make_on(2, LARGE)};
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    gears_scope *recorder = begin_recording();
    record_exchange(recorder, on[1], on[0], 550);
    record_exchange(recorder, on[0], on[2], 150);
    RECORD(recorder, .code = &take_ms, .arguments = &(int){1000}, GEARS_USES(gears_update(on[2])));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(on[0]), gears_read(on[2])));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    pthread_t own = pthread_self();
    pthread_t other;
    signal(SIGUSR2, rank == 1 ? hold_up : SIG_IGN);
    REQUIRE(pthread_create(&other, NULL, hold_up_soon, &own) == 0);
    REQUIRE_OK(gears_acquire(scope, gears_update(on[0]), GEARS_FOREVER, NULL));
    pthread_join(other, NULL);
    REQUIRE_OK(close_ranks());
}
