/* What takes more than 3 ranks to show. It runs on 6. */
#include "ranks.h"

enum {
    MANY = 6
};

static void read_everywhere(gears_scope *to, gears_gear *source, gears_gear *sums[MANY]) {
    for (int reader = MANY - 1; reader >= 0; reader--) {
        sums[reader] = make_on(reader, 1);
        RECORD(to, .code = &add_up, GEARS_USES(gears_update(sums[reader]), gears_read(source)));
    }
}

/* The readers come in the order 5, 4, 3, 2, 1. */
TEST_EACH(a_gear_or_a_view_that_all_read_goes_along_a_tree, 8) {
    size_t length = _i % 2 ? LARGE : 4;
    bool is_recorded = _i / 4;
    gears_gear *sums[MANY];
    open_ranks();
    gears_gear *whole = make_on(0, length + 1);
    gears_gear *source = _i / 2 % 2 ? view_of(whole, (gears_region){0, 0, 1, length}) : whole;
    gears_scope *to = is_recorded ? begin_recording() : scope;
    RECORD(to, .code = &count_run, GEARS_USES(gears_update(whole)));
    read_everywhere(to, source, sums);
    REQUIRE_OK(is_recorded ? gears_replay(scope, end_recording(to)) : GEARS_OK);
    REQUIRE(counts().sends == (uint64_t[]){3, 0, 0, 0, 0, 2}[rank]);
    REQUIRE(counts().receives == (rank > 0));
    int64_t count = (int64_t)gears_region_of(source).columns;
    for (int reader = 0; reader < MANY; reader++) {
        REQUIRE(read_number(sums[reader], 0) == count * (count - 1) / 2);
    }
    REQUIRE_OK(close_ranks());
}

TEST(an_acquire_goes_along_the_tree_too) {
    open_ranks();
    REQUIRE(read_number(make_on(0, LARGE), LARGE - 1) == LARGE - 1);
    REQUIRE(counts().sends == (uint64_t[]){3, 2, 0, 0, 0, 0}[rank]);
    REQUIRE_OK(close_ranks());
}

TEST(a_failure_is_passed_down_the_tree) {
    gears_gear *sums[MANY];
    open_ranks();
    gears_gear *source = make_on(0, LARGE);
    SUBMIT(FAILING(7), GEARS_USES(gears_update(source)));
    read_everywhere(scope, source, sums);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "on rank 0");
    require_poisoned(sums[1], "error 7");
    REQUIRE_OK(close_ranks());
}

TEST(a_cancelled_rank_still_passes_a_gear_on) {
    gears_gear *sums[MANY];
    open_ranks();
    REQUIRE_OK(rank == 5 ? gears_cancel(scope) : GEARS_OK);
    read_everywhere(scope, make_on(0, 4), sums);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "on rank 5");
    REQUIRE(read_number(sums[1], 0) == 6);
    REQUIRE_OK(close_ranks());
}

TEST(random_programs_give_the_serial_result_over_6_ranks) {
    compare_on_ranks((machine_spec){0}, SANITIZED ? 4 : 20);
}
