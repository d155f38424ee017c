/* Backpressure: when a submitter is held back, and when it must be let go on. */
#include "support/tasks.h"

#include <pthread.h>
#include <unistd.h>

enum {
    WINDOW = 256,
    PARTS = 2000,
    LARGE_FRAME = 1 << 20
};

static void start_with_window(void) {
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = WINDOW});
}

static gears_gear *make_finely_split(void) {
    static gears_gear *parts[PARTS];
    gears_gear *whole = make_vector(PARTS);
    REQUIRE_OK(gears_split(scope, whole, PARTS, parts));
    return whole;
}

/* With `has_claims` it claims every part of the gear; otherwise its frame is large. */
static void submit_large(gears_code *code, gears_gear *gear, bool has_claims) {
    SUBMIT(.code = code, .argument_size = has_claims ? 0 : LARGE_FRAME,
           GEARS_USES(gears_update(gear)));
}

GEARS_CODE(dawdle, gears_no_frame, frame) {
    test_sleep_ms(5);
    return gears_goto(ctx, &count_run);
}

TEST_EACH(backpressure_applies_for_claims_and_frames, 2) {
    start_with_window();
    gears_gear *gear = _i ? make_finely_split() : make_number(0);
    for (int submitted = 1; submitted <= 100; submitted++) {
        submit_large(&dawdle, gear, _i);
        REQUIRE(submitted - runs <= 40);
    }
    finish_runtime();
}

/* The runtime cannot know that the first task waits for the submitter. */
TEST_EACH(below_max_pending_a_submitter_gives_way_when_nothing_completes, 2) {
    start_with_window();
    gears_gear *gear = _i ? make_finely_split() : make_number(0);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(gear)));
    for (int index = 0; index < 20; index++) {
        submit_large(&count_run, gear, _i);
    }
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, 20);
}

/* ---- Tasks that wait for tokens and promises. */

enum {
    STREAM = 3000
};

static _Atomic(gears_token *) tokens[STREAM];

GEARS_CODE(wait_for_token, size_t, index) {
    gears_token *token = NULL;
    REQUIRE_OK(gears_token_create(ctx, NULL, 0, &token));
    tokens[*index] = token;
    return gears_suspend(ctx, &count_run);
}

static void resume(size_t index) {
    while (!tokens[index]) {
        usleep(50);
    }
    REQUIRE_OK(gears_resume(tokens[index], NULL));
}

/* The runtime is quiescent between two steps. */
static void *help_steadily(void *keeps_promises) {
    for (size_t index = 0; index < STREAM; index++) {
        usleep(index % 500 == 499 ? 40000 : 100);
        if (keeps_promises) {
            keep_number(index, 0);
        } else {
            resume(index);
        }
    }
    return NULL;
}

TEST_EACH(backpressure_applies_while_another_thread_drains_its_backlog, 2) {
    start_with_window();
    gears_gear *number = make_number(0);
    pthread_t helper = {0};
    for (size_t index = 0; index < STREAM; index++) {
        if (index == WINDOW / 2) {
            REQUIRE(pthread_create(&helper, NULL, help_steadily, _i ? scope : NULL) == 0);
            test_await(&runs, 3);
        }
        SUBMIT(.code = _i ? &count_run : &wait_for_token, .arguments = &index,
               .accesses = &(gears_access){_i ? NULL : number, index,
                                           _i ? GEARS_PROMISE | GEARS_READ : GEARS_UPDATE},
               .access_count = 1);
        REQUIRE((int)index - runs <= 2 * WINDOW);
    }
    REQUIRE(pthread_join(helper, NULL) == 0);
    finish_runtime();
}

/* The submitter has given way before the helper starts. */
TEST(a_backlog_that_drains_after_all_comes_back_to_max_pending) {
    start_with_window();
    gears_gear *number = make_number(0);
    pthread_t helper = {0};
    for (size_t index = 0; index < STREAM; index++) {
        if (index == 2L * WINDOW) {
            REQUIRE(pthread_create(&helper, NULL, help_steadily, NULL) == 0);
            test_await(&runs, 3);
        }
        SUBMIT(.code = &wait_for_token, .arguments = &index, GEARS_USES(gears_update(number)));
    }
    ck_assert_int_le(STREAM - runs, 2L * WINDOW);
    REQUIRE(pthread_join(helper, NULL) == 0);
    finish_runtime();
}

static void *resume_first(void *unused) {
    test_sleep_ms(5);
    resume(0);
    return unused;
}

/* Another thread may have resumed one before, and an unrelated task may keep the runtime busy. */
TEST_EACH(a_submitter_that_resumes_the_tokens_itself_is_not_hung, 4) {
    start_with_window();
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    gate = _i % 2;
    REQUIRE_OK(gears_submit(other, &(gears_task){.code = &wait_at_gate, .flags = GEARS_BLOCKING}));
    size_t first = (size_t)_i / 2;
    for (size_t index = 0; index < STREAM; index++) {
        SUBMIT(.code = &wait_for_token, .arguments = &index);
        pthread_t helper;
        REQUIRE(index >= first || (pthread_create(&helper, NULL, resume_first, NULL) == 0 &&
                                   pthread_join(helper, NULL) == 0));
    }
    for (size_t index = first; index < STREAM; index++) {
        resume(index);
    }
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, STREAM);
}

/* They lie behind the last of many stuck tasks of another scope. */
TEST(a_submitter_gives_way_to_tasks_that_need_it_through_another_scope) {
    start_with_window();
    gears_gear *number = make_number(0);
    gears_scope *other = NULL;
    REQUIRE_OK(gears_scope_open(runtime, &other));
    REQUIRE_OK(gears_submit(other, &(gears_task){.code = &wait_at_gate}));
    for (int index = 0; index <= 30000; index++) {
        gears_access accesses[] = {gears_needs(1), gears_update(number)};
        REQUIRE_OK(gears_submit(other, &(gears_task){.code = &count_run,
                                                     .accesses = accesses,
                                                     .access_count = index < 30000 ? 1 : 2}));
    }
    for (int index = 0; index < 4 * WINDOW; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(number)));
    }
    keep_number(1, 0);
    gate = 1;
    finish_runtime();
}

GEARS_CODE(dawdle_briefly, gears_no_frame, frame) {
    usleep(500);
    return gears_goto(ctx, &count_run);
}

/* The submitter would else be stopped each time until the workers had nothing left. */
TEST(stuck_tasks_stay_excused_while_others_drain) {
    start_with_window();
    gears_gear *number = make_number(0);
    for (int index = 0; index < WINDOW; index++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)));
    }
    for (int submitted = 1; submitted <= 6 * WINDOW; submitted++) {
        SUBMIT(.code = &dawdle_briefly, GEARS_USES(gears_update(number)));
        REQUIRE(submitted < 2 * WINDOW || runs < submitted);
    }
    stop_runtime();
}
