/* Cutting an array at any boundaries, where its parts lie, and joining them again. */
#include "support/tasks.h"
#include "support/watch.h"

#define STARTS(...) ((const size_t[]){__VA_ARGS__})

static bool lies_at(const gears_gear *gear, gears_region expected) {
    gears_region region = gears_region_of(gear);
    return memcmp(&region, &expected, sizeof region) == 0;
}

static gears_gear *borrow_matrix(void *values, size_t rows, size_t columns) {
    gears_data *data = gears_named("grid", GEARS_MATRIX(int64_t, values, rows, columns));
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_borrow(scope, data, NULL, NULL, &gear));
    return gear;
}

/* ---- Cuts. */

TEST(a_thousand_rows_are_cut_into_bands_of_256) {
    start_runtime(2);
    static int64_t values[1000][3];
    gears_gear *whole = borrow_matrix(values, 1000, 3);
    gears_gear *bands[4];
    REQUIRE_OK(gears_cut(scope, whole, 4, STARTS(0, 256, 512, 768), 1, NULL, bands));
    for (size_t band = 0; band < 4; band++) {
        REQUIRE(lies_at(bands[band], (gears_region){256 * band, 0, band < 3 ? 256 : 232, 3}));
        SUBMIT(DIGIT((int64_t)band + 1), GEARS_USES(gears_update(bands[band])));
    }
    finish_runtime();
    for (int row = 0; row < 1000; row++) {
        REQUIRE(values[row][0] == row / 256 + 1 && values[row][2] == row / 256 + 1);
    }
}

TEST(uneven_tiles_are_in_row_major_order_and_keep_the_stride) {
    start_runtime(2);
    int64_t values[3][4] = {{0}};
    gears_gear *whole = borrow_matrix(values, 3, 4);
    gears_gear *tiles[4];
    REQUIRE_OK(gears_cut(scope, whole, 2, STARTS(0, 1), 2, STARTS(0, 3), tiles));
    gears_array array = gears_data_of(tiles[2])->array;
    REQUIRE(array.pointer == &values[1][0] && array.stride == 4);
    REQUIRE(array.rows == 2 && array.columns == 3);
    for (int tile = 0; tile < 4; tile++) {
        SUBMIT(DIGIT(tile + 1), GEARS_USES(gears_update(tiles[tile])));
    }
    finish_runtime();
    int64_t expected[3][4] = {{1, 1, 1, 2}, {3, 3, 3, 4}, {3, 3, 3, 4}};
    REQUIRE(memcmp(values, expected, sizeof values) == 0);
}

TEST(a_repeated_boundary_makes_an_empty_part_that_tasks_may_use) {
    start_runtime(2);
    int64_t values[3] = {0};
    gears_gear *whole = borrow_matrix(values, 1, 3);
    gears_gear *parts[5];
    const size_t starts[5] = {0, 0, 2, 2, 3};
    const size_t lengths[5] = {0, 2, 0, 1, 0};
    REQUIRE_OK(gears_cut(scope, whole, 1, NULL, 5, starts, parts));
    for (size_t part = 0; part < 5; part++) {
        REQUIRE(lies_at(parts[part], (gears_region){0, starts[part], 1, lengths[part]}));
        SUBMIT(DIGIT((int64_t)part), GEARS_USES(gears_update(parts[part])));
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(parts[part])));
    }
    SUBMIT(DIGIT(9), GEARS_USES(gears_update(whole)));
    finish_runtime();
    REQUIRE(runs == 5 && values[0] == 19 && values[1] == 19 && values[2] == 39);
}

TEST(a_part_is_cut_from_its_own_origin_and_lies_in_the_whole_array) {
    start_runtime(1);
    int64_t values[8][10] = {{0}};
    gears_gear *whole = borrow_matrix(values, 8, 10);
    gears_gear *outer[4];
    gears_gear *inner[4];
    gears_gear *rows[2];
    REQUIRE_OK(gears_cut(scope, whole, 2, STARTS(0, 3), 2, STARTS(0, 4), outer));
    REQUIRE_OK(gears_cut(scope, outer[3], 2, STARTS(0, 2), 2, NULL, inner));
    REQUIRE_OK(gears_split(scope, inner[3], 2, rows));
    REQUIRE(lies_at(whole, (gears_region){0, 0, 8, 10}));
    REQUIRE(lies_at(outer[3], (gears_region){3, 4, 5, 6}));
    REQUIRE(lies_at(inner[3], (gears_region){5, 7, 3, 3}));
    REQUIRE(lies_at(rows[1], (gears_region){7, 7, 1, 3}));
    REQUIRE(gears_data_of(rows[1])->array.pointer == &values[7][7]);
    REQUIRE(lies_at(NULL, (gears_region){0}));
    finish_runtime();
}

TEST(cuts_out_of_order_or_out_of_bounds_are_refused_with_the_cause) {
    start_runtime(1);
    int64_t values[4][6] = {{0}};
    gears_gear *whole = borrow_matrix(values, 4, 6);
    gears_gear *parts[3] = {NULL};
    REQUIRE_ERROR(gears_cut(scope, whole, 3, STARTS(0, 3, 2), 1, NULL, parts), GEARS_ERROR_INVALID,
                  "out of order: band 2 of rows starts at 2, after one at 3");
    REQUIRE_ERROR(gears_cut(scope, whole, 1, NULL, 3, STARTS(0, 5, 1), parts), GEARS_ERROR_INVALID,
                  "out of order: band 2 of columns");
    REQUIRE_ERROR(gears_cut(scope, whole, 2, STARTS(1, 2), 1, NULL, parts), GEARS_ERROR_INVALID,
                  "starts at 1, and not at 0");
    REQUIRE_ERROR(gears_cut(scope, whole, 2, STARTS(0, 5), 1, NULL, parts), GEARS_ERROR_INVALID,
                  "starts at 5, beyond the 4 rows");
    REQUIRE_ERROR(gears_cut(scope, whole, 1, NULL, 2, STARTS(0, SIZE_MAX), parts),
                  GEARS_ERROR_INVALID, "beyond the 6 columns");
    REQUIRE(!parts[0]);
    REQUIRE_OK(gears_split(scope, whole, 3, parts));
    finish_runtime();
}

TEST(a_cut_needs_an_uncut_array_some_bands_and_a_place_for_the_handles) {
    start_runtime(1);
    gears_gear *whole = make_vector(4);
    gears_gear *value = NULL;
    gears_gear *parts[2];
    const size_t *starts = STARTS(0, 1);
    REQUIRE_OK(gears_create(scope, GEARS_VALUE(int, NULL), &value));
    REQUIRE_ERROR(gears_cut(scope, value, 1, NULL, 2, starts, parts), GEARS_ERROR_INVALID,
                  "only an array");
    REQUIRE_ERROR(gears_cut(scope, whole, 1, NULL, 0, starts, parts), GEARS_ERROR_INVALID,
                  "4 columns cannot make 0 bands");
    REQUIRE_ERROR(gears_cut(scope, whole, 2, NULL, 1, starts, parts), GEARS_ERROR_INVALID,
                  "1 rows cannot make 2 bands");
    REQUIRE_ERROR(gears_cut(scope, whole, 1, NULL, 2, starts, NULL), GEARS_ERROR_INVALID,
                  "the place for the handles");
    REQUIRE_OK(gears_cut(scope, whole, 1, NULL, 2, starts, parts));
    REQUIRE_ERROR(gears_cut(scope, whole, 1, NULL, 2, starts, parts), GEARS_ERROR_INVALID,
                  "unsplit it first");
    finish_runtime();
}

/* ---- Joining parts again. */

/* Appends 1 and 2 to the rows of a 2 by 2 matrix, and then 3 and 4 to its columns. The second row
 * is cut again, so that the join has two levels. */
static void update_rows_then_columns(gears_scope *where, gears_gear *whole) {
    gears_gear *parts[2];
    gears_gear *cells[2];
    REQUIRE_OK(gears_tile(where, whole, 2, 1, parts));
    REQUIRE_OK(gears_split(where, parts[1], 2, cells));
    REQUIRE_OK(gears_submit(where, &(gears_task){DIGIT(1), GEARS_USES(gears_update(parts[0]))}));
    REQUIRE_OK(gears_submit(where, &(gears_task){DIGIT(2), GEARS_USES(gears_update(parts[1]))}));
    REQUIRE_OK(gears_unsplit(where, whole));
    REQUIRE_OK(gears_tile(where, whole, 1, 2, parts));
    REQUIRE_OK(gears_submit(where, &(gears_task){DIGIT(3), GEARS_USES(gears_update(parts[0]))}));
    REQUIRE_OK(gears_submit(where, &(gears_task){DIGIT(4), GEARS_USES(gears_update(parts[1]))}));
}

GEARS_CODE(cut_both_ways, gears_no_frame, frame) {
    update_rows_then_columns(gears_scope_of(ctx), gears_slot_gear(ctx, 0));
    return gears_exit(ctx);
}

/* In the outer scope, or among a task's children. */
TEST_EACH(rows_are_joined_and_cut_into_columns_while_their_tasks_are_pending, 2) {
    start_runtime(3);
    int64_t values[2][2] = {{0}};
    gears_gear *whole = borrow_matrix(values, 2, 2);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(whole)));
    if (_i) {
        SUBMIT(.code = &cut_both_ways, GEARS_USES(gears_update(whole)));
    } else {
        update_rows_then_columns(scope, whole);
    }
    SUBMIT(DIGIT(5), GEARS_USES(gears_update(whole)));
    gate = 1;
    finish_runtime();
    int64_t expected[2][2] = {{135, 145}, {235, 245}};
    REQUIRE(memcmp(values, expected, sizeof values) == 0);
}

TEST(a_join_is_ordered_as_an_update_of_every_part) {
    start_runtime(2);
    gears_gear *whole = make_vector(4);
    gears_gear *parts[2];
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(parts[1])));
    REQUIRE_OK(gears_unsplit(scope, whole));
    REQUIRE(gears_acquire(scope, gears_read(whole), 0, NULL) == GEARS_ERROR_TIMEOUT);
    gate = 1;
    ck_assert_int_eq(read_number(whole, 3), 3);
    finish_runtime();
}

TEST(joining_one_part_leaves_its_neighbours_alone) {
    start_runtime(2);
    gears_gear *halves[2];
    gears_gear *quarters[2];
    REQUIRE_OK(gears_split(scope, make_vector(4), 2, halves));
    REQUIRE_OK(gears_split(scope, halves[1], 2, quarters));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(halves[0])));
    SUBMIT(DIGIT(7), GEARS_USES(gears_update(quarters[1])));
    REQUIRE_OK(gears_unsplit(scope, halves[1]));
    ck_assert_int_eq(read_number(halves[1], 1), 37);
    gate = 1;
    ck_assert_int_eq(read_number(halves[0], 1), 1);
    finish_runtime();
}

TEST(a_whole_has_the_contents_that_were_written_to_its_parts) {
    start_runtime(1);
    gears_gear *whole = NULL;
    gears_gear *parts[2];
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 2), &whole));
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    REQUIRE_OK(gears_unsplit(scope, whole));
    REQUIRE_ERROR(gears_acquire(scope, gears_read(whole), GEARS_FOREVER, NULL), GEARS_ERROR_INVALID,
                  "no contents");
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){5}, GEARS_USES(gears_write(parts[0])));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){6}, GEARS_USES(gears_write(parts[1])));
    REQUIRE_OK(gears_unsplit(scope, whole));
    REQUIRE(read_number(whole, 0) == 5 && read_number(whole, 1) == 6);
    finish_runtime();
}

TEST(a_poisoned_part_poisons_the_whole_and_its_next_parts) {
    start_runtime(2);
    gears_gear *whole = make_vector(4);
    gears_gear *halves[2];
    gears_gear *quarters[2];
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    REQUIRE_OK(gears_split(scope, halves[1], 2, quarters));
    SUBMIT(FAILING(1), GEARS_USES(gears_update(quarters[1])));
    REQUIRE_OK(gears_unsplit(scope, whole));
    require_poisoned(whole, "error 1");
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    require_poisoned(halves[0], "error 1");
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    finish_runtime();
}

TEST(a_poisoned_whole_is_clean_once_each_part_has_been_written) {
    start_runtime(2);
    gears_gear *whole = make_vector(2);
    gears_gear *parts[2];
    SUBMIT(FAILING(1), GEARS_USES(gears_update(whole)));
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){5}, GEARS_USES(gears_write(parts[0])));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){6}, GEARS_USES(gears_write(parts[1])));
    REQUIRE_OK(gears_unsplit(scope, whole));
    ck_assert_int_eq(read_number(whole, 1), 6);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    finish_runtime();
}

TEST(a_cancellation_does_not_stop_a_join) {
    start_runtime(1);
    gears_gear *whole = make_vector(2);
    gears_gear *parts[2];
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(parts[0])));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(parts[0])));
    REQUIRE_OK(gears_unsplit(scope, whole));
    test_await(&at_gate, 1);
    REQUIRE_OK(gears_cancel(scope));
    gate = 1;
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "cancel");
    require_poisoned(whole, "cancel");
    finish_runtime();
}

GEARS_CODE(fail_in_a_part, gears_no_frame, frame) {
    gears_gear *parts[2];
    REQUIRE_OK(gears_split(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 2, parts));
    SUBMIT_CHILD(FAILING(2), GEARS_USES(gears_update(parts[1])));
    REQUIRE_OK(gears_unsplit(gears_scope_of(ctx), gears_slot_gear(ctx, 0)));
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_read(gears_slot_gear(ctx, 0))));
    return gears_exit(ctx);
}

TEST(poison_passes_through_a_join_among_children) {
    start_runtime(2);
    gears_gear *whole = make_vector(2);
    SUBMIT(.code = &fail_in_a_part, GEARS_USES(gears_update(whole)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 2");
    require_poisoned(whole, "error 2");
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}

GEARS_CODE(join_slot, gears_no_frame, frame) {
    TRY(gears_unsplit(gears_scope_of(ctx), gears_slot_gear(ctx, 0)));
    return gears_exit(ctx);
}

TEST(parts_are_joined_by_any_outer_scope_but_not_by_a_task_that_did_not_cut_them) {
    start_runtime(1);
    gears_gear *whole = make_vector(2);
    gears_gear *parts[2];
    gears_scope *other = NULL;
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    SUBMIT(.code = &join_slot, GEARS_USES(gears_read(whole)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "did not split it");
    REQUIRE_ERROR(gears_unsplit(scope, NULL), GEARS_ERROR_INVALID, "only a gear or a part");
    REQUIRE_OK(gears_scope_open(runtime, &other));
    REQUIRE_OK(gears_unsplit(other, whole));
    REQUIRE_OK(gears_scope_close(other));
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    finish_runtime();
}

TEST(a_key_stays_bound_to_a_dead_part_and_to_use_it_is_refused) {
    start_runtime(1);
    gears_gear *whole = make_vector(2);
    gears_gear *parts[2];
    gears_task by_key = {DIGIT(1), GEARS_USES(gears_use_key(1, GEARS_UPDATE))};
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    REQUIRE_OK(gears_bind(scope, 1, parts[1]));
    REQUIRE_OK(gears_bind(scope, 2, whole));
    REQUIRE_OK(gears_submit(scope, &by_key));
    REQUIRE_OK(gears_unsplit(scope, whole));
    SUBMIT(DIGIT(2), GEARS_USES(gears_use_key(2, GEARS_UPDATE)));
    ck_assert_int_eq(read_number(whole, 1), 112);
    REQUIRE_ERROR(gears_submit(scope, &by_key), GEARS_ERROR_INVALID, "has been unsplit");
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    REQUIRE_ERROR(gears_submit(scope, &by_key), GEARS_ERROR_INVALID, "has been unsplit");
    REQUIRE_OK(gears_bind(scope, 1, parts[0]));
    REQUIRE_OK(gears_submit(scope, &by_key));
    ck_assert_int_eq(read_number(whole, 0), 21);
    finish_runtime();
}

/* A leak would be a block or more a round. The pools' own growth is far less. */
enum {
    ROUNDS = 10000,
    MOST_LIVE_BLOCKS = ROUNDS / 2
};

static void cut_use_and_join(gears_scope *where, gears_gear *whole) {
    gears_gear *parts[4];
    size_t count = 2 + (size_t)runs % 3;
    REQUIRE_OK(gears_split(where, whole, count, parts));
    REQUIRE_OK(
        gears_submit(where, &(gears_task){.code = &count_run, GEARS_USES(gears_update(parts[1]))}));
    REQUIRE_OK(gears_unsplit(where, whole));
    REQUIRE(watch_live_blocks() < MOST_LIVE_BLOCKS);
}

TEST(memory_does_not_grow_over_many_rounds) {
    start_runtime(2);
    gears_gear *whole = make_vector(8);
    for (int round = 0; round < ROUNDS; round++) {
        cut_use_and_join(scope, whole);
        read_number(whole, 0);
    }
    finish_runtime();
    ck_assert_int_eq(runs, ROUNDS);
}

GEARS_CODE(cut_in_rounds, gears_no_frame, frame) {
    if (runs == ROUNDS) {
        return gears_exit(ctx);
    }
    cut_use_and_join(gears_scope_of(ctx), gears_slot_gear(ctx, 0));
    return gears_join(ctx, &cut_in_rounds);
}

TEST(memory_does_not_grow_over_many_rounds_in_one_task) {
    start_runtime(2);
    SUBMIT(.code = &cut_in_rounds, GEARS_USES(gears_update(make_vector(8))));
    finish_runtime();
    ck_assert_int_eq(runs, ROUNDS);
}

/* ---- Empty parts. */

GEARS_CODE(write_sevens, gears_no_frame, frame) {
    for (size_t index = 0; index < gears_slot(ctx, 0)->array.columns; index++) {
        numbers_in(ctx, 0)[index] = 7;
    }
    return gears_exit(ctx);
}

/* A view touches no empty part. Requires that the whole can be read afterwards all the same. */
static void write_through_view(gears_gear *whole) {
    gears_gear *view = NULL;
    REQUIRE_OK(gears_view(scope, whole, &(gears_region){0, 0, 1, 4}, &view));
    SUBMIT(.code = &write_sevens, GEARS_USES(gears_write(view)));
    ck_assert_int_eq(read_number(whole, 3), 7);
}

TEST(an_empty_part_needs_no_write_and_gives_its_whole_no_contents) {
    start_runtime(2);
    gears_gear *whole = NULL;
    gears_gear *parts[3];
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 4), &whole));
    REQUIRE_OK(gears_cut(scope, whole, 1, NULL, 3, STARTS(0, 2, 2), parts));
    REQUIRE_OK(gears_unsplit(scope, whole));
    REQUIRE_ERROR(gears_acquire(scope, gears_read(whole), 0, NULL), GEARS_ERROR_INVALID,
                  "no contents");
    REQUIRE_OK(gears_cut(scope, whole, 1, NULL, 3, STARTS(0, 2, 2), parts));
    write_through_view(whole);
    finish_runtime();
}

/* The failure comes before the cut, after it on the whole, or on the empty part itself. */
TEST_EACH(a_write_through_a_view_leaves_no_poison_on_an_empty_part, 3) {
    start_runtime(2);
    gears_gear *whole = make_vector(4);
    gears_gear *parts[3];
    if (_i == 0) {
        SUBMIT(FAILING(1), GEARS_USES(gears_update(whole)));
    }
    REQUIRE_OK(gears_cut(scope, whole, 1, NULL, 3, STARTS(0, 2, 2), parts));
    if (_i > 0) {
        SUBMIT(FAILING(1), GEARS_USES(gears_update(_i == 1 ? whole : parts[1])));
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    write_through_view(whole);
    finish_runtime();
}

/* ---- Recorded graphs. */

static gears_graph *record_digit(gears_gear *gear) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_update(gear)));
    return end_recording(recorder);
}

/* The graph names a part, or the whole while it had parts. */
TEST_EACH(a_graph_on_dead_parts_is_refused_by_name_even_after_the_same_cut, 2) {
    start_runtime(2);
    int64_t values[2] = {0};
    gears_gear *whole = borrow_matrix(values, 1, 2);
    gears_gear *parts[2];
    const char *cause = "a part of gear 'grid' has been unsplit since it was recorded";
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    gears_graph *graph = record_digit(_i ? whole : parts[1]);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(whole)));
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_unsplit(scope, whole));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, cause);
    gate = 1;
    ck_assert_int_eq(read_number(whole, 1), 1);
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, cause);
    finish_runtime();
    ck_assert_int_eq(values[1], 1);
}

TEST(a_graph_on_the_whole_is_good_again_once_later_parts_are_joined) {
    start_runtime(1);
    gears_gear *whole = make_vector(2);
    gears_gear *parts[2];
    gears_graph *graph = record_digit(whole);
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "split since");
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(parts[1])));
    REQUIRE_OK(gears_unsplit(scope, whole));
    REQUIRE_OK(gears_replay(scope, graph));
    ck_assert_int_eq(read_number(whole, 1), 121);
    finish_runtime();
}

TEST(a_join_in_the_middle_of_a_recording_fails_it) {
    start_runtime(1);
    gears_gear *whole = make_vector(2);
    gears_gear *parts[2];
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_update(parts[0])));
    REQUIRE_OK(gears_unsplit(scope, whole));
    REQUIRE_ERROR(gears_record_end(recorder, &(gears_graph *){NULL}), GEARS_ERROR_INVALID,
                  "unsplit");
    finish_runtime();
}
