/* Loops that split themselves: their range, their failures and their memory. */
#include "task/loop/history.h"

#include "support/tasks.h"
#include "support/watch.h"

typedef struct {
    gears_range range;
    int64_t amount;
} add_frame;

GEARS_CODE(add_to_range, add_frame, f) {
    REQUIRE(f->range.begin < f->range.end && f->range.end - f->range.begin <= f->range.grain);
    for (size_t index = f->range.begin; index < f->range.end; index++) {
        numbers_in(ctx, 0)[index] += f->amount;
    }
    f->amount = 0; /* each piece has a frame of its own */
    return gears_goto(ctx, &count_run);
}

static const struct {
    gears_range range;
    int pieces;
} loops[] = {
    {{0, 1024, 0}, 32}, {{3, 1000, 1}, 997}, {{5, 9, 100}, 1}, {{7, 7, 1}, 0}, {{9, 2, 0}, 0}};

TEST_EACH(a_loop_covers_its_range_once_in_order_with_its_gear, sizeof loops / sizeof loops[0]) {
    start_runtime(2);
    gears_gear *vector = make_vector(1024);
    gears_range range = loops[_i].range;
    SUBMIT(.code = &add_to_range, .arguments = &(add_frame){range, 5}, .flags = GEARS_LOOP,
           GEARS_USES(gears_update(vector)));
    SUBMIT(DIGIT(1), GEARS_USES(gears_update(vector)));
    for (size_t index = 0; index < 1024; index++) {
        int64_t added = index >= range.begin && index < range.end ? 5 : 0;
        REQUIRE(read_number(vector, index) == 10 * ((int64_t)index + added) + 1);
    }
    ck_assert_int_eq(runs, loops[_i].pieces);
    finish_runtime();
}

/* ---- The pieces. They are compared by their number, and a sum that any other cut would change. */

static _Atomic uint64_t piece_sum;

static uint64_t hash_of_piece(size_t begin, size_t end) {
    uint64_t state = begin * 31 + end;
    return test_random(&state, UINT64_MAX);
}

GEARS_CODE(sum_piece, gears_range, range) {
    piece_sum += hash_of_piece(range->begin, range->end);
    return gears_goto(ctx, &count_run);
}

static void take_off_halves(size_t begin, size_t end, size_t grain) {
    if (end - begin <= grain) {
        piece_sum -= hash_of_piece(begin, end);
        runs--;
        return;
    }
    size_t middle = begin + (end - begin) / 2;
    take_off_halves(begin, middle, grain);
    take_off_halves(middle, end, grain);
}

TEST_EACH(a_grain_gives_the_pieces_of_halving_on_any_workers_and_route, 4) {
    start_runtime((size_t[]){1, 2, 3, 7}[_i]);
    uint64_t seed = (uint64_t)_i;
    for (int round = 0; round < 100; round++) {
        size_t length = 1 + test_random(&seed, round % 10 == 0 ? SIZE_MAX : 1U << round % 12);
        size_t begin = test_random(&seed, SIZE_MAX - length + 1);
        size_t grain = length / 2000 + 1 + test_random(&seed, length >> round % 9 | 1);
        SUBMIT(.code = &sum_piece, .arguments = &(gears_range){begin, begin + length, grain},
               .flags = GEARS_LOOP, .priority = round % 7 == 0 ? GEARS_HIGH : GEARS_NORMAL);
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        take_off_halves(begin, begin + length, grain);
        REQUIRE(piece_sum == 0 && runs == 0);
    }
    stop_runtime();
}

/* The terms cancel if the pieces join up. */
GEARS_CODE(sum_boundaries, gears_range, range) {
    REQUIRE(range->begin < range->end && range->end - range->begin <= range->grain);
    piece_sum += hash_of_piece(0, range->end) - hash_of_piece(0, range->begin);
    return gears_goto(ctx, &count_run);
}

static void require_pieces(size_t length, int64_t past_ns, int past_loops, size_t per_worker) {
    loop_history *history = gears_loop_history(runtime, &sum_boundaries, length);
    for (int loop = 0; loop < past_loops; loop++) {
        gears_loop_note_time(history, past_ns);
    }
    runs = 0;
    piece_sum = hash_of_piece(0, 0) - hash_of_piece(0, length);
    SUBMIT(.code = &sum_boundaries, .arguments = &(gears_range){.end = length},
           .flags = GEARS_LOOP);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(piece_sum == 0);
    ck_assert_uint_eq((size_t)runs, lesser(length, per_worker * gears_runtime_workers(runtime)));
}

TEST_EACH(with_no_grain_a_loop_that_has_been_short_has_fewer_pieces, 4) {
    size_t length = (size_t[]){2, 50, 1001, SIZE_MAX}[_i];
    start_runtime(3);
    require_pieces(length, 0, 0, 16);
    require_pieces(length, 1000, 2, 16);
    require_pieces(length, 1000, 20, 1);
    require_pieces(length, 120000, 20, 4);
    require_pieces(length, 1000000, 1, 16);
    stop_runtime();
}

/* ---- Failure and memory. */

GEARS_CODE(fail_from_40, gears_range, range) {
    return range->begin >= 40 ? gears_fail(ctx, "at %zu", range->begin) : gears_exit(ctx);
}

TEST(a_failing_loop_reports_its_lowest_failure) {
    start_runtime(4);
    SUBMIT(.code = &fail_from_40, .arguments = &(gears_range){0, 100, 1}, .flags = GEARS_LOOP);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "at 40");
    REQUIRE_ERROR(gears_submit(scope, &(gears_task){.code = &count_run, .flags = GEARS_LOOP}),
                  GEARS_ERROR_INVALID, "gears_range");
    stop_runtime();
}

GEARS_CODE(count_in_bounded_memory, gears_range, range) {
    REQUIRE(range->end == range->begin + 1 && watch_live_blocks() < 12000);
    return gears_goto(ctx, &count_run);
}

TEST_EACH(a_fine_loop_needs_little_memory_on_any_route, 4) {
    start_runtime(2);
    SUBMIT(.code = &count_in_bounded_memory, .arguments = &(gears_range){0, 50000, 1},
           .priority = (gears_priority)(_i % 3 - 1),
           .flags = _i == 3 ? GEARS_LOOP | GEARS_BLOCKING : GEARS_LOOP);
    finish_runtime();
    ck_assert_int_eq(runs, 50000);
}
