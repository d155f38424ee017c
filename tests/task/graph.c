/* Recording and replaying on the CPU. task/random compares random graphs with a serial run. */
#include "support/tasks.h"

#include <pthread.h>

static gears_graph *graph;

static gears_graph *record_digits(gears_gear *gear) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_update(gear)));
    RECORD(recorder, DIGIT(2), GEARS_USES(gears_update(gear)));
    return end_recording(recorder);
}

TEST(recording_runs_nothing_and_each_replay_takes_its_place_among_other_tasks) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    graph = record_digits(number);
    ck_assert_int_eq(read_number(number, 0), 0);
    SUBMIT(DIGIT(7), GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_replay(scope, graph));
    SUBMIT(DIGIT(8), GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_replay(scope, graph));
    ck_assert_int_eq(read_number(number, 0), 71212812);
    finish_runtime();
}

typedef struct {
    int64_t given;
    int64_t locals[40];
} wide_frame;

GEARS_CODE(spoil_frame, wide_frame, f) {
    runs += (int)(f->given + f->locals[39]);
    f->given = f->locals[39] = 1000;
    return gears_exit(ctx);
}

TEST(each_replay_starts_from_the_arguments_as_they_were_recorded) {
    start_runtime(1);
    gears_scope *recorder = begin_recording();
    for (int64_t given = 1; given <= 2; given++) {
        RECORD(recorder, .code = &spoil_frame, .arguments = &given, .argument_size = sizeof given);
    }
    graph = end_recording(recorder);
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_replay(scope, graph));
    finish_runtime();
    ck_assert_int_eq(runs, 6);
}

TEST(tasks_that_do_not_conflict_run_side_by_side) {
    start_runtime(3);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_update(number)));
    RECORD(recorder, .code = &wait_at_gate, GEARS_USES(gears_read(number)));
    RECORD(recorder, .code = &wait_at_gate, GEARS_USES(gears_read(number)));
    RECORD(recorder, .code = &wait_at_gate);
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_write(number)));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    test_await(&at_gate, 3);
    ck_assert_int_eq(runs, 0);
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(an_empty_graph_does_nothing) {
    start_runtime(1);
    REQUIRE_OK(gears_replay(scope, end_recording(begin_recording())));
    finish_runtime();
}

GEARS_CODE(replay_three_times, int, done) {
    if ((*done)++ == 3) {
        return gears_exit(ctx);
    }
    SUBMIT_CHILD(DIGIT(9), GEARS_USES(gears_update(gears_slot_gear(ctx, 0))));
    gears_replay(gears_scope_of(ctx), graph);
    return gears_join(ctx, &replay_three_times);
}

TEST(a_task_replays_a_graph_as_its_children) {
    start_runtime(2);
    gears_gear *vector = make_vector(2);
    gears_gear *halves[2];
    REQUIRE_OK(gears_split(scope, vector, 2, halves));
    graph = record_digits(halves[1]);
    SUBMIT(.code = &replay_three_times, GEARS_USES(gears_update(vector)));
    ck_assert_int_eq(read_number(vector, 0), 999);
    ck_assert_int_eq(read_number(vector, 1), 1912912912);
    finish_runtime();
}

GEARS_CODE(add_one, gears_no_frame, frame) {
    ++*numbers_in(ctx, 0);
    return gears_exit(ctx);
}

static void *replay_often(void *unused) {
    for (int replay = 0; replay < 500; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    return unused;
}

/* With nothing written, the runs overlap. */
TEST_EACH(threads_replay_one_graph_at_once, 2) {
    start_runtime(4);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    for (int task = 0; task < 9; task++) {
        bool writes = _i && task % 3 == 2;
        RECORD(recorder, .code = writes ? &add_one : &count_run,
               GEARS_USES(gears_use(number, writes ? GEARS_UPDATE : GEARS_READ)));
    }
    graph = end_recording(recorder);
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, replay_often, NULL) == 0);
    replay_often(NULL);
    pthread_join(other, NULL);
    ck_assert_int_eq(read_number(number, 0), _i ? 3000 : 0);
    finish_runtime();
    ck_assert_int_eq(runs, _i ? 6000 : 9000);
}

TEST(a_graph_and_its_gears_may_be_destroyed_while_it_is_pending) {
    start_runtime(2);
    int64_t value = 0;
    gears_gear *number = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(int64_t, &value, 1), NULL, NULL, &number));
    graph = record_digits(number);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_replay(scope, graph));
    gears_graph_destroy(graph);
    gears_graph_destroy(NULL);
    REQUIRE_OK(gears_destroy(scope, number));
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(value, 12);
}

GEARS_CODE(count_range, gears_range, range) {
    runs += (int)(range->end - range->begin);
    return gears_exit(ctx);
}

TEST(loops_and_blocking_tasks_are_recorded_too) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &wait_at_gate, .flags = GEARS_BLOCKING,
           GEARS_USES(gears_read(number)));
    RECORD(recorder, .code = &count_range, .arguments = &(gears_range){0, 100, 7},
           .flags = GEARS_LOOP, GEARS_USES(gears_read(number)));
    RECORD(recorder, DIGIT(5), .priority = GEARS_LOW, GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    test_await(&runs, 100);
    gate = 1;
    ck_assert_int_eq(read_number(number, 0), 5);
    finish_runtime();
}

GEARS_CODE(add_last_of_frame, int64_t, frame) {
    runs += (int)frame[frame[0]];
    return gears_exit(ctx);
}

TEST(tasks_with_the_same_segment_and_gears_keep_their_own_options) {
    start_runtime(1);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &add_last_of_frame, .arguments = &(int64_t){0});
    RECORD(recorder, .code = &add_last_of_frame, .arguments = (int64_t[]){1, 1000},
           .argument_size = 16);
    RECORD(recorder, .code = &count_range, .arguments = &(gears_range){0, 0, 1});
    RECORD(recorder, .code = &count_range, .arguments = &(gears_range){5, 3, 1},
           .flags = GEARS_LOOP);
    RECORD(recorder, .code = &wait_at_gate);
    RECORD(recorder, .code = &wait_at_gate, .flags = GEARS_BLOCKING);
    RECORD(recorder, .code = &wait_at_gate, .flags = GEARS_BLOCKING);
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    test_await(&at_gate, 3);
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, 1000);
}
