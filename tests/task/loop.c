/* Loops that split themselves: their range, their failures and their memory. */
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
