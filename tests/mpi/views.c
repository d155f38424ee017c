/* Arrays that are cut over the ranks, and their views. */
#include "ranks.h"

/* Of the numbers that make_in_bands puts in a region. */
static int64_t sum_of(gears_region area, size_t columns) {
    int64_t sum = 0;
    for (size_t row = area.row; row < area.row + area.rows; row++) {
        for (size_t column = area.column; column < area.column + area.columns; column++) {
            sum += (int64_t)(row * columns + column);
        }
    }
    return sum;
}

static int64_t sum_on(int owner, gears_gear *gear) {
    gears_gear *sum = make_on(owner, 1);
    SUBMIT(.code = &add_up, GEARS_USES(gears_update(sum), gears_read(gear)));
    return read_number(sum, 0);
}

GEARS_CODE(fill_with, int64_t, value) {
    const gears_array *array = &gears_slot(ctx, 0)->array;
    for (size_t index = 0; index < array->rows * array->columns; index++) {
        numbers_in(ctx, 0)[index / array->columns * array->stride + index % array->columns] =
            *value;
    }
    return gears_exit(ctx);
}

#define FILL(gear, value)                                                                          \
    SUBMIT(.code = &fill_with, .arguments = &(int64_t){value}, GEARS_USES(gears_write(gear)))

TEST_EACH(a_view_across_owners_sends_only_its_rectangle_and_only_once, 2) {
    size_t columns = _i ? 2 * LARGE : 10;
    gears_gear *bands[RANKS];
    open_ranks();
    gears_gear *whole = make_in_bands(12, columns, bands);
    gears_gear *sum = make_on(1, 1);
    uint64_t before = all_bytes_sent();
    REQUIRE(before == 8 * columns * sizeof(int64_t));
    gears_region halo = {2, 1, 7, columns / 2};
    gears_region inner = {3, 2, 2, 2};
    SUBMIT(.code = &add_up, GEARS_USES(gears_update(sum), gears_read(view_of(whole, halo))));
    SUBMIT(.code = &add_up, GEARS_USES(gears_update(sum), gears_read(view_of(whole, inner))));
    REQUIRE(all_bytes_sent() - before == 3 * halo.columns * sizeof(int64_t));
    REQUIRE(read_number(sum, 0) == sum_of(halo, columns) + sum_of(inner, columns));
    REQUIRE_OK(close_ranks());
}

TEST(a_written_view_runs_with_its_first_element_and_the_rest_goes_to_its_owners) {
    gears_gear *bands[RANKS];
    gears_region written = {7, 3, 3, 2};
    open_ranks();
    gears_gear *whole = make_in_bands(12, 10, bands);
    uint64_t before = all_bytes_sent();
    FILL(view_of(whole, written), 0);
    REQUIRE(all_bytes_sent() - before == 4 * sizeof(int64_t) && counts().tasks == (rank == 1));
    REQUIRE(sum_on(0, whole) == sum_of((gears_region){0, 0, 12, 10}, 10) - sum_of(written, 10));
    REQUIRE_OK(close_ranks());
}

TEST(tiles_and_views_know_where_they_lie_and_can_be_acquired) {
    gears_gear *bands[RANKS];
    open_ranks();
    gears_gear *whole = make_in_bands(12, 10, bands);
    gears_gear *view = view_of(bands[1], (gears_region){1, 2, 3, 4});
    gears_region place = gears_region_of(view);
    REQUIRE(gears_region_of(bands[2]).row == 8 && place.row == 5 && place.column == 2);
    REQUIRE(counts().bytes_held == 40 * sizeof(int64_t));
    REQUIRE_OK(gears_acquire(scope, gears_update(view), GEARS_FOREVER, NULL));
    const gears_array *seen = &gears_data_of(view)->array;
    REQUIRE((seen->pointer != NULL) == (rank == 1));
    if (seen->pointer) {
        ((int64_t *)seen->pointer)[seen->stride] = -1;
    }
    REQUIRE_ERROR(gears_destroy(scope, whole), GEARS_ERROR_INVALID, "'grid(1, 0)' is acquired");
    REQUIRE_OK(gears_release(scope, view));
    REQUIRE(read_number(whole, 62) == -1 && read_number(whole, 119) == 119);
    REQUIRE_ERROR(gears_acquire(scope, gears_update(whole), GEARS_FOREVER, NULL),
                  GEARS_ERROR_INVALID, "has several owners");
    REQUIRE_OK(gears_acquire(scope, gears_read(bands[2]), GEARS_FOREVER, NULL));
    REQUIRE_OK(close_ranks());
}

TEST(a_new_cut_moves_each_element_straight_to_its_new_owner_and_keeps_the_views) {
    gears_gear *bands[RANKS];
    open_ranks();
    gears_gear *whole = make_in_bands(12, 9, bands);
    gears_region middle = {3, 2, 6, 5};
    gears_gear *view = view_of(whole, middle);
    uint64_t before = all_bytes_sent();
    REQUIRE_OK(gears_mpi_cut(scope, whole, 1, NULL, RANKS, NULL, (int[]){0, 1, 2}, bands));
    REQUIRE(all_bytes_sent() - before == sizeof(int64_t) * 12 * 6);
    REQUIRE(sum_on(2, view) == sum_of(middle, 9));
    REQUIRE_OK(close_ranks());
}

TEST_EACH(a_borrowed_array_gets_its_contents_back_when_it_is_destroyed_or_closed, 2) {
    int64_t values[6] = {0};
    gears_gear *whole = NULL;
    gears_gear *parts[RANKS];
    open_ranks();
    REQUIRE_OK(gears_mpi_borrow(scope, GEARS_VECTOR(int64_t, values, 6), 1, NULL, NULL, &whole));
    REQUIRE_OK(gears_mpi_cut(scope, whole, 1, NULL, RANKS, NULL, (int[]){2, 1, 0}, parts));
    for (int part = 0; part < RANKS; part++) {
        FILL(parts[part], part + 1);
    }
    REQUIRE_OK(_i ? gears_destroy(scope, whole) : GEARS_OK);
    REQUIRE_OK(close_ranks());
    REQUIRE(rank != 1 || memcmp(values, (int64_t[]){1, 1, 2, 2, 3, 3}, sizeof values) == 0);
}

TEST(an_array_may_be_far_larger_than_the_memory_of_a_rank) {
    const size_t side = (size_t)1 << (SANITIZED ? 14 : 18); /* 512 GiB, with no sanitizer */
    gears_gear *whole = NULL;
    gears_gear *bands[RANKS];
    open_ranks();
    REQUIRE_OK(gears_mpi_create(scope, GEARS_MATRIX(int64_t, NULL, side, side), 0, &whole));
    REQUIRE_OK(
        gears_mpi_cut(scope, whole, RANKS, (size_t[]){0, 1, 2}, 1, NULL, (int[]){0, 1, 2}, bands));
    FILL(bands[0], 1);
    FILL(bands[1], 2);
    REQUIRE(sum_on(2, view_of(whole, (gears_region){0, 5, 2, 10})) == 30);
    REQUIRE_OK(close_ranks());
}

TEST(poison_is_by_tile_and_a_stale_copy_keeps_none) {
    gears_gear *bands[RANKS];
    open_ranks();
    gears_gear *whole = make_in_bands(6, 2, bands);
    gears_gear *across = view_of(whole, (gears_region){1, 0, 2, 1});
    SUBMIT(FAILING(7), GEARS_USES(gears_update(bands[1])));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(across)));
    FILL(across, 5);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "on rank 1");
    require_poisoned(bands[1], "error 7");
    FILL(bands[1], 1);
    FILL(across, 2);
    REQUIRE(sum_on(2, bands[1]) == 5 && runs == 0);
    REQUIRE_OK(close_ranks());
}

TEST(a_new_cut_passes_on_the_poison_that_a_tile_has_and_not_what_it_had) {
    gears_gear *bands[RANKS];
    open_ranks();
    gears_gear *whole = make_in_bands(6, 3, bands);
    SUBMIT(FAILING(7), GEARS_USES(gears_update(bands[1])));
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_FAILED);
    require_poisoned(whole, "error 7");
    FILL(bands[1], 1);
    REQUIRE_OK(gears_mpi_cut(scope, whole, RANKS, NULL, 1, NULL, (int[]){2, 1, 0}, bands));
    REQUIRE(read_number(whole, 17) == 17);
    SUBMIT(FAILING(8), GEARS_USES(gears_update(bands[0])));
    REQUIRE_OK(gears_mpi_cut(scope, whole, 1, NULL, RANKS, NULL, (int[]){0, 1, 2}, bands));
    REQUIRE(gears_wait(scope, GEARS_FOREVER) == GEARS_ERROR_FAILED);
    require_poisoned(bands[1], "error 8");
    REQUIRE_OK(close_ranks());
}

TEST(a_tile_may_have_more_views_than_its_copies_are_tracked_for) {
    gears_gear *bands[RANKS];
    open_ranks();
    gears_gear *whole = make_in_bands(3, 200, bands);
    gears_gear *sum = make_on(2, 1);
    for (size_t column = 0; column < 200; column++) {
        gears_gear *view = view_of(whole, (gears_region){0, column, 1, 1});
        SUBMIT(.code = &add_up, GEARS_USES(gears_update(sum), gears_read(view)));
        REQUIRE_OK(gears_destroy(scope, view));
    }
    REQUIRE(read_number(sum, 0) == 199 * 200 / 2);
    REQUIRE_OK(close_ranks());
}

TEST(bad_cuts_and_views_are_refused_with_the_cause_and_break_nothing) {
    gears_gear *bands[RANKS];
    gears_gear *made[2];
    const int *owners = (int[]){0, 1};
    open_ranks();
    gears_gear *whole = make_in_bands(6, 2, bands);
    REQUIRE_ERROR(gears_mpi_cut(scope, bands[0], 2, NULL, 1, NULL, owners, made),
                  GEARS_ERROR_INVALID, "no tile or view");
    REQUIRE_ERROR(gears_mpi_cut(scope, whole, 2, (size_t[]){0, 7}, 1, NULL, owners, made),
                  GEARS_ERROR_INVALID, "beyond the 6 rows");
    REQUIRE_ERROR(gears_mpi_cut(scope, whole, 2, NULL, 1, NULL, (int[]){0, 3}, made),
                  GEARS_ERROR_INVALID, "rank 3, and there are 3");
    REQUIRE_ERROR(gears_mpi_cut(scope, make_counter(0, 1), 1, NULL, 1, NULL, owners, made),
                  GEARS_ERROR_INVALID, "only an array");
    REQUIRE_ERROR(gears_view(scope, bands[1], &(gears_region){1, 0, 2, 1}, made),
                  GEARS_ERROR_INVALID, "out of the bounds of distributed gear 'grid(1, 0)'");
    REQUIRE_ERROR(gears_destroy(scope, bands[1]), GEARS_ERROR_INVALID, "destroyed whole");
    REQUIRE(read_number(whole, 11) == 11);
    REQUIRE_OK(close_ranks());
}
