/* Copies of every shape, around the sizes of the staging chunks. */
#include "gpu.h"

enum {
    SMALL_CHUNK = (16 << 10) / sizeof(int64_t),
    LARGE_CHUNK = (2 << 20) / sizeof(int64_t)
};

TEST_EACH(vectors_cross_whole_from_ordinary_and_from_pinned_memory, 2) {
    const size_t lengths[] = {1, SMALL_CHUNK, SMALL_CHUNK + 1, LARGE_CHUNK, 8L * LARGE_CHUNK + 1};
    start_runtime(2);
    uint64_t total = 0;
    for (size_t index = 0; index < sizeof lengths / sizeof lengths[0]; index++) {
        gears_gear *vector = make_matrix(1, lengths[index], _i ? GEARS_PINNED : GEARS_HOST);
        SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
        require_appended(vector, 10, 1);
        total += lengths[index];
        REQUIRE_MOVED(total, total);
    }
    stop_runtime();
}

/* The budget makes each tile lie on the device with a stride of its own. */
TEST_EACH(tiles_cross_whole_whether_a_chunk_holds_many_rows_or_less_than_one, 4) {
    size_t rows = _i % 2 ? 3 : 1001;
    size_t columns = _i % 2 ? 2 * LARGE_CHUNK + 10 : 1002;
    start_runtime_with_budget(2, rows * columns * sizeof(int64_t) - 1);
    gears_gear *whole = make_matrix(rows, columns, _i / 2 ? GEARS_PINNED : GEARS_HOST);
    gears_gear *tiles[2];
    REQUIRE_OK(gears_tile(scope, whole, 1, 2, tiles));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(tiles[0])));
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(tiles[1])));
    require_appended(whole, 10, 1);
    REQUIRE_MOVED(rows * columns, rows * columns);
    stop_runtime();
}

TEST(the_gaps_of_a_borrowed_matrix_are_left_alone) {
    start_runtime(1);
    int64_t values[] = {1, 2, -1, 3, 4, -1};
    gears_data *data = GEARS_MATRIX(int64_t, values, 2, 2);
    data->array.stride = 3;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_borrow(scope, data, NULL, NULL, &gear));
    SUBMIT(GPU_DIGIT(5, 0), GEARS_USES(gears_update(gear)));
    REQUIRE_OK(gears_destroy(scope, gear));
    REQUIRE_MOVED(4, 4);
    REQUIRE(memcmp(values, (int64_t[]){15, 25, -1, 35, 45, -1}, sizeof values) == 0);
    stop_runtime();
}

/* A large chunk is drained by whole cache lines, and its two ends by bytes. */
TEST_EACH(a_large_array_comes_back_exactly_wherever_it_starts_in_a_cache_line, 8) {
    static int64_t values[LARGE_CHUNK + 16];
    size_t first = 1 + (size_t)_i;
    size_t end = first + LARGE_CHUNK - 3;
    start_runtime(2);
    gears_gear *gear = NULL;
    REQUIRE_OK(
        gears_borrow(scope, GEARS_VECTOR(int64_t, values + first, end - first), NULL, NULL, &gear));
    SUBMIT(GPU_DIGIT(7, 0), GEARS_USES(gears_update(gear)));
    finish_runtime();
    for (size_t index = 0; index < sizeof values / sizeof *values; index++) {
        REQUIRE(values[index] == (index >= first && index < end ? 7 : 0));
    }
}

TEST(large_copies_of_ordinary_memory_go_on_beside_a_long_kernel) {
    start_runtime(2);
    gears_gear *busy = make_number(0);
    gears_gear *vector = make_vector(LARGE_CHUNK);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(vector)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    SUBMIT(GPU_DIGIT(1, 100L * SLOW), GEARS_USES(gears_update(busy)));
    SUBMIT(GPU_DIGIT(3, 0), GEARS_USES(gears_update(vector)));
    require_appended(vector, 1000, 123);
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, NULL);
    finish_runtime();
}

TEST(destroying_the_runtime_brings_a_large_borrowed_array_back) {
    static int64_t values[2 * LARGE_CHUNK];
    start_runtime(2);
    gears_gear *gear = NULL;
    REQUIRE_OK(
        gears_borrow(scope, GEARS_VECTOR(int64_t, values, 2L * LARGE_CHUNK), NULL, NULL, &gear));
    SUBMIT(GPU_DIGIT(7, 0), GEARS_USES(gears_update(gear)));
    finish_runtime();
    REQUIRE(values[0] == 7 && values[2 * LARGE_CHUNK - 1] == 7);
}

TEST(copies_go_on_while_every_worker_is_busy) {
    start_runtime(1);
    gears_gear *vector = make_vector(8L * LARGE_CHUNK);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    SUBMIT(GPU_DIGIT(1, 0), GEARS_USES(gears_update(vector)));
    await_launches(1);
    gate = 1;
    require_appended(vector, 10, 1);
    finish_runtime();
}
