/* Where a task runs: on the worker that has its data, unless that one is busy. */
#include "support/workers.h"

enum {
    WORKERS = 4,
    TILE_LENGTH = 8192
};

static gears_gear *tiles[WORKERS];
static atomic_int arrived;

static void meet(int count) {
    arrived++;
    test_await(&arrived, count);
}

GEARS_CODE(note_worker, gears_no_frame, frame) {
    numbers_in(ctx, 0)[0] = gears_worker_index(ctx);
    runs++;
    return gears_exit(ctx);
}

GEARS_CODE(meet_and_note_worker, gears_no_frame, frame) {
    meet(WORKERS);
    return gears_goto(ctx, &note_worker);
}

/* Leaves tiles[i] last written by worker i. */
static void start_with_a_tile_on_each_worker(void) {
    start_runtime(WORKERS);
    gears_gear *made[WORKERS];
    for (size_t index = 0; index < WORKERS; index++) {
        made[index] = make_vector(TILE_LENGTH);
        SUBMIT(.code = &meet_and_note_worker, GEARS_USES(gears_update(made[index])));
    }
    for (size_t index = 0; index < WORKERS; index++) {
        tiles[read_number(made[index], 0)] = made[index];
    }
    await_sleepers(WORKERS);
    runs = 0;
    arrived = 0;
}

/* Runs a task while all workers sleep, and returns the one that ran it. */
static int64_t run_alone(gears_access written, gears_access other) {
    await_sleepers(WORKERS);
    SUBMIT(.code = &note_worker, GEARS_USES(written, other));
    return read_number(written.gear, 0);
}

TEST(a_task_goes_to_the_worker_that_last_wrote_its_data) {
    start_with_a_tile_on_each_worker();
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        uint64_t home = test_random(&seed, WORKERS);
        gears_gear *input = tiles[(home + 1) % WORKERS];
        REQUIRE(run_alone(gears_update(tiles[home]), gears_read(input)) == (int64_t)home);
    }
    finish_runtime();
}

TEST(the_largest_gear_that_it_writes_decides) {
    start_with_a_tile_on_each_worker();
    gears_gear *larger = make_vector((size_t)2 * TILE_LENGTH);
    ck_assert_int_eq(run_alone(gears_update(larger), gears_update(tiles[2])), 2);
    ck_assert_int_eq(run_alone(gears_update(tiles[1]), gears_update(larger)), 2);
    finish_runtime();
}

TEST(a_task_that_overwrites_a_part_follows_the_matching_part_of_its_input) {
    start_with_a_tile_on_each_worker();
    gears_gear *input[2];
    gears_gear *output[2];
    REQUIRE_OK(gears_split(scope, make_vector(TILE_LENGTH), 2, input));
    REQUIRE_OK(gears_split(scope, make_vector(TILE_LENGTH), 2, output));
    gears_gear *parts[WORKERS] = {input[0], input[1], output[0], output[1]};
    for (size_t index = 0; index < WORKERS; index++) {
        run_alone(gears_update(parts[index]), gears_update(tiles[index]));
    }
    ck_assert_int_eq(run_alone(gears_update(output[1]), gears_read(input[1])), 3);
    ck_assert_int_eq(run_alone(gears_write(output[1]), gears_read(input[0])), 3);
    ck_assert_int_eq(run_alone(gears_write(output[1]), gears_read(input[1])), 1);
    finish_runtime();
}

TEST(a_home_lapses_when_its_worker_has_written_more_than_a_cache_holds) {
    start_with_a_tile_on_each_worker();
    gears_gear *huge = make_vector(1 << 20);
    ck_assert_int_eq(run_alone(gears_update(tiles[1]), gears_update(huge)), 1);
    ck_assert_int_eq(run_alone(gears_update(huge), gears_read(tiles[0])), 1);
    int64_t last_sent_ns = runtime->workers[1].inbox.filled_ns;
    run_alone(gears_update(tiles[1]), gears_read(tiles[0]));
    ck_assert_int_eq(runtime->workers[1].inbox.filled_ns, last_sent_ns);
    finish_runtime();
}

GEARS_CODE(wait_until_alone, gears_no_frame, frame) {
    test_await(&gate, 1);
    await_sleepers(WORKERS - 1);
    return gears_goto(ctx, &note_worker);
}

GEARS_CODE(wait_for_second_run, gears_no_frame, frame) {
    test_await(&runs, 2);
    return gears_exit(ctx);
}

/* The first task's worker has a successor of its own, which keeps it from stealing the other. */
static void submit_successors(gears_scope *to, gears_gear *own, gears_gear *other) {
    RECORD(to, .code = &wait_until_alone, GEARS_USES(gears_update(own), gears_read(other)));
    RECORD(to, .code = &wait_for_second_run, GEARS_USES(gears_update(own)));
    RECORD(to, .code = &note_worker, GEARS_USES(gears_update(other)));
}

TEST_EACH(so_does_a_successor, WORKERS - 1) {
    start_with_a_tile_on_each_worker();
    submit_successors(scope, tiles[0], tiles[_i + 1]);
    gate = 1;
    REQUIRE(read_number(tiles[_i + 1], 0) == _i + 1);
    finish_runtime();
}

/* The first node runs on any worker. If that is the tile's home, the tile has to be stolen. */
TEST_EACH(so_does_a_recorded_task, WORKERS) {
    start_with_a_tile_on_each_worker();
    gears_gear *first = make_number(0);
    gears_scope *recorder = begin_recording();
    submit_successors(recorder, first, tiles[_i]);
    gears_graph *graph = end_recording(recorder);
    gate = 1;
    REQUIRE_OK(gears_replay(scope, graph));
    bool was_home_taken = read_number(first, 0) == _i;
    REQUIRE(was_home_taken || read_number(tiles[_i], 0) == _i);
    gears_graph_destroy(graph);
    finish_runtime();
}

TEST(a_busy_workers_task_is_stolen_and_stays_with_the_thief) {
    start_with_a_tile_on_each_worker();
    gears_gear *second = make_vector(TILE_LENGTH);
    ck_assert_int_eq(run_alone(gears_update(second), gears_update(tiles[0])), 0);
    await_sleepers(WORKERS);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(tiles[0])));
    test_await(&at_gate, 1);
    SUBMIT(.code = &note_worker, GEARS_USES(gears_update(second)));
    int64_t thief = read_number(second, 0);
    ck_assert_int_ne(thief, 0);
    gate = 1;
    ck_assert_int_eq(run_alone(gears_update(second), gears_read(tiles[1])), thief);
    finish_runtime();
}

/* ---- Loops. */

GEARS_CODE(require_own_piece, gears_range, range) {
    REQUIRE(range->begin == (size_t)gears_worker_index(ctx));
    meet(WORKERS * (gate + 1));
    return gears_exit(ctx);
}

TEST_EACH(each_worker_gets_the_same_part_of_every_loop, 2) {
    start_runtime(WORKERS);
    for (gate = 0; gate < 5; gate++) {
        await_sleepers(WORKERS);
        SUBMIT(.code = &require_own_piece, .arguments = &(gears_range){0, WORKERS, (size_t)_i},
               .flags = GEARS_LOOP);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    stop_runtime();
}

enum {
    SHARE = 16
};

static atomic_uint sent_to_first;

/* The second worker stays in its first piece, so the first steals all its others. */
GEARS_CODE(hold_second_worker, gears_range, range) {
    if (range->begin == SHARE) {
        sent_to_first = runtime->workers[0].inbox.length;
        arrived = 1;
        test_await(&runs, 2 * SHARE - 1);
        test_sleep_ms(1);
    }
    test_await(&arrived, 1);
    return gears_goto(ctx, &count_run);
}

TEST(the_pieces_of_a_long_loop_stay_with_a_thief_that_stole_them_twice) {
    start_runtime(2);
    for (unsigned round = 0; round < 3; round++) {
        await_sleepers(2);
        arrived = 0;
        runs = 0;
        SUBMIT(.code = &hold_second_worker, .arguments = &(gears_range){.end = (size_t)2 * SHARE},
               .flags = GEARS_LOOP);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        ck_assert_uint_eq(sent_to_first, round < 2 ? 0 : SHARE - 1);
    }
    stop_runtime();
}

/* ---- Victims. */

static atomic_int first_victim = -1;

GEARS_CODE(note_victim, int, victim) {
    atomic_compare_exchange_strong(&first_victim, &(int){-1}, *victim);
    return gears_goto(ctx, &count_run);
}

/* Worker 0 is the thief. The others each have a child to steal, and all but one seem far away. */
GEARS_CODE(offer_child, int, near) {
    int own = gears_worker_index(ctx);
    meet(WORKERS);
    if (own > 0) {
        gears_spawn(ctx, &note_victim, &own);
        runtime->workers[own].place = own == *near ? runtime->workers[0].place : UINT32_MAX;
    }
    meet(2 * WORKERS);
    test_await(&runs, own > 0);
    return gears_exit(ctx);
}

TEST_EACH(a_thief_takes_from_the_nearest_worker, WORKERS - 1) {
    start_runtime(WORKERS);
    for (int index = 0; index < WORKERS; index++) {
        SUBMIT(.code = &offer_child, .arguments = &(int){_i + 1});
    }
    finish_runtime();
    ck_assert_int_eq(first_victim, _i + 1);
}

TEST(a_shared_cache_is_nearer_than_a_shared_node) {
    REQUIRE(distance_between(0x10002, 0x10002) < distance_between(0x10002, 0x10003));
    REQUIRE(distance_between(0x10002, 0x10003) < distance_between(0x10002, 0x20002));
}
