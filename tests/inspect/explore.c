#include <gears/inspect.h>

#include "support/capture.h"
#include "support/tasks.h"

#include <stdio.h>
#include <sys/mman.h>

/* ---- Planted faults. A trial's `user` points to whether it is mended. */

static gears_gear *enter(gears_runtime *given, int64_t *value) {
    gears_gear *gear = NULL;
    runtime = given;
    scope = gears_runtime_scope(given);
    *value = 0;
    REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(int64_t, value, 1), NULL, NULL, &gear));
    return gear;
}

static int64_t shared_value;

GEARS_CODE(store_sum, int64_t, loaded) {
    shared_value = *loaded + 1;
    return gears_exit(ctx);
}

GEARS_CODE(load, int64_t, loaded) {
    *loaded = shared_value;
    return gears_goto(ctx, &store_sum);
}

static int lose_an_update(gears_runtime *given, void *is_mended, uint64_t *result) {
    gears_access access = gears_update(enter(given, &shared_value));
    for (int task = 0; task < 2; task++) {
        SUBMIT(.code = &load, .accesses = &access, .access_count = *(bool *)is_mended);
    }
    int status = gears_wait(scope, GEARS_FOREVER);
    *result = (uint64_t)shared_value;
    return status;
}

GEARS_CODE(consume, gears_no_frame, frame) {
    return shared_value == 7 ? gears_exit(ctx) : gears_fail(ctx, "it is not there yet");
}

static int miss_a_dependency(gears_runtime *given, void *is_mended, uint64_t *result) {
    gears_gear *gear = enter(given, &shared_value);
    SUBMIT(.code = &set_number, .arguments = &(int64_t){7}, GEARS_USES(gears_write(gear)));
    SUBMIT(.code = &consume, .accesses = (gears_access[]){gears_read(gear)},
           .access_count = *(bool *)is_mended);
    *result = 0;
    return gears_wait(scope, GEARS_FOREVER);
}

static const gears_runtime_options checked = {.flags = GEARS_RUNTIME_CHECK};

static const struct {
    gears_trial *trial;
    const char *words;
} faults[] = {{lose_an_update, "the result is "},
              {miss_a_dependency, "'consume' failed: it is not there yet"}};

TEST_EACH(each_strategy_finds_each_fault_prints_it_and_replays_it, 6) {
    gears_exploration exploration = {.trial = faults[_i % 2].trial,
                                     .user = &(bool){false},
                                     .strategy = (gears_strategy)(_i / 2),
                                     .seed = 1};
    gears_findings found;
    capture_begin();
    REQUIRE_ERROR(gears_explore(&exploration, &found), GEARS_ERROR_FAILED, faults[_i % 2].words);
    char report[2048];
    snprintf(report, sizeof report, "%s", gears_last_error());
    REQUIRE(strstr(capture_end(), report) && strstr(report, found.schedule) && !found.is_exhausted);

    exploration.replay = found.schedule;
    exploration.is_quiet = true;
    capture_begin();
    for (int round = 0; round < 20; round++) {
        REQUIRE_ERROR(gears_explore(&exploration, NULL), GEARS_ERROR_FAILED, report);
    }
    ck_assert_str_eq(capture_end(), "");
}

TEST_EACH(and_is_silent_once_it_is_mended, 6) {
    gears_exploration exploration = {.trial = faults[_i % 2].trial,
                                     .user = &(bool){true},
                                     .strategy = (gears_strategy)(_i / 2),
                                     .runs = 30,
                                     .options = &checked};
    gears_findings found;
    capture_begin();
    REQUIRE_OK(gears_explore(&exploration, &found));
    ck_assert_str_eq(capture_end(), "");
    REQUIRE(*found.schedule == '\0' &&
            found.is_exhausted == (exploration.strategy == GEARS_EXPLORE_EXHAUSTIVE));
    REQUIRE(found.runs == (found.is_exhausted ? 1 : 30));
}

TEST(the_defaults_do_for_a_users_test) {
    bool is_mended = true;
    gears_exploration exploration = {
        .trial = lose_an_update, .user = &is_mended, .strategy = GEARS_EXPLORE_PCT};
    REQUIRE_OK(gears_explore(&exploration, NULL));
    ck_assert_int_eq(shared_value, 2);
}

TEST(the_simplest_fault_comes_first_in_short_form) {
    gears_exploration exploration = {lose_an_update, &(bool){false}, GEARS_EXPLORE_EXHAUSTIVE,
                                     .is_quiet = true};
    REQUIRE(gears_explore(&exploration, NULL) == GEARS_ERROR_FAILED);
    ck_assert_str_eq(
        gears_last_error(),
        "under the schedule order-1.1, the result is 1, and under the schedule order it is 2\n"
        "after 4 segments:\n"
        "  task 1: load\n"
        "  task 2: load, store_sum\n"
        "  task 1: store_sum\n"
        "GEARS_SCHEDULE_SEED=order-1.1 replays it");
}

TEST(the_environment_replays_one_schedule_of_an_exploration) {
    gears_exploration exploration = {miss_a_dependency, &(bool){false}, .is_quiet = true};
    gears_findings found;
    setenv("GEARS_SCHEDULE_SEED", " Order-0.1\r\n", 1);
    REQUIRE_ERROR(gears_explore(&exploration, &found), GEARS_ERROR_FAILED, "not there yet");
    REQUIRE(found.runs == 1);
    setenv("GEARS_SCHEDULE_SEED", "order-9.1", 1);
    REQUIRE_ERROR(gears_explore(&exploration, &found), GEARS_ERROR_INVALID, "of another program");
}

TEST(the_check_can_be_on_in_every_run) {
    gears_exploration exploration = {lose_an_update, &(bool){false}, .is_quiet = true,
                                     .options = &checked};
    capture_begin();
    REQUIRE_ERROR(gears_explore(&exploration, NULL), GEARS_ERROR_INVALID,
                  "'store_sum' changed gear '#1'");
    capture_end();
}

static int fail_the_second(const gears_step *step, void *user) {
    (void)user;
    return step->task == 2 && !step->has_run ? gears_fail(step->ctx, "injected") : GEARS_OK;
}

TEST(and_so_can_a_hook) {
    gears_exploration exploration = {lose_an_update, &(bool){true}, .is_quiet = true,
                                     .options = &(gears_runtime_options){.hook = fail_the_second}};
    REQUIRE_ERROR(gears_explore(&exploration, NULL), GEARS_ERROR_FAILED, "injected");
}

/* ---- Trials that do not end. */

static gears_token *lost_token;

GEARS_CODE(await_in_vain, gears_no_frame, frame) {
    REQUIRE_OK(gears_token_create(ctx, NULL, 0, &lost_token));
    return gears_suspend(ctx, &count_run);
}

GEARS_DECLARE(poll_in_vain, gears_no_frame);
GEARS_DEFINE(poll_in_vain, gears_no_frame, frame) {
    return gears_suspend(ctx, &poll_in_vain);
}

static int run_alone(gears_runtime *given, void *code, uint64_t *result) {
    scope = gears_runtime_scope(given);
    SUBMIT(.code = code);
    *result = 0;
    return gears_wait(scope, GEARS_FOREVER);
}

TEST_EACH(a_lost_wake_up_and_an_endless_poll_are_stalls, 2) {
    gears_exploration exploration = {run_alone, _i ? &await_in_vain : &poll_in_vain,
                                     .is_quiet = true, .patience_ms = 10};
    REQUIRE_ERROR(gears_explore(&exploration, NULL), GEARS_ERROR_STALLED, "patience");
    REQUIRE(!_i || gears_resume(lost_token, NULL) == GEARS_ERROR_CANCELLED);
}

GEARS_CODE(await_promise, gears_no_frame, frame) {
    return gears_await(ctx, gears_needs(1), NULL, &count_run);
}

static int stall_and_free(gears_runtime *given, void *user, uint64_t *result) {
    (void)user;
    *result = 0;
    int64_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    gears_gear *gear = enter(given, page);
    SUBMIT(.code = &await_promise, GEARS_USES(gears_update(gear)));
    int status = gears_wait(scope, GEARS_FOREVER);
    munmap(page, 4096);
    return status;
}

TEST(the_check_leaves_alone_what_a_stalled_trial_has_freed) {
    gears_exploration exploration = {stall_and_free, .is_quiet = true, .options = &checked};
    REQUIRE_ERROR(gears_explore(&exploration, NULL), GEARS_ERROR_STALLED, "promise 1");
}

/* ---- Recorded graphs. */

/* The readers' gears trade places in memory, and the last reader sets shared_value. */
static int replay_readers(gears_runtime *given, void *is_swapped, uint64_t *result) {
    runtime = given;
    scope = gears_runtime_scope(given);
    gears_gear *parts[2];
    gears_gear *whole = make_vector(2);
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(whole)));
    for (int64_t reader = 0; reader < 2; reader++) {
        RECORD(recorder, .code = &store_sum, .arguments = &reader,
               GEARS_USES(gears_read(parts[reader ^ *(bool *)is_swapped])));
    }
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    int status = gears_wait(scope, GEARS_FOREVER);
    *result = 0;
    return status;
}

TEST_EACH(a_schedule_of_a_graph_does_not_depend_on_addresses, 2) {
    REQUIRE_OK(gears_explore(&(gears_exploration){replay_readers, &(bool){_i}, .replay = "order",
                                                  .strategy = GEARS_EXPLORE_EXHAUSTIVE},
                             NULL));
    ck_assert_int_eq(shared_value, 2);
}

/* ---- Commuting updates and reductions. */

/* Sets is_seen[number] for the number that the order of the tasks spells. */
static int commute_digits(gears_runtime *given, void *is_seen, uint64_t *result) {
    gears_gear *gear = enter(given, &shared_value);
    for (int64_t digit = 1; digit <= 3; digit++) {
        SUBMIT(DIGIT(digit), GEARS_USES(gears_commute(gear)));
    }
    int status = gears_wait(scope, GEARS_FOREVER);
    *result = is_seen ? 0 : (uint64_t)shared_value;
    if (is_seen) {
        ((bool *)is_seen)[shared_value] = true;
    }
    return status;
}

TEST_EACH(each_strategy_tries_every_order_of_commuting_updates, 3) {
    bool is_seen[334] = {false};
    gears_exploration exploration = {commute_digits, is_seen,   (gears_strategy)_i,
                                     .runs = 60,     .seed = 1, .options = &checked};
    REQUIRE_OK(gears_explore(&exploration, NULL));
    REQUIRE(is_seen[123] && is_seen[132] && is_seen[213] && is_seen[231] && is_seen[312] &&
            is_seen[321]);
}

TEST(updates_that_do_not_really_commute_are_found) {
    gears_exploration exploration = {commute_digits, .strategy = GEARS_EXPLORE_EXHAUSTIVE,
                                     .is_quiet = true};
    REQUIRE_ERROR(gears_explore(&exploration, NULL), GEARS_ERROR_FAILED,
                  "under the schedule order it is 123");
}

/* Rounding makes their sum depend on the order. */
GEARS_CODE(add_terms, gears_range, range) {
    static const double terms[] = {1e16, 3, -1e16, 0.1, 1e8, 1e-3, -1e8};
    for (size_t index = range->begin; index < range->end; index++) {
        *(double *)gears_slot(ctx, 0)->array.pointer += terms[index];
    }
    return gears_exit(ctx);
}

static int sum_terms(gears_runtime *given, void *reduces, uint64_t *result) {
    gears_gear *gear = enter(given, &shared_value);
    gears_access sum = gears_reduce(gear, GEARS_SUM(double));
    for (size_t index = 0; index < 4; index++) {
        SUBMIT(.code = &add_terms, .arguments = &(gears_range){index, index + 1, 0},
               GEARS_USES(*(bool *)reduces ? sum : gears_commute(gear)));
    }
    SUBMIT(.code = &add_terms, .arguments = &(gears_range){4, 7, 1}, .flags = GEARS_LOOP,
           GEARS_USES(sum));
    int status = gears_wait(scope, GEARS_FOREVER);
    *result = (uint64_t)shared_value;
    return status;
}

TEST_EACH(the_bits_of_a_sum_vary_if_it_commutes_and_not_if_it_reduces, 3) {
    bool reduces = false;
    gears_exploration exploration = {sum_terms,  &reduces,  (gears_strategy)_i,
                                     .runs = 60, .seed = 1, .is_quiet = true};
    REQUIRE_ERROR(gears_explore(&exploration, NULL), GEARS_ERROR_FAILED, "the result is ");
    reduces = true;
    gears_findings found;
    REQUIRE_OK(gears_explore(&exploration, &found));
    REQUIRE(found.runs == 60);
}

/* ---- Mistakes. */

static int return_given(gears_runtime *given, void *status, uint64_t *result) {
    (void)given;
    *result = 0;
    return *(int *)status;
}

static int forget_to_wait(gears_runtime *given, void *user, uint64_t *result) {
    (void)user;
    *result = 0;
    return gears_submit(gears_runtime_scope(given), &(gears_task){.code = &count_run});
}

GEARS_CODE(explore_inside, gears_no_frame, frame) {
    return gears_explore(&(gears_exploration){.trial = forget_to_wait}, NULL);
}

TEST(mistakes_are_named) {
    REQUIRE_ERROR(gears_explore(NULL, NULL), GEARS_ERROR_INVALID, "no trial");
    REQUIRE_ERROR(gears_explore(&(gears_exploration){forget_to_wait, .depth = 33}, NULL),
                  GEARS_ERROR_LIMIT, "depth of 32");
    REQUIRE_ERROR(gears_explore(&(gears_exploration){forget_to_wait, .replay = "x"}, NULL),
                  GEARS_ERROR_INVALID, "'x' is neither");
    REQUIRE_ERROR(gears_explore(&(gears_exploration){forget_to_wait, .is_quiet = true}, NULL),
                  GEARS_ERROR_INVALID, "before its tasks had ended");
    REQUIRE_ERROR(
        gears_explore(&(gears_exploration){return_given, &(int){3}, .is_quiet = true}, NULL),
        GEARS_ERROR_FAILED, "returned 3");
    start_runtime(1);
    SUBMIT(.code = &explore_inside);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_IN_SEGMENT, "gears_explore blocks");
    stop_runtime();
}
