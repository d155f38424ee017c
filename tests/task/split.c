/* Splitting a gear into slices and tiles, and the dependencies between the whole and its parts. */
#include "support/tasks.h"

#include <pthread.h>

TEST(slices_cover_a_vector_evenly) {
    start_runtime(1);
    gears_gear *slices[4];
    REQUIRE_OK(gears_split(scope, make_vector(10), 4, slices));
    for (size_t index = 0; index < 4; index++) {
        ck_assert_uint_eq(gears_data_of(slices[index])->array.columns, index < 2 ? 3 : 2);
        ck_assert_int_eq(read_number(slices[index], 0), ((int64_t[]){0, 3, 6, 8})[index]);
    }
    stop_runtime();
}

TEST(tiles_split_again_and_the_whole_is_every_part) {
    start_runtime(4);
    int64_t values[3][4] = {{0}};
    gears_gear *whole = NULL;
    gears_gear *tiles[4];
    gears_gear *rows[2];
    REQUIRE_OK(gears_borrow(scope, GEARS_MATRIX(int64_t, values, 3, 4), NULL, NULL, &whole));
    REQUIRE_OK(gears_tile(scope, whole, 2, 2, tiles));
    REQUIRE_OK(gears_split(scope, tiles[1], 2, rows));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(rows[1])));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(whole)));
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(tiles[1])));
    SUBMIT(DIGIT(4), GEARS_USES(gears_update(tiles[2]), gears_read(whole)));
    finish_runtime();
    int64_t expected[3][4] = {{2, 2, 23, 23}, {2, 2, 123, 123}, {24, 24, 2, 2}};
    REQUIRE(memcmp(values, expected, sizeof values) == 0);
}

TEST(slices_are_written_at_the_same_time) {
    start_runtime(2);
    gears_gear *slices[2];
    REQUIRE_OK(gears_split(scope, make_vector(2), 2, slices));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(slices[0])));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(slices[1])));
    test_await(&at_gate, 2);
    gate = 1;
    finish_runtime();
}

TEST(parts_come_after_what_was_submitted_on_the_whole) {
    start_runtime(2);
    gears_gear *whole = make_vector(2);
    gears_gear *slices[2];
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(whole)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(whole)));
    REQUIRE_OK(gears_split(scope, whole, 2, slices));
    SUBMIT(DIGIT(3), GEARS_USES(gears_update(slices[1])));
    test_sleep_ms(10);
    gate = 1;
    ck_assert_int_eq(read_number(whole, 1), 123);
    finish_runtime();
}

TEST(a_cut_that_cannot_be_made_is_refused) {
    start_runtime(1);
    gears_gear *whole = make_vector(4);
    gears_gear *parts[5];
    REQUIRE_ERROR(gears_split(scope, whole, 0, parts), GEARS_ERROR_INVALID, "cannot make");
    REQUIRE_ERROR(gears_split(scope, whole, 5, parts), GEARS_ERROR_INVALID, "1 by 5 parts");
    REQUIRE_ERROR(gears_split(scope, NULL, 1, parts), GEARS_ERROR_INVALID, "only an array");
    REQUIRE_OK(gears_split(scope, whole, 2, parts));
    REQUIRE_ERROR(gears_split(scope, whole, 4, parts), GEARS_ERROR_INVALID, "overlap");
    REQUIRE_ERROR(gears_destroy(scope, parts[0]), GEARS_ERROR_INVALID, "whole");
    REQUIRE_OK(gears_destroy(scope, whole));
    finish_runtime();
}

TEST(a_cut_into_too_many_parts_is_refused) {
    start_runtime(1);
    gears_gear *whole = NULL;
    gears_gear *part = NULL;
    REQUIRE_OK(gears_create(scope, GEARS_MATRIX(char, NULL, 4097, 4096), &whole));
    REQUIRE_ERROR(gears_tile(scope, whole, 4097, 4096, &part), GEARS_ERROR_LIMIT,
                  "at most 16777216 parts");
    finish_runtime();
}

GEARS_CODE(increment_all, gears_no_frame, frame) {
    for (size_t index = 0; index < gears_slot(ctx, 0)->array.columns; index++) {
        numbers_in(ctx, 0)[index]++;
    }
    return gears_exit(ctx);
}

static void *split_down_to_elements(void *gear) {
    gears_gear *halves[2];
    if (gears_data_of(gear)->array.columns > 1) {
        REQUIRE_OK(gears_split(scope, gear, 2, halves));
        split_down_to_elements(halves[0]);
        SUBMIT(.code = &increment_all, GEARS_USES(gears_update(gear)));
        split_down_to_elements(halves[1]);
    }
    return NULL;
}

TEST(one_thread_may_split_what_another_submits_on) {
    start_runtime(2);
    for (int round = 0; round < 50; round++) {
        gears_gear *whole = make_vector(64);
        pthread_t splitter;
        pthread_create(&splitter, NULL, split_down_to_elements, whole);
        for (int index = 0; index < 200; index++) {
            SUBMIT(.code = &increment_all, GEARS_USES(gears_update(whole)));
        }
        pthread_join(splitter, NULL);
        for (size_t index = 0; index < 64; index++) {
            REQUIRE(read_number(whole, index) == (int64_t)index + 200 + 6);
        }
    }
    finish_runtime();
}
