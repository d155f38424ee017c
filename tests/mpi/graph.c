/* Recorded graphs and their loops over the ranks. */
#include "ranks.h"

static size_t length_for(int run) {
    return run % 2 ? LARGE : 2;
}

/* Each rank adds the gear of the one before it to its own. */
static void record_ring(gears_scope *recorder, gears_gear *on[RANKS], size_t length) {
    for (int owner = 0; owner < RANKS; owner++) {
        on[owner] = make_on(owner, length);
    }
    for (int owner = 0; owner < RANKS; owner++) {
        RECORD(recorder, ADD(on[owner], on[(owner + RANKS - 1) % RANKS]));
    }
}

/* Element 1 of the last gear of that ring. */
static int64_t ring_after(int rounds) {
    int64_t values[RANKS] = {1, 1, 1};
    for (int step = 0; step < rounds * RANKS; step++) {
        values[step % RANKS] += values[(step + RANKS - 1) % RANKS];
    }
    return values[RANKS - 1];
}

TEST_EACH(each_rank_replays_its_own_part_and_copies_stay_right_between_replays, 2) {
    gears_gear *on[RANKS];
    open_ranks();
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_scratch(8)));
    record_ring(recorder, on, length_for(_i));
    gears_graph *graph = end_recording(recorder);
    REQUIRE(counts().tasks == 0 && counts().sends == 0);
    for (int round = 1; round <= 10; round++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    REQUIRE(counts().tasks == (rank == 0 ? 20 : 10) && counts().sends == 10);
    REQUIRE(read_number(on[2], 1) == ring_after(10));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE_OK(gears_replay(scope, graph));
    gears_graph_destroy(graph);
    REQUIRE(read_number(on[2], 1) == ring_after(11));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(runs == (rank == 0 ? 11 : 0));
    REQUIRE_OK(close_ranks());
}

TEST(what_a_graph_only_reads_is_sent_again_only_once_it_has_changed) {
    open_ranks();
    gears_gear *constant = make_on(0, 2);
    gears_gear *sum = make_on(1, 2);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, ADD(sum, constant));
    gears_graph *graph = end_recording(recorder);
    for (uint64_t version = 1; version <= 2; version++) {
        for (int round = 0; round < 3; round++) {
            REQUIRE_OK(gears_replay(scope, graph));
        }
        REQUIRE(all_bytes_sent() == version * 16);
        SUBMIT(DIGIT(0), GEARS_USES(gears_update(constant)));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    REQUIRE(read_number(sum, 1) == 1 + 3 + 30);
    gears_graph_destroy(graph);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(rank != 1 || counts().bytes_held == 16);
    REQUIRE_OK(close_ranks());
}

TEST_EACH(a_loop_ends_on_every_rank_by_its_flag_or_its_limit, 4) {
    gears_gear *on[RANKS];
    open_ranks();
    gears_gear *counter = make_counter(1, _i < 2 ? 7 : 100);
    gears_scope *recorder = begin_recording();
    record_ring(recorder, on, length_for(_i));
    RECORD(recorder, .code = &count_down, GEARS_USES(gears_update(counter)));
    gears_graph *graph = end_recording(recorder);
    REQUIRE_OK(gears_replay_while(scope, graph, counter, _i < 2 ? UINT64_MAX : 7));
    gears_graph_destroy(graph);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(counts().tasks == (rank == 1 ? 14 : 7) && counts().sends == 7);
    REQUIRE(read_number(on[2], 1) == ring_after(7));
    REQUIRE_OK(close_ranks());
}

GEARS_CODE(fail_the_third_time, gears_no_frame, frame) {
    return ++runs == 3 ? gears_fail(ctx, "the third") : gears_exit(ctx);
}

TEST(a_failure_that_the_flag_does_not_depend_on_ends_a_loop_and_poisons_what_it_writes) {
    open_ranks();
    gears_gear *counter = make_counter(0, 100);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_down, GEARS_USES(gears_update(counter)));
    RECORD(recorder, .code = &fail_the_third_time, GEARS_USES(gears_read(make_on(2, 1))));
    REQUIRE_OK(gears_replay_while(scope, end_recording(recorder), counter, UINT64_MAX));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED,
                  "on rank 2, segment 'fail_the_third_time' failed: the third");
    REQUIRE(counts().tasks == (rank == 1 ? 0 : 3));
    require_poisoned(counter, "the third");
    REQUIRE_OK(close_ranks());
}

/* Rank 1 has no part in the graph. */
TEST_EACH(any_one_rank_can_cancel_an_endless_loop, RANKS) {
    open_ranks();
    gears_gear *flag = make_counter(0, 1);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run,
           GEARS_USES(gears_update(flag), gears_update(make_on(2, LARGE))));
    REQUIRE_OK(gears_replay_while(scope, end_recording(recorder), flag, UINT64_MAX));
    test_sleep_ms(20);
    REQUIRE_OK(rank == _i ? gears_cancel(scope) : GEARS_OK);
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_CANCELLED);
    REQUIRE_OK(close_ranks());
}

TEST_EACH(a_cancelled_rank_still_sends_what_is_good_and_none_hangs, 2) {
    open_ranks();
    gears_gear *source = make_on(1, length_for(_i));
    gears_gear *sum = make_on(0, length_for(_i));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, ADD(sum, source));
    RECORD(recorder, .code = &endless, GEARS_USES(gears_update(source)));
    REQUIRE_OK(rank == 1 ? gears_cancel(scope) : GEARS_OK);
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "on rank 1");
    REQUIRE(read_number(sum, 1) == 2);
    REQUIRE_OK(close_ranks());
}

TEST(the_failure_that_was_recorded_first_is_reported_whatever_its_rank) {
    open_ranks();
    gears_gear *on[] = {make_on(0, 1), make_on(1, 1), make_on(2, 1)};
    gears_scope *recorder = begin_recording();
    for (int task = 0; task < 5; task++) {
        RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(on[2]), gears_read(on[1])));
    }
    RECORD(recorder, FAILING(1), GEARS_USES(gears_update(on[2])));
    RECORD(recorder, FAILING(2), GEARS_USES(gears_update(on[0])));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED,
                  "on rank 2, segment 'fail_with' failed: error 1");
    REQUIRE_OK(close_ranks());
}

static gears_graph *record_use_of(gears_gear *gear) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(gear)));
    return end_recording(recorder);
}

TEST(a_replay_is_refused_if_a_gear_is_acquired_cut_or_destroyed) {
    gears_gear *parts[2];
    open_ranks();
    gears_gear *gear = make_on(1, 2);
    gears_gear *view = view_of(gear, (gears_region){0, 0, 1, 1});
    gears_graph *of_gear = record_use_of(gear);
    gears_graph *of_view = record_use_of(view);
    REQUIRE_OK(gears_replay(scope, of_gear));
    REQUIRE_OK(gears_acquire(scope, gears_read(view), GEARS_FOREVER, NULL));
    REQUIRE_ERROR(gears_replay(scope, of_gear), GEARS_ERROR_INVALID, "is acquired");
    REQUIRE_OK(gears_release(scope, view));
    REQUIRE_OK(gears_destroy(scope, view));
    REQUIRE_ERROR(gears_replay(scope, of_view), GEARS_ERROR_INVALID, "destroyed or cut");
    REQUIRE_OK(gears_replay(scope, of_gear));
    REQUIRE_OK(gears_mpi_cut(scope, gear, 1, NULL, 2, NULL, (int[]){0, 2}, parts));
    REQUIRE_ERROR(gears_replay(scope, of_gear), GEARS_ERROR_INVALID, "destroyed or cut");
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == (rank == 1 ? 2 : 0));
}

TEST(a_graph_is_of_one_scope_and_may_outlast_it) {
    open_ranks();
    gears_scope *local = gears_runtime_scope(runtime);
    gears_gear *gear = make_on(1, 2);
    gears_gear *of_runtime = NULL;
    REQUIRE_OK(gears_create(local, GEARS_VALUE(int, &(int){0}), &of_runtime));
    gears_graph *graph = record_use_of(gear);
    REQUIRE_ERROR(gears_replay(local, graph), GEARS_ERROR_INVALID, "is only for that");
    REQUIRE_ERROR(gears_replay(scope, record_use_of(of_runtime)), GEARS_ERROR_INVALID,
                  "none of its tasks has a gear of the distributed scope");
    REQUIRE_ERROR(gears_replay_while(scope, graph, gear, 1), GEARS_ERROR_INVALID, "32-bit");
    REQUIRE_ERROR(gears_replay_while(scope, graph, make_counter(0, 1), 1), GEARS_ERROR_INVALID,
                  "does not write it");

    gears_scope *mixed = begin_recording();
    RECORD(mixed, .code = &count_run, GEARS_USES(gears_read(of_runtime)));
    REQUIRE_ERROR(gears_submit(mixed, &(gears_task){&count_run, GEARS_USES(gears_read(gear))}),
                  GEARS_ERROR_INVALID, "has no others");
    gears_scope *unfinished = begin_recording();
    RECORD(unfinished, .code = &count_run, GEARS_USES(gears_reduce(gear, GEARS_SUM(int64_t))));
    REQUIRE_OK(gears_scope_close(scope));
    REQUIRE_ERROR(gears_record_end(unfinished, &graph), GEARS_ERROR_INVALID, "has been closed");
    stop_runtime();
}
