/* Where tasks run, what is sent, and what each rank holds. */
#include "ranks.h"

static size_t length_for(int run) {
    return (size_t[]){64, 65, 8064, 8065}[run]; /* those that fill a short and an eager message */
}

TEST(a_task_runs_where_its_first_write_lives_or_else_its_first_read) {
    open_ranks();
    gears_gear *on[] = {make_on(0, 1), make_on(1, 1), make_on(2, 1)};
    SUBMIT(.code = &count_run,
           GEARS_USES(gears_read(on[0]), gears_update(on[2]), gears_update(on[1])));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(on[2]), gears_read(on[1])));
    SUBMIT(.code = &count_run);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(runs == (int[]){1, 0, 2}[rank] && counts().tasks == (uint64_t)runs);
    REQUIRE(counts().rank == rank && counts().ranks == RANKS);
    REQUIRE_OK(close_ranks());
}

TEST_EACH(a_copy_is_kept_until_the_next_write_and_only_where_it_is_needed, 4) {
    size_t length = length_for(_i);
    uint64_t bytes = length * sizeof(int64_t);
    open_ranks();
    gears_gear *source = make_on(0, length);
    gears_gear *sum = make_on(1, length);
    for (int round = 1; round <= 2; round++) {
        SUBMIT(DIGIT(round), GEARS_USES(gears_update(source)));
        for (int task = 0; task < 3; task++) {
            SUBMIT(ADD(sum, source));
        }
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    REQUIRE(counts().sends == (rank == 0 ? 2 : 0) && counts().receives == (rank == 1 ? 2 : 0));
    REQUIRE(counts().bytes_sent == counts().sends * bytes);
    REQUIRE(counts().bytes_held == (uint64_t[]){1, 2, 0}[rank] * bytes);
    SUBMIT(DIGIT(0), GEARS_USES(gears_update(source)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(counts().bytes_held == (rank < 2 ? bytes : 0));
    int64_t last = (int64_t)length - 1;
    REQUIRE(read_number(sum, length - 1) == last + 3 * (10 * last + 1) + 3 * (100 * last + 12));
    REQUIRE_OK(close_ranks());
}

TEST(a_copy_that_is_forgotten_is_freed_and_sent_again_when_it_is_needed) {
    open_ranks();
    gears_gear *source = make_on(0, 2);
    gears_gear *sum = make_on(1, 2);
    for (int round = 0; round < 2; round++) {
        SUBMIT(ADD(sum, source));
        REQUIRE_OK(gears_mpi_forget(scope, source));
    }
    REQUIRE(counts().receives == (rank == 1 ? 2 : 0) && counts().bytes_held == (rank < 2 ? 16 : 0));
    REQUIRE(read_number(sum, 1) == 3);
    REQUIRE_OK(close_ranks());
}

GEARS_CODE(swap, gears_no_frame, frame) {
    for (size_t index = 0; index < gears_slot(ctx, 0)->array.columns; index++) {
        int64_t first = numbers_in(ctx, 0)[index];
        numbers_in(ctx, 0)[index] = numbers_in(ctx, 1)[index];
        numbers_in(ctx, 1)[index] = first;
    }
    return gears_exit(ctx);
}

TEST_EACH(what_a_task_writes_of_another_rank_goes_back_once, 4) {
    open_ranks();
    gears_gear *here = make_on(0, length_for(_i));
    gears_gear *there = make_on(1, length_for(_i));
    SUBMIT(DIGIT(7), GEARS_USES(gears_update(here)));
    SUBMIT(.code = &swap, GEARS_USES(gears_update(here), gears_update(there), gears_write(there)));
    SUBMIT(ADD(here, there));
    REQUIRE(counts().sends == (rank < 2) && counts().receives == (rank < 2));
    REQUIRE(read_number(there, 0) == 7 && read_number(here, 0) == 7);
    REQUIRE_OK(close_ranks());
}

GEARS_CODE(negate, gears_no_frame, frame) {
    const gears_array *array = &gears_slot(ctx, 1)->array;
    for (size_t index = 0; index < array->rows * array->columns; index++) {
        numbers_in(ctx, 1)[index / array->columns * array->stride + index % array->columns] *= -1;
    }
    return gears_exit(ctx);
}

TEST_EACH(a_borrowed_matrix_with_gaps_travels_both_ways_and_keeps_them, 2) {
    enum {
        STRIDE = 40
    };
    static int64_t values[300 * STRIDE];
    size_t rows = _i ? 300 : 3;
    for (size_t index = 0; index < rows * STRIDE; index++) {
        values[index] = (int64_t)index;
    }
    atomic_int releases = 0;
    gears_data data = {GEARS_ARRAY,
                       .array = {rank == 2 ? values : NULL, 8, rows, 30, STRIDE, GEARS_HOST}};
    gears_gear *matrix = NULL;
    open_ranks();
    REQUIRE_OK(gears_mpi_borrow(scope, &data, 2, count_cleanup, &releases, &matrix));
    gears_gear *elsewhere = make_on(0, 1);
    SUBMIT(.code = &negate, GEARS_USES(gears_update(elsewhere), gears_update(matrix)));
    REQUIRE_OK(close_ranks());
    REQUIRE(releases == (rank == 2));
    for (size_t index = 0; rank == 2 && index < rows * STRIDE; index++) {
        REQUIRE(values[index] == (index % STRIDE < 30 ? -(int64_t)index : (int64_t)index));
    }
}

TEST(tiles_have_the_shapes_of_a_split_and_no_memory_until_they_are_used) {
    gears_gear *tiles[6];
    open_ranks();
    REQUIRE_OK(gears_mpi_tile(scope, GEARS_MATRIX(int64_t, NULL, 5, 1000001), 2, 3,
                              (int[]){0, 1, 2, 2, 1, 0}, tiles));
    for (size_t index = 0; index < 6; index++) {
        const gears_array *shape = &gears_data_of(tiles[index])->array;
        REQUIRE(shape->rows == 3 - index / 3 && shape->columns == 333333U + (index % 3 < 2) &&
                !shape->pointer);
    }
    REQUIRE(counts().bytes_held == 0);
    SUBMIT(.code = &count_run, GEARS_USES(gears_write(tiles[3])));
    REQUIRE(counts().bytes_held == (rank == 2 ? 2 * 333334 * 8 : 0));
    REQUIRE_OK(close_ranks());
}

TEST(to_acquire_for_writing_gives_the_owner_the_memory_and_ends_the_copies) {
    gears_gear *pair = NULL;
    open_ranks();
    REQUIRE_OK(gears_mpi_create(scope, GEARS_VALUE(int64_t[2], NULL), 1, &pair));
    for (int64_t value = 1; value <= 2; value++) {
        REQUIRE_OK(gears_acquire(scope, gears_write(pair), GEARS_FOREVER, NULL));
        int64_t *own = gears_data_of(pair)->user.pointer;
        REQUIRE((own != NULL) == (rank == 1));
        if (own) {
            own[0] = own[1] = value;
        }
        REQUIRE_ERROR(gears_submit(scope, &(gears_task){&count_run, GEARS_USES(gears_read(pair))}),
                      GEARS_ERROR_INVALID, "'#1' is acquired");
        REQUIRE_OK(gears_release(scope, pair));
        REQUIRE_OK(gears_acquire(scope, gears_read(pair), GEARS_FOREVER, NULL));
        REQUIRE(((int64_t *)gears_data_of(pair)->user.pointer)[1] == value);
        REQUIRE_OK(gears_release(scope, pair));
        REQUIRE(!gears_data_of(pair)->user.pointer);
    }
    REQUIRE_OK(close_ranks());
}
