#include "ranks.h"

#include "support/watch.h"

static size_t length_for(int run) {
    return run % 2 ? LARGE : 1;
}

TEST_EACH(a_failure_travels_in_place_of_the_data_and_every_wait_returns_it, 2) {
    open_ranks();
    gears_gear *on[RANKS];
    for (int owner = 0; owner < RANKS; owner++) {
        on[owner] = make_on(owner, length_for(_i));
    }
    SUBMIT(FAILING(7), GEARS_USES(gears_update(on[1])));
    SUBMIT(ADD(on[2], on[1]));
    SUBMIT(ADD(on[0], on[2]));
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_FAILED);
    REQUIRE(strcmp(gears_last_error(), "on rank 1, segment 'fail_with' failed: error 7") == 0);
    REQUIRE_ERROR(gears_acquire(scope, gears_read(on[0]), GEARS_FOREVER, NULL), GEARS_ERROR_SKIPPED,
                  "an input is poisoned: segment 'fail_with' failed: error 7");
    REQUIRE_ERROR(gears_acquire(scope, gears_update(on[2]), GEARS_FOREVER, NULL),
                  GEARS_ERROR_SKIPPED, "on rank 2");

    SUBMIT(.code = &set_number, .arguments = &(int64_t){5}, GEARS_USES(gears_write(on[1])));
    REQUIRE(read_number(on[1], 0) == 5);
    REQUIRE_OK(close_ranks());
}

GEARS_CODE(fail_at_length, gears_no_frame, frame) {
    return gears_fail(ctx, "%0900d", 1);
}

TEST_EACH(a_long_message_is_cut_to_fit_in_its_letter, 2) {
    open_ranks();
    gears_gear *source = make_on(1, length_for(_i));
    SUBMIT(.code = &fail_at_length, GEARS_USES(gears_update(source)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "failed: 000");
    REQUIRE_ERROR(gears_acquire(scope, gears_read(source), GEARS_FOREVER, NULL),
                  GEARS_ERROR_SKIPPED, "failed: 000");
    REQUIRE(gears_last_error()[strlen(gears_last_error()) - 1] == '0');
    REQUIRE_OK(close_ranks());
}

TEST(the_earliest_failure_is_reported_whatever_its_rank_and_however_long_ago) {
    open_ranks();
    gears_gear *on[] = {make_on(0, 1), make_on(1, 1), make_on(2, 1)};
    for (int task = 0; task < 12000; task++) {
        bool fails = task == 4001 || task == 4002 || task == 11000;
        SUBMIT(.code = fails ? &fail_with : &count_run, .arguments = &task,
               .argument_size = sizeof task, GEARS_USES(gears_write(on[task % RANKS])));
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED,
                  "on rank 2, segment 'fail_with' failed: error 4001");
    REQUIRE_OK(close_ranks());
}

TEST_EACH(one_rank_can_cancel_and_none_hangs, 2) {
    open_ranks();
    gears_gear *source = make_on(1, length_for(_i));
    gears_gear *sum = make_on(0, length_for(_i));
    SUBMIT(.code = &endless, GEARS_USES(gears_update(source)));
    SUBMIT(ADD(sum, source));
    if (rank == 1) {
        REQUIRE_OK(gears_cancel(scope));
    }
    for (int task = 0; task < 10000; task++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(source)));
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "on rank 1");
    SUBMIT(.code = &count_run, GEARS_USES(gears_write(source)));
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == (rank == 1));
}

static int first_error(int status, int later) {
    return status == GEARS_OK ? later : status;
}

static int use_scope(size_t length) {
    static int64_t values[LARGE];
    gears_gear *on[2] = {NULL, NULL};
    for (int owner = 0; owner < 2; owner++) {
        TRY(gears_mpi_create(scope, GEARS_VECTOR(int64_t, values, length), owner, &on[owner]));
    }
    TRY(gears_submit(scope, &(gears_task){ADD(on[0], on[1])}));
    TRY(gears_submit(scope, &(gears_task){ADD(on[1], on[0])}));
    return gears_acquire(scope, gears_read(on[1]), GEARS_FOREVER, NULL);
}

static int record_sweep(gears_gear *view, gears_gear *total, gears_gear *flag,
                        gears_graph **graph) {
    gears_scope *recorder = NULL;
    TRY(gears_record_begin(runtime, &recorder));
    gears_submit(recorder,
                 &(gears_task){&add_up, GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t)),
                                                   gears_read(view))});
    gears_submit(recorder,
                 &(gears_task){&count_down, GEARS_USES(gears_update(flag), gears_write(view),
                                                       gears_read(total))});
    return gears_record_end(recorder, graph);
}

static int use_cut_array(void) {
    static int64_t values[400];
    gears_gear *whole = NULL;
    gears_gear *view = NULL;
    gears_gear *total = NULL;
    gears_gear *flag = NULL;
    gears_gear *parts[2];
    gears_graph *graph = NULL;
    TRY(gears_mpi_borrow(scope, GEARS_VECTOR(int64_t, values, 400), 0, NULL, NULL, &whole));
    TRY(gears_mpi_create(scope, GEARS_VECTOR(int64_t, values, 1), 2, &total));
    TRY(gears_mpi_create(scope, GEARS_VALUE(int32_t, &(int32_t){3}), 1, &flag));
    TRY(gears_view(scope, whole, &(gears_region){0, 100, 1, 200}, &view));
    TRY(gears_mpi_cut(scope, whole, 1, NULL, 2, NULL, (int[]){1, 2}, parts));
    TRY(gears_submit(scope,
                     &(gears_task){&add_up, GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t)),
                                                       gears_read(view))}));
    TRY(record_sweep(view, total, flag, &graph));
    TRY(gears_replay(scope, graph));
    TRY(gears_replay_while(scope, graph, flag, 5));
    return gears_mpi_cut(scope, whole, 1, NULL, 2, NULL, (int[]){0, 1}, parts);
}

/* A recorder that one rank alone cannot open makes the ranks differ. */
static bool may_follow_from_no_memory(int status, int run) {
    return status == GEARS_ERROR_MEMORY || (run == 2 && status == GEARS_ERROR_INVALID);
}

TEST_EACH(each_allocation_of_one_rank_may_fail_and_none_hangs_or_leaks, 3) {
    int has_failed = 1;
    for (long successes = 0; has_failed; successes++) {
        start_runtime(1);
        if (rank == 1) {
            watch_fail_allocations(successes, 1);
        }
        int status = gears_mpi_open(runtime, MPI_COMM_WORLD, &scope);
        if (status == GEARS_OK) {
            status = _i < 2 ? use_scope(length_for(_i)) : use_cut_array();
            status = first_error(status, gears_scope_close(scope));
        }
        has_failed = watch_stop_failing();
        stop_runtime();
        MPI_Bcast(&has_failed, 1, MPI_INT, 1, MPI_COMM_WORLD);
        REQUIRE(status == GEARS_OK || (has_failed && may_follow_from_no_memory(status, _i)));
        REQUIRE(watch_live_blocks() == 0);
    }
}
