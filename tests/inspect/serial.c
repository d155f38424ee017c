/* A runtime under one schedule. */
#include "support/capture.h"
#include "support/tasks.h"

#include <pthread.h>

static void start_serial(const char *schedule) {
    start_runtime_with(
        (gears_runtime_options){.workers = 8, .max_pending = 16, .schedule = schedule});
}

static uint64_t history;
static pthread_t first_thread;

static int note_step(const gears_step *step, void *user) {
    (void)user;
    first_thread = first_thread ? first_thread : pthread_self();
    REQUIRE(pthread_equal(first_thread, pthread_self()));
    history = history * 1000003 + step->task;
    return GEARS_OK;
}

GEARS_DECLARE(branch, int);
GEARS_DEFINE(branch, int, depth) {
    for (int child = 0; *depth > 0 && child < 2; child++) {
        gears_spawn(ctx, &branch, &(int){*depth - 1});
    }
    return gears_join(ctx, &count_run);
}

GEARS_CODE(piece, gears_range, range) {
    return gears_exit(ctx);
}

/* The submitter is slowed, acquires and times out, and takes its time in some runs. */
static uint64_t history_under(const char *schedule, bool dawdles) {
    history = 0;
    first_thread = 0;
    start_runtime_with(
        (gears_runtime_options){.max_pending = 16, .schedule = schedule, .hook = note_step});
    gears_gear *numbers[] = {make_number(0), make_number(0)};
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(numbers[0])));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(numbers[1])));
    gears_graph *graph = end_recording(recorder);
    for (int round = 0; round < 12; round++) {
        SUBMIT(.code = &branch, .arguments = &(int){2}, .priority = round % 3 - 1);
        SUBMIT(DIGIT(1), .flags = GEARS_BLOCKING, GEARS_USES(gears_update(numbers[round % 2])));
        test_sleep_ms(dawdles);
        SUBMIT(.code = &piece, .arguments = &(gears_range){0, 4, 1}, .flags = GEARS_LOOP);
        REQUIRE_OK(gears_replay(scope, graph));
        history += round % 4 == 3 ? (uint64_t)read_number(numbers[1], 0) : 0;
        history += round % 5 == 4 ? (uint64_t)gears_wait(scope, 0) : 0;
    }
    finish_runtime();
    return history;
}

TEST_EACH(a_schedule_repeats_exactly_on_one_thread_and_another_differs, 3) {
    const char *const schedules[][2] = {
        {"1", "2"}, {"pct-1-3-300", "pct-2-3-300"}, {"order", "order-5.1"}};
    uint64_t first = history_under(schedules[_i][0], false);
    for (int run = 0; run < 6; run++) {
        REQUIRE(history_under(schedules[_i][0], run % 2) == first);
    }
    REQUIRE(history_under(schedules[_i][1], false) != first);
}

GEARS_DECLARE(endless, gears_no_frame);
GEARS_DEFINE(endless, gears_no_frame, frame) {
    runs++;
    return gears_goto(ctx, &endless);
}

TEST(a_timeout_counts_steps_while_there_are_any) {
    start_serial("1");
    REQUIRE(gears_runtime_workers(runtime) == 1);
    SUBMIT(.code = &endless);
    REQUIRE(gears_wait(scope, 3) == GEARS_ERROR_TIMEOUT && runs == 3001);
    REQUIRE(gears_wait(scope, 0) == GEARS_ERROR_TIMEOUT && runs == 3002);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_CANCELLED);
    SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
    REQUIRE_ERROR(gears_wait(scope, 5), GEARS_ERROR_TIMEOUT, "promise 1");
    stop_runtime();
}

TEST(a_stall_is_printed_once_with_its_schedule) {
    setenv("GEARS_SCHEDULE_SEED", "12", 1);
    start_runtime(2);
    capture_begin();
    SUBMIT(.code = &count_run);
    for (int task = 0; task < 5000; task++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED, "waits for promise 1");
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_STALLED);
    keep_number(1, 0);
    finish_runtime();
    const char *printed = capture_end();
    REQUIRE(strstr(printed, "gears: under the schedule 12, the wait can never end") == printed);
    ck_assert_str_eq(strstr(printed, "after 1"),
                     "after 1 segment:\n  task 1: count_run\nGEARS_SCHEDULE_SEED=12 replays it\n");
}

TEST(a_program_that_waits_in_its_own_way_goes_on_and_is_told_the_price) {
    start_serial("1");
    capture_begin();
    for (int task = 1; task <= 20; task++) {
        SUBMIT(.code = &count_run);
        test_await(&runs, task);
    }
    SUBMIT(FAILING(1));
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_FAILED);
    REQUIRE(strstr(capture_end(), "perhaps not exactly"));
    stop_runtime();
}

TEST(a_malformed_schedule_name_is_refused) {
    static const char *const names[] = {
        "-1",      "1.5",       "0x10",          "18446744073709551616",
        "pct",     "pct-1-0-5", "pct-1-33-5",    "pct-1-2",
        "order-",  "order-1",   "order-2.1-2.1", "order-100000.1",
        "ordered", " "};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        REQUIRE_ERROR(
            gears_runtime_create(&(gears_runtime_options){.schedule = names[index]}, &runtime),
            GEARS_ERROR_INVALID, "neither a whole number nor a token");
    }
    start_serial("18446744073709551615");
    finish_runtime();
}
