/* A task's on_outcome, and a graph's cleanups. */
#include "support/tasks.h"

#include <semaphore.h>
#include <stdio.h>

typedef struct {
    atomic_int calls;
    int status;
    char message[128];
} told;

static void note_outcome(const gears_outcome *outcome, void *user) {
    told *note = user;
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_IN_SEGMENT, NULL);
    note->status = outcome->status;
    snprintf(note->message, sizeof note->message, "%s", outcome->message);
    note->calls++;
}

#define TELLING(note) .on_outcome = note_outcome, .user = (note)

static void require_told(const told *note, int status, const char *words) {
    REQUIRE(note->calls == 1 && note->status == status && strstr(note->message, words));
}

TEST(it_comes_once_for_a_task_that_is_done_failed_skipped_cancelled_or_torn_down) {
    told notes[6] = {0};
    start_runtime(2);
    gears_gear *gear = make_number(0);
    SUBMIT(.code = &count_run, TELLING(&notes[0]));
    SUBMIT(FAILING(1), GEARS_USES(gears_write(gear)), TELLING(&notes[1]));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(gear)), TELLING(&notes[2]));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    require_told(&notes[0], GEARS_OK, "");
    require_told(&notes[1], GEARS_ERROR_FAILED, "error 1");
    require_told(&notes[2], GEARS_ERROR_SKIPPED, "error 1");
    SUBMIT(.code = &count_run, GEARS_USES(gears_needs(1)), TELLING(&notes[3]));
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    require_told(&notes[3], GEARS_ERROR_CANCELLED, "cancelled");
    REQUIRE(gears_submit(scope, &(gears_task){TELLING(&notes[4])}) == GEARS_ERROR_INVALID);
    SUBMIT(NAP(HOUR_MS), TELLING(&notes[5]));
    stop_runtime();
    ck_assert_int_eq(notes[4].calls, 0);
    require_told(&notes[5], GEARS_ERROR_CANCELLED, "cancelled");
}

static atomic_int cleanups;

static void post(const gears_outcome *outcome, void *semaphore) {
    REQUIRE_OK(outcome->status);
    sem_post(semaphore);
}

GEARS_CODE(write_through_child, int64_t, value) {
    REQUIRE_OK(gears_defer(ctx, count_cleanup, &cleanups));
    SUBMIT_CHILD(.code = &set_number, .arguments = value,
                 GEARS_USES(gears_write(gears_slot_gear(ctx, 0))));
    return gears_exit(ctx);
}

TEST(by_then_the_children_and_cleanups_have_ended_and_the_gears_can_be_acquired_at_once) {
    sem_t done;
    sem_init(&done, 0, 0);
    start_runtime(2);
    gears_gear *gear = make_number(0);
    for (int64_t round = 1; round <= 2000; round++) {
        SUBMIT(.code = &write_through_child, .arguments = &round, GEARS_USES(gears_write(gear)),
               .on_outcome = post, .user = &done);
        sem_wait(&done);
        REQUIRE_OK(gears_acquire(scope, gears_read(gear), 0, NULL));
        REQUIRE(*(int64_t *)gears_data_of(gear)->array.pointer == round && cleanups == round);
        REQUIRE_OK(gears_release(scope, gear));
    }
    finish_runtime();
}

GEARS_CODE(fail_in_sub_chain, gears_no_frame, frame) {
    return gears_call(ctx, &fail_with, &(int){2}, &count_run);
}

/* Each byte of the frame is its size, and the task overwrites them all. */
GEARS_CODE(overwrite_frame, unsigned char, bytes) {
    size_t size = bytes[0];
    REQUIRE(bytes[size - 1] == size);
    memset(bytes, 0xff, size);
    return gears_exit(ctx);
}

GEARS_CODE(count_piece, gears_range, range) {
    runs++;
    return gears_exit(ctx);
}

TEST(it_survives_any_frame_a_sub_chain_and_a_blocking_thread_and_a_loop_has_only_one) {
    static told notes[200];
    unsigned char bytes[200];
    start_runtime(2);
    for (size_t size = 1; size < 198; size++) {
        memset(bytes, (int)size, size);
        SUBMIT(.code = &overwrite_frame, .arguments = bytes, .argument_size = size,
               .precedence = size % 3, TELLING(&notes[size]),
               .flags = size % 5 ? 0 : GEARS_BLOCKING);
    }
    SUBMIT(.code = &count_piece, .arguments = &(gears_range){0, 64, 1}, .flags = GEARS_LOOP,
           TELLING(&notes[0]));
    SUBMIT(.code = &fail_in_sub_chain, TELLING(&notes[199]));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 2");
    for (size_t index = 0; index < 198; index++) {
        require_told(&notes[index], GEARS_OK, "");
    }
    require_told(&notes[199], GEARS_ERROR_FAILED, "error 2");
    ck_assert_int_eq(runs, 64);
    finish_runtime();
}

static void submit_next(const gears_outcome *outcome, void *user) {
    if (outcome->status == GEARS_OK && runs < 1000) {
        SUBMIT(.code = &count_run, .on_outcome = submit_next, .user = user);
    }
}

TEST(a_wait_includes_what_a_callback_submits) {
    start_runtime(2);
    SUBMIT(.code = &count_run, .on_outcome = submit_next);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_eq(runs, 1000);
    finish_runtime();
}

/* ---- Graphs. */

TEST(a_graphs_cleanup_waits_for_its_destruction_and_its_last_replay) {
    start_runtime(2);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &wait_at_gate);
    REQUIRE_OK(gears_record_defer(recorder, count_cleanup, &cleanups));
    gears_graph *graph = end_recording(recorder);
    REQUIRE_OK(gears_replay(scope, graph));
    gears_graph_destroy(graph);
    test_await(&at_gate, 1);
    ck_assert_int_eq(cleanups, 0);
    gate = 1;
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_eq(cleanups, 1);
    finish_runtime();
}

static void destroy_gear(void *gear) {
    ck_assert_int_eq(cleanups, 1);
    REQUIRE_OK(gears_destroy(scope, gear));
    cleanups++;
}

TEST(teardown_runs_the_cleanups_latest_first_while_the_gears_are_there) {
    start_runtime(1);
    gears_scope *recorder = begin_recording();
    REQUIRE_OK(gears_record_defer(recorder, destroy_gear, make_number(0)));
    REQUIRE_OK(gears_record_defer(recorder, count_cleanup, &cleanups));
    end_recording(recorder);
    finish_runtime();
    ck_assert_int_eq(cleanups, 2);
}

TEST(a_recorder_refuses_on_outcome_and_a_refusal_runs_the_cleanup) {
    told note = {0};
    start_runtime(1);
    gears_scope *recorder = begin_recording();
    REQUIRE_OK(gears_record_defer(recorder, count_cleanup, &cleanups));
    REQUIRE_ERROR(gears_submit(recorder, &(gears_task){.code = &count_run, TELLING(&note)}),
                  GEARS_ERROR_INVALID, "gears_record_defer");
    REQUIRE_ERROR(gears_record_end(recorder, &(gears_graph *){NULL}), GEARS_ERROR_INVALID, NULL);
    REQUIRE_ERROR(gears_record_defer(scope, count_cleanup, &cleanups), GEARS_ERROR_INVALID,
                  "recording");
    REQUIRE(cleanups == 2 && note.calls == 0);
    finish_runtime();
}
