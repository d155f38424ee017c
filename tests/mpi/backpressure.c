/* How far the ranks run ahead of their tasks. */
#include "ranks.h"

#include "support/watch.h"

enum {
    EPOCH_CALLS = RANKS * 1024
};

/* There are more messages than the least MPI_TAG_UB that MPI allows, and many epochs. Rank 2 has
 * nothing to do but to keep pace. */
TEST(a_long_run_keeps_its_order_in_bounded_memory) {
    const int64_t rounds = SANITIZED ? 6000 : 40000;
    open_ranks();
    gears_gear *source = make_on(0, 1);
    gears_gear *sum = make_on(1, 1);
    long most_blocks = 0;
    for (int64_t round = 1; round <= rounds; round++) {
        SUBMIT(.code = &set_number, .arguments = &round, GEARS_USES(gears_write(source)));
        SUBMIT(ADD(sum, source));
        most_blocks = watch_live_blocks() > most_blocks ? watch_live_blocks() : most_blocks;
    }
    REQUIRE(read_number(sum, 0) == rounds * (rounds + 1) / 2);
    REQUIRE(most_blocks < 20000);
    REQUIRE_OK(close_ranks());
}

/* Rank 0 never waits for rank 1, whose part is the slower. */
TEST(replays_do_not_run_far_ahead_either) {
    const int64_t replays = SANITIZED ? 100 : 600;
    open_ranks();
    gears_gear *source = make_on(0, 1);
    gears_gear *sum = make_on(1, 1);
    gears_scope *recorder = begin_recording();
    for (int64_t round = 1; round <= 100; round++) {
        RECORD(recorder, .code = &set_number, .arguments = &round, GEARS_USES(gears_write(source)));
        RECORD(recorder, ADD(sum, source));
    }
    gears_graph *graph = end_recording(recorder);
    SUBMIT(.code = &take_ms, .arguments = &(int){300}, GEARS_USES(gears_update(sum)));
    long most_blocks = 0;
    for (int64_t replay = 0; replay < replays; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
        most_blocks = watch_live_blocks() > most_blocks ? watch_live_blocks() : most_blocks;
    }
    REQUIRE(read_number(sum, 0) == replays * 5050 && most_blocks < 30000);
    REQUIRE_OK(close_ranks());
}

static void open_with_little_room(void) {
    runs = 0;
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = 64});
    REQUIRE_OK(gears_mpi_open(runtime, MPI_COMM_WORLD, &scope));
}

static void submit_readers(gears_gear *place, gears_gear *source, int count) {
    for (int task = 0; task < count; task++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(place), gears_read(source)));
    }
}

GEARS_CODE(await_one, gears_no_frame, frame) {
    return gears_await(ctx, gears_needs(1), NULL, &count_run);
}

GEARS_CODE(keep_one, gears_no_frame, frame) {
    int status = gears_keep(gears_scope_of(ctx), 1, NULL, 0);
    return status == GEARS_OK ? gears_exit(ctx) : status;
}

TEST(tasks_on_two_ranks_may_wait_for_one_that_is_submitted_many_epochs_later) {
    open_with_little_room();
    gears_gear *source = make_on(0, 1);
    gears_gear *beside = make_on(0, 1);
    SUBMIT(.code = &await_one, GEARS_USES(gears_update(source)));
    submit_readers(make_on(1, 1), source, 5 * EPOCH_CALLS);
    SUBMIT(.code = &keep_one, GEARS_USES(gears_update(beside)));
    REQUIRE_OK(close_ranks());
    REQUIRE(runs == (rank == 1 ? 5 * EPOCH_CALLS : rank == 0));
}

GEARS_CODE(cancel_all, gears_no_frame, frame) {
    gears_cancel(gears_scope_of(ctx));
    return gears_exit(ctx);
}

TEST(a_task_cancels_an_endless_one_that_was_submitted_many_epochs_before) {
    open_with_little_room();
    gears_gear *elsewhere = make_on(1, 1);
    SUBMIT(.code = &endless);
    submit_readers(elsewhere, elsewhere, 4 * EPOCH_CALLS + 100);
    SUBMIT(.code = &cancel_all);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "on rank 0");
    REQUIRE_OK(close_ranks());
}

/* Rank 1 is quiescent meanwhile, just as it is behind a promise. */
TEST(a_long_task_on_one_rank_holds_back_the_others) {
    open_with_little_room();
    gears_gear *source = make_on(0, 1);
    SUBMIT(.code = &take_ms, .arguments = &(int){1500}, GEARS_USES(gears_update(source)));
    submit_readers(make_on(1, 1), source, 3 * EPOCH_CALLS);
    REQUIRE(rank == 2 || runs > 0);
    REQUIRE_OK(close_ranks());
}

GEARS_CODE(do_nothing, gears_no_frame, frame) {
    return gears_exit(ctx);
}

/* The gears are never touched, so they cost only addresses. */
TEST_EACH(only_a_few_large_gears_wait_to_be_freed_whatever_else_ends, 2) {
    open_ranks();
    gears_gear *order = make_on(1, 1);
    gears_gear *beside = make_on(1, 1);
    for (int made = 1; made <= 40; made++) {
        gears_gear *large = NULL;
        REQUIRE_OK(gears_mpi_create(scope, GEARS_VECTOR(char, NULL, 128 << 20), 1, &large));
        if (_i) {
            REQUIRE_OK(
                gears_mpi_cut(scope, large, 1, NULL, 1, NULL, (int[]){1}, &(gears_gear *){NULL}));
        }
        SUBMIT(.code = &take_ms, .arguments = &(int){5},
               GEARS_USES(gears_write(large), gears_update(order)));
        REQUIRE_OK(gears_destroy(scope, large));
        for (int task = 0; task < 50; task++) {
            SUBMIT(.code = &do_nothing, GEARS_USES(gears_read(beside)));
        }
        REQUIRE(rank != 1 || made - runs <= 4);
    }
    REQUIRE_OK(close_ranks());
}

/* Each message that is kept for later is one block, and 4 MiB are 66 of these. */
TEST(a_receiver_that_is_behind_keeps_only_a_few_long_messages) {
    open_ranks();
    gears_gear *source = make_on(0, 8000);
    gears_gear *sum = make_on(1, 8000);
    gears_scope *recorder = begin_recording();
    for (int round = 0; round < 500; round++) {
        RECORD(recorder, .code = &do_nothing, GEARS_USES(gears_update(source)));
        RECORD(recorder, ADD(sum, source));
    }
    gears_graph *graph = end_recording(recorder);
    gears_gear *other = make_on(2, 1);
    gate = 0;
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(sum)));
    SUBMIT(.code = &take_ms, .arguments = &(int){400}, GEARS_USES(gears_update(other)));
    SUBMIT(.code = &do_nothing, GEARS_USES(gears_update(make_on(1, 1)), gears_read(other)));
    long before = watch_live_blocks(); /* the receive of `other` keeps rank 1 polling */
    REQUIRE_OK(gears_replay(scope, graph));
    test_sleep_ms(300);
    REQUIRE(rank != 1 || watch_live_blocks() - before < 200);
    gate = 1;
    REQUIRE(read_number(sum, 1) == 501);
    REQUIRE_OK(close_ranks());
}
