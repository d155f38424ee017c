/* Views: handles for any rectangle of an array, and their order with its parts and each other. */
#include "support/tasks.h"
#include "support/watch.h"

enum {
    SIDE = 4
};

static int64_t values[SIDE][SIDE];
static gears_gear *grid;
static gears_gear *tiles[4];

/* Borrows `values` as `grid`, and cuts it into four `tiles` of 2 by 2. */
static void start_with_tiles(size_t workers) {
    start_runtime(workers);
    gears_data *data = gears_named("grid", GEARS_MATRIX(int64_t, values, SIDE, SIDE));
    REQUIRE_OK(gears_borrow(scope, data, NULL, NULL, &grid));
    REQUIRE_OK(gears_tile(scope, grid, 2, 2, tiles));
}

static gears_gear *view_in(gears_scope *where, gears_gear *array, gears_region region) {
    gears_gear *view = NULL;
    REQUIRE_OK(gears_view(where, array, &region, &view));
    return view;
}

static gears_gear *grid_view(size_t row, size_t column, size_t rows, size_t columns) {
    return view_in(scope, grid, (gears_region){row, column, rows, columns});
}

#define REQUIRE_VALUES(...)                                                                        \
    REQUIRE(memcmp(values, (int64_t[SIDE][SIDE]){__VA_ARGS__}, sizeof values) == 0)

static bool is_blocked(gears_access access) {
    return gears_acquire(scope, access, 0, NULL) == GEARS_ERROR_TIMEOUT;
}

GEARS_CODE(fill, int64_t, value) {
    gears_array array = gears_slot(ctx, 0)->array;
    for (size_t row = 0; row < array.rows; row++) {
        for (size_t column = 0; column < array.columns; column++) {
            numbers_in(ctx, 0)[row * array.stride + column] = *value;
        }
    }
    return gears_exit(ctx);
}

#define FILL(value) .code = &fill, .arguments = (&(int64_t){value})

/* ---- Shape and order. */

GEARS_CODE(check_shape, gears_region, region) {
    gears_array array = gears_slot(ctx, 0)->array;
    gears_region actual = gears_region_of(gears_slot_gear(ctx, 0));
    REQUIRE(memcmp(&actual, region, sizeof actual) == 0);
    REQUIRE(array.pointer == &values[region->row][region->column] && array.stride == SIDE);
    REQUIRE(array.rows == region->rows && array.columns == region->columns);
    REQUIRE(array.element_size == sizeof(int64_t));
    return gears_goto(ctx, &count_run);
}

TEST(a_task_sees_one_pointer_and_the_stride_of_the_array) {
    start_with_tiles(1);
    SUBMIT(.code = &check_shape, .arguments = &(gears_region){1, 1, 2, 3},
           GEARS_USES(gears_read(grid_view(1, 1, 2, 3))));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_view_of_a_part_or_of_a_view_counts_from_its_first_element) {
    start_with_tiles(1);
    gears_gear *of_part = view_in(scope, tiles[3], (gears_region){1, 0, 1, 2});
    gears_gear *of_view = view_in(scope, of_part, (gears_region){0, 1, 1, 1});
    SUBMIT(.code = &check_shape, .arguments = &(gears_region){3, 2, 1, 2},
           GEARS_USES(gears_read(of_part)));
    SUBMIT(.code = &check_shape, .arguments = &(gears_region){3, 3, 1, 1},
           GEARS_USES(gears_read(of_view)));
    finish_runtime();
    ck_assert_int_eq(runs, 2);
}

static bool touches(gears_region region, size_t tile) {
    gears_region other = gears_region_of(tiles[tile]);
    return region.row < other.row + other.rows && other.row < region.row + region.rows &&
           region.column < other.column + other.columns &&
           other.column < region.column + region.columns;
}

/* For each tile, and every rectangle. */
TEST_EACH(a_view_waits_for_just_the_parts_that_it_touches, 4) {
    start_with_tiles(2);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(tiles[_i])));
    for (size_t first = 0; first < (size_t)SIDE * SIDE; first++) {
        for (size_t last = first; last < (size_t)SIDE * SIDE; last++) {
            if (last % SIDE < first % SIDE) {
                continue;
            }
            gears_gear *view = grid_view(first / SIDE, first % SIDE, last / SIDE - first / SIDE + 1,
                                         last % SIDE - first % SIDE + 1);
            if (touches(gears_region_of(view), (size_t)_i)) {
                REQUIRE(is_blocked(gears_read(view)));
            } else {
                read_number(view, 0);
            }
        }
    }
    gate = 1;
    finish_runtime();
}

TEST(just_the_parts_that_a_view_touches_wait_for_it) {
    start_with_tiles(2);
    gears_gear *cells[4];
    REQUIRE_OK(gears_tile(scope, tiles[1], 2, 2, cells));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(grid_view(1, 1, 1, 2))));
    gears_gear *untouched[] = {cells[0], cells[1], cells[3], tiles[2], tiles[3]};
    for (size_t index = 0; index < 5; index++) {
        read_number(untouched[index], 0);
    }
    REQUIRE(is_blocked(gears_read(tiles[0])) && is_blocked(gears_read(cells[2])));
    gate = 1;
    finish_runtime();
}

TEST(overlapping_views_are_read_at_the_same_time) {
    start_with_tiles(2);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(grid_view(0, 0, 3, 3))));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(grid_view(1, 1, 3, 3))));
    test_await(&at_gate, 2);
    REQUIRE(is_blocked(gears_update(tiles[3])));
    gate = 1;
    finish_runtime();
}

/* Submitted one by one, or recorded and replayed. */
TEST_EACH(overlapping_views_and_parts_are_updated_in_order, 2) {
    start_with_tiles(3);
    gears_gear *in_order[] = {grid_view(1, 0, 1, SIDE), tiles[0], grid_view(0, 1, SIDE, 1),
                              grid_view(1, 1, 2, 2)};
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(tiles[1])));
    gears_scope *where = _i ? begin_recording() : scope;
    for (int index = 0; index < 4; index++) {
        gears_task task = {DIGIT(index + 1), GEARS_USES(gears_update(in_order[index]))};
        REQUIRE_OK(gears_submit(where, &task));
    }
    REQUIRE_OK(_i ? gears_replay(scope, end_recording(where)) : GEARS_OK);
    gate = 1;
    finish_runtime();
    REQUIRE_VALUES({2, 23, 0, 0}, {12, 1234, 14, 1}, {0, 34, 4, 0}, {0, 3, 0, 0});
}

TEST(a_task_updates_a_tile_and_reads_the_halo_around_it) {
    start_with_tiles(2);
    SUBMIT(.code = &wait_at_gate,
           GEARS_USES(gears_update(tiles[0]), gears_read(grid_view(0, 0, 3, 3))));
    read_number(tiles[3], 0);
    REQUIRE(is_blocked(gears_read(tiles[0])) && is_blocked(gears_write(tiles[3])));
    gate = 1;
    finish_runtime();
}

TEST(a_view_outlives_the_part_that_it_was_made_of_and_follows_the_next_cut) {
    start_with_tiles(2);
    gears_gear *view = view_in(scope, tiles[1], (gears_region){1, 0, 1, 2});
    gears_gear *rows[SIDE];
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(view)));
    REQUIRE_OK(gears_unsplit(scope, grid));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(view)));
    REQUIRE_OK(gears_split(scope, grid, SIDE, rows));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(rows[0])));
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(rows[1])));
    SUBMIT(DIGIT(4), GEARS_USES(gears_update(view)));
    ck_assert_int_eq(read_number(view, 0), 1234);
    gate = 1;
    finish_runtime();
    REQUIRE_VALUES({0}, {3, 3, 1234, 1234});
}

/* ---- Writes and poison. */

TEST(writing_a_view_keeps_the_other_elements_of_its_parts) {
    start_with_tiles(2);
    SUBMIT(FILL(1), GEARS_USES(gears_write(grid)));
    SUBMIT(FILL(2), GEARS_USES(gears_write(grid_view(1, 1, 2, 3))));
    finish_runtime();
    REQUIRE_VALUES({1, 1, 1, 1}, {1, 2, 2, 2}, {1, 2, 2, 2}, {1, 1, 1, 1});
}

/* Submitted, or recorded and replayed. */
TEST_EACH(writing_a_view_clears_the_poison_of_only_the_parts_that_it_covers, 2) {
    start_with_tiles(2);
    gears_task write = {FILL(2), GEARS_USES(gears_write(grid_view(0, 0, 2, 3)))};
    SUBMIT(FAILING(1), GEARS_USES(gears_update(grid)));
    gears_scope *where = _i ? begin_recording() : scope;
    REQUIRE_OK(gears_submit(where, &write));
    REQUIRE_OK(_i ? gears_replay(scope, end_recording(where)) : GEARS_OK);
    ck_assert_int_eq(read_number(tiles[0], 0), 2);
    require_poisoned(tiles[1], "error 1");
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    finish_runtime();
}

TEST(a_failure_on_a_view_poisons_the_parts_that_it_touches) {
    start_with_tiles(2);
    SUBMIT(FAILING(1), GEARS_USES(gears_write(grid_view(1, 1, 1, 2))));
    require_poisoned(tiles[0], "error 1");
    require_poisoned(tiles[1], "error 1");
    require_poisoned(grid_view(0, 0, 3, 1), "error 1");
    ck_assert_int_eq(read_number(grid_view(2, 0, 2, SIDE), 0), 0);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    finish_runtime();
}

/* ---- Children. */

GEARS_CODE(lend_view, gears_no_frame, frame) {
    gears_gear *lent = gears_slot_gear(ctx, 0);
    gears_gear *row = view_in(gears_scope_of(ctx), lent, (gears_region){0, 0, 1, 2});
    gears_gear *column = view_in(gears_scope_of(ctx), lent, (gears_region){0, 1, 2, 1});
    SUBMIT_CHILD(DIGIT(1), GEARS_USES(gears_update(row)));
    SUBMIT_CHILD(DIGIT(2), GEARS_USES(gears_update(lent)));
    SUBMIT_CHILD(DIGIT(3), GEARS_USES(gears_update(column)));
    return gears_exit(ctx);
}

TEST(children_use_their_parents_view_and_views_of_it_in_order) {
    start_with_tiles(3);
    SUBMIT(.code = &lend_view, GEARS_USES(gears_update(grid_view(1, 1, 2, 2))));
    SUBMIT(DIGIT(4), GEARS_USES(gears_update(tiles[1])));
    finish_runtime();
    REQUIRE_VALUES({0, 0, 4, 4}, {0, 12, 1234, 4}, {0, 2, 23, 0});
}

GEARS_CODE(submit_child, gears_access, access) {
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(*access));
    return gears_exit(ctx);
}

/* The outcome of a parent that updates the grid's middle four and reads its top half. */
static int run_child(gears_access access) {
    SUBMIT(.code = &submit_child, .arguments = &access,
           GEARS_USES(gears_read(grid_view(0, 0, 2, SIDE)), gears_update(grid_view(1, 1, 2, 2))));
    return gears_wait(scope, GEARS_FOREVER);
}

static void require_child_refused(gears_access access, const char *words) {
    REQUIRE_ERROR(run_child(access), GEARS_ERROR_INVALID, words);
    SUBMIT(FILL(0), GEARS_USES(gears_write(grid))); /* clears the parent's poison */
}

TEST(a_child_stays_inside_its_parents_views) {
    start_with_tiles(2);
    REQUIRE_OK(run_child(gears_read(tiles[1])));
    REQUIRE_OK(run_child(gears_write(grid_view(2, 1, 1, 2))));
    require_child_refused(gears_read(tiles[3]),
                          "only a view of a part of gear 'grid', and the child reads outside it");
    require_child_refused(gears_read(grid_view(2, 1, 2, 1)), "the child reads outside it");
    require_child_refused(gears_update(tiles[1]), "the child writes outside it");
    require_child_refused(gears_write(grid_view(0, 1, 2, 1)), "the child writes outside it");
    finish_runtime();
    ck_assert_int_eq(runs, 2);
}

TEST(a_childs_view_cannot_reach_a_part_that_its_parent_did_not_declare) {
    start_with_tiles(1);
    gears_access access = gears_read(grid_view(0, 1, 1, 2));
    SUBMIT(.code = &submit_child, .arguments = &access, GEARS_USES(gears_read(tiles[0])));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "neither made nor declared");
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}

/* ---- Recorded graphs. */

static gears_graph *record_digit(gears_gear *gear) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_update(gear)));
    return end_recording(recorder);
}

TEST(a_graph_on_a_view_depends_on_just_the_parts_that_it_touches) {
    start_with_tiles(2);
    gears_graph *graph = record_digit(grid_view(1, 1, 1, 2));
    gears_gear *halves[2];
    REQUIRE_OK(gears_split(scope, tiles[2], 2, halves));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(tiles[3])));
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_replay(scope, graph));
    read_number(tiles[0], 0);
    gate = 1;
    REQUIRE_OK(gears_split(scope, tiles[1], 2, halves));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "split since it was recorded");
    REQUIRE_OK(gears_unsplit(scope, grid));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "unsplit since");
    finish_runtime();
    REQUIRE_VALUES({0}, {0, 11, 11, 0});
}

static gears_graph *record_sums(gears_gear *first, gears_gear *second) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, FILL(1), GEARS_USES(gears_reduce(first, GEARS_SUM(int64_t))));
    RECORD(recorder, FILL(2), GEARS_USES(gears_reduce(second, GEARS_SUM(int64_t))));
    return end_recording(recorder);
}

GEARS_CODE(replay_as_child, gears_graph *, graph) {
    gears_replay(gears_scope_of(ctx), *graph);
    return gears_exit(ctx);
}

TEST_EACH(a_replay_keeps_within_the_views_of_its_parent, 3) {
    start_with_tiles(2);
    gears_gear *corner = grid_view(0, 0, 1, 1);
    gears_gear *wider = _i == 0 ? tiles[0] : grid_view(0, 0, 1, 2);
    gears_graph *inside = _i < 2 ? record_digit(corner) : record_sums(corner, corner);
    gears_graph *outside = _i < 2 ? record_digit(wider) : record_sums(wider, wider);
    SUBMIT(.code = &replay_as_child, .arguments = &inside, GEARS_USES(gears_update(corner)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(.code = &replay_as_child, .arguments = &outside, GEARS_USES(gears_update(corner)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "declared only a view");
    finish_runtime();
    REQUIRE_VALUES({_i < 2 ? 1 : 3});
}

/* ---- The end of a view. */

TEST(a_view_is_destroyed_after_its_tasks_and_leaves_the_array_as_it_is) {
    start_with_tiles(2);
    gears_gear *view = grid_view(1, 1, 1, 2);
    gears_gear *inner = view_in(scope, view, (gears_region){0, 1, 1, 1});
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(tiles[0])));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(view)));
    REQUIRE_OK(gears_destroy(scope, view));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(inner)));
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(tiles[0])));
    gate = 1;
    finish_runtime();
    REQUIRE_VALUES({3, 3, 0, 0}, {3, 13, 12, 0});
}

TEST(destroying_a_view_keeps_the_poison_of_its_parts) {
    start_with_tiles(1);
    SUBMIT(FAILING(1), GEARS_USES(gears_update(tiles[0])));
    REQUIRE_OK(gears_destroy(scope, grid_view(0, 0, 2, SIDE)));
    require_poisoned(tiles[0], "error 1");
    ck_assert_int_eq(read_number(tiles[1], 0), 0);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
    finish_runtime();
}

/* The view is destroyed by itself, or with its array. */
TEST_EACH(a_key_that_names_a_destroyed_view_is_refused, 2) {
    start_with_tiles(1);
    gears_gear *view = grid_view(1, 1, 2, 2);
    gears_task by_key = {DIGIT(2), GEARS_USES(gears_use_key(1, GEARS_UPDATE))};
    REQUIRE_OK(gears_bind(scope, 1, view));
    REQUIRE_OK(gears_submit(scope, &by_key));
    REQUIRE_OK(gears_destroy(scope, _i ? grid : view));
    REQUIRE_ERROR(gears_submit(scope, &by_key), GEARS_ERROR_INVALID, "has been destroyed");
    finish_runtime();
    REQUIRE_VALUES({0}, {0, 2, 2, 0}, {0, 2, 2, 0});
}

TEST(a_graph_on_a_view_of_a_destroyed_array_is_refused) {
    start_with_tiles(1);
    gears_graph *graph = record_digit(grid_view(1, 1, 2, 2));
    REQUIRE_OK(gears_destroy(scope, grid));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "has been destroyed");
    finish_runtime();
}

/* For each mode, with a view that covers part of a tile, and one that covers all of it. */
TEST_EACH(a_graph_on_a_destroyed_view_is_refused, 8) {
    start_with_tiles(1);
    gears_gear *view = grid_view(0, 0, 2, _i < 4 ? 1 : 2);
    const gears_access accesses[] = {gears_read(view), gears_write(view), gears_commute(view),
                                     gears_reduce(view, GEARS_SUM(int64_t))};
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_scratch(8), accesses[_i % 4]));
    gears_graph *graph = end_recording(recorder);
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_destroy(scope, view));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID,
                  "a view of gear 'grid' has been destroyed");
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST(a_pending_replay_goes_on_when_its_view_and_its_graph_are_destroyed) {
    start_with_tiles(2);
    gears_gear *view = grid_view(1, 1, 1, 2);
    gears_graph *graph = record_digit(view);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(tiles[0])));
    REQUIRE_OK(gears_replay(scope, graph));
    REQUIRE_OK(gears_destroy(scope, view));
    gears_graph_destroy(graph);
    gate = 1;
    finish_runtime();
    REQUIRE_VALUES({0}, {0, 1, 1, 0});
}

/* A leak would be a block or more a round. The pools' own growth is far less. */
TEST(views_that_are_destroyed_do_not_pile_up) {
    start_with_tiles(2);
    for (int round = 0; round < 4000; round++) {
        gears_gear *view = grid_view(1, 1, 2, 2);
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(view)));
        REQUIRE_OK(gears_destroy(scope, view));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    ck_assert_int_lt(watch_live_blocks(), 2000);
    finish_runtime();
}

/* ---- Refusals. */

static void require_no_view(gears_gear *array, gears_region region, const char *words) {
    gears_gear *view = NULL;
    REQUIRE_ERROR(gears_view(scope, array, &region, &view), GEARS_ERROR_INVALID, words);
    REQUIRE(!view);
}

TEST(a_rectangle_that_is_empty_or_out_of_bounds_is_refused) {
    start_with_tiles(1);
    require_no_view(grid, (gears_region){0, 0, 0, 2}, "0 by 2 elements is empty");
    require_no_view(grid, (gears_region){0, 0, 2, 0}, "2 by 0 elements is empty");
    require_no_view(grid, (gears_region){3, 0, 2, 1},
                    "2 by 1 elements from (3, 0) are out of the bounds of gear 'grid'");
    require_no_view(grid, (gears_region){0, SIDE, 1, 1}, "which has 4 by 4");
    require_no_view(tiles[0], (gears_region){0, 0, 3, 3},
                    "a part of gear 'grid', which has 2 by 2");
    require_no_view(grid_view(0, 0, 1, 3), (gears_region){0, 1, 1, 3}, "a view of gear 'grid'");
    finish_runtime();
}

TEST(a_rectangle_whose_end_overflows_is_refused) {
    start_with_tiles(1);
    require_no_view(grid, (gears_region){SIZE_MAX, 0, 2, 1}, "out of the bounds");
    require_no_view(grid, (gears_region){0, SIZE_MAX, 1, 2}, "out of the bounds");
    require_no_view(grid, (gears_region){2, 0, SIZE_MAX, 1}, "out of the bounds");
    require_no_view(grid, (gears_region){0, 2, 1, SIZE_MAX}, "out of the bounds");
    finish_runtime();
}

TEST(a_view_needs_an_array_a_region_and_a_place_for_the_handle) {
    start_with_tiles(1);
    gears_gear *gear = NULL;
    gears_region one = {0, 0, 1, 1};
    REQUIRE_OK(gears_create(scope, GEARS_VALUE(int, NULL), &gear));
    require_no_view(gear, one, "only an array");
    require_no_view(NULL, one, "only an array");
    REQUIRE_ERROR(gears_view(scope, grid, NULL, &gear), GEARS_ERROR_INVALID, "the region");
    REQUIRE_ERROR(gears_view(scope, grid, &one, NULL), GEARS_ERROR_INVALID, "NULL");
    finish_runtime();
}

TEST(a_view_is_neither_split_nor_joined) {
    start_with_tiles(1);
    gears_gear *view = grid_view(0, 0, SIDE, SIDE);
    gears_gear *parts[2];
    REQUIRE_ERROR(gears_split(scope, view, 2, parts), GEARS_ERROR_INVALID,
                  "a view of gear 'grid' cannot be split");
    REQUIRE_ERROR(gears_cut(scope, view, 2, (size_t[]){0, 1}, 1, NULL, parts), GEARS_ERROR_INVALID,
                  "cannot be split");
    REQUIRE_ERROR(gears_unsplit(scope, view), GEARS_ERROR_INVALID, "only a gear or a part");
    finish_runtime();
}
