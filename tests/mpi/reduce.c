/* Reductions, commuting updates and scratch over the ranks. */
#include "ranks.h"

/* It is not associative, so its result spells out the tree. */
static void mix(void *into, const void *from, size_t count, void *user) {
    (void)user;
    for (size_t index = 0; index < count; index++) {
        uint64_t *left = (uint64_t *)into + index;
        uint64_t right = ((const uint64_t *)from)[index];
        *left = *left == 0 || right == 0 ? *left + right : (*left * 31 + right) * 1000003;
    }
}

static const gears_operator spelling = {"spelling", 8, &(uint64_t){0}, .combine = mix};

GEARS_CODE(contribute, int64_t, value) {
    *numbers_in(ctx, 0) += *value;
    return gears_goto(ctx, &count_run);
}

#define CONTRIBUTE(to, total, op, value, place)                                                    \
    RECORD(to, .code = &contribute, .arguments = &(int64_t){value},                                \
           GEARS_USES(gears_reduce(total, op), gears_read(place)))

static int64_t spell_in_one_process(int count) {
    start_runtime(2);
    gears_gear *total = make_number(0);
    gears_gear *place = make_number(0);
    for (int index = 0; index < count; index++) {
        CONTRIBUTE(scope, total, &spelling, index + 1, place);
    }
    int64_t result = read_number(total, 0);
    finish_runtime();
    return result;
}

TEST_EACH(the_tree_is_that_of_one_process_wherever_the_tasks_run_and_replayed_or_not, 2) {
    static const int sizes[] = {1, 2, 3, 5, 7, 16, 17, 31, 100, 300};
    uint64_t seed = 5;
    for (const int *count = sizes; count < sizes + sizeof sizes / sizeof *sizes; count++) {
        int64_t expected = spell_in_one_process(*count);
        open_ranks();
        gears_gear *on[] = {make_on(0, 1), make_on(1, 1), make_on(2, 1)};
        gears_gear *total = make_on(*count % RANKS, 1);
        gears_scope *to = _i ? begin_recording() : scope;
        for (int index = 0, where = 0; index < *count; index++) {
            where = test_random(&seed, 3) == 0 ? (int)test_random(&seed, RANKS) : where;
            CONTRIBUTE(to, total, &spelling, index + 1, on[where]);
        }
        REQUIRE_OK(_i ? gears_replay(scope, end_recording(to)) : GEARS_OK);
        REQUIRE(read_number(total, 0) == expected);
        REQUIRE_OK(close_ranks());
    }
}

TEST(a_reduction_does_not_place_its_tasks_and_only_subtrees_are_sent) {
    open_ranks();
    gears_gear *on[] = {make_on(0, 1), make_on(1, 1), make_on(2, 1)};
    gears_gear *total = make_on(0, 1);
    for (int index = 0; index < 3 * 64; index++) {
        CONTRIBUTE(scope, total, GEARS_SUM(int64_t), 1, on[index / 64]);
    }
    REQUIRE(all_bytes_sent() == 2 * sizeof(int64_t) && runs == 64 && counts().tasks == 64);
    REQUIRE(read_number(total, 0) == 192);
    REQUIRE_OK(close_ranks());
}

TEST(a_reduction_into_a_view_reaches_each_owner) {
    gears_gear *bands[RANKS];
    open_ranks();
    gears_gear *whole = make_in_bands(3, 1, bands);
    gears_gear *lower = view_of(whole, (gears_region){1, 0, 2, 1});
    SUBMIT(.code = &add_to,
           GEARS_USES(gears_reduce(lower, GEARS_SUM(int64_t)), gears_read(make_on(0, 2))));
    CONTRIBUTE(scope, lower, GEARS_SUM(int64_t), 10, make_on(2, 1));
    CONTRIBUTE(scope, bands[2], GEARS_MAX(int64_t), 0, make_on(0, 1));
    REQUIRE(read_number(whole, 1) == 11 && read_number(whole, 2) == 2);
    REQUIRE_OK(close_ranks());
}

GEARS_CODE(add_own_row, gears_no_frame, frame) {
    *numbers_in(ctx, 0) += 100 * (int64_t)gears_region_of(gears_slot_gear(ctx, 0)).row;
    return gears_exit(ctx);
}

TEST(a_contribution_knows_where_its_tile_lies) {
    gears_gear *bands[RANKS];
    open_ranks();
    make_in_bands(3, 1, bands);
    SUBMIT(.code = &add_own_row, GEARS_USES(gears_reduce(bands[2], GEARS_SUM(int64_t))));
    REQUIRE(read_number(bands[2], 0) == 202);
    REQUIRE_OK(close_ranks());
}

TEST_EACH(a_contribution_that_fails_or_is_cancelled_poisons_the_gear, 2) {
    open_ranks();
    gears_gear *total = make_on(0, 1);
    CONTRIBUTE(scope, total, GEARS_SUM(int64_t), 1, make_on(1, 1));
    SUBMIT(.code = _i ? &endless : &fail_with, .arguments = &(int){7}, .argument_size = sizeof(int),
           GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t)), gears_read(make_on(2, 1))));
    REQUIRE_OK(_i && rank == 2 ? gears_cancel(scope) : GEARS_OK);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), _i ? GEARS_ERROR_CANCELLED : GEARS_ERROR_FAILED,
                  "on rank 2");
    require_poisoned(total, _i ? "cancelled" : "error 7");
    REQUIRE_OK(close_ranks());
}

TEST(bad_reductions_are_refused_with_the_cause_and_break_nothing) {
    open_ranks();
    gears_gear *total = make_on(1, 2);
    gears_gear *view = view_of(total, (gears_region){0, 1, 1, 1});
    gears_task twice = {&count_run,
                        GEARS_USES(gears_read(view), gears_reduce(total, GEARS_SUM(int64_t)))};
    REQUIRE_ERROR(gears_submit(scope, &twice), GEARS_ERROR_INVALID, "may use it in no other way");
    gears_task without = {&count_run, GEARS_USES(gears_reduce(total, NULL))};
    REQUIRE_ERROR(gears_submit(scope, &without), GEARS_ERROR_INVALID, "is NULL");
    REQUIRE_ERROR(gears_acquire(scope, gears_reduce(total, &spelling), GEARS_FOREVER, NULL),
                  GEARS_ERROR_INVALID, "no valid mode");
    REQUIRE_OK(close_ranks());
}

GEARS_CODE(append_through_scratch, int64_t, digit) {
    *numbers_in(ctx, 0) = *numbers_in(ctx, 1) * 10;
    *numbers_in(ctx, 1) = *numbers_in(ctx, 0) + *digit;
    return gears_goto(ctx, &count_run);
}

TEST(a_commuting_update_is_a_plain_one_and_scratch_places_nothing) {
    open_ranks();
    gears_gear *number = make_on(2, 1);
    for (int64_t digit = 1; digit <= 5; digit++) {
        SUBMIT(.code = &append_through_scratch, .arguments = &digit,
               GEARS_USES(gears_scratch(8), gears_commute(number)));
    }
    REQUIRE(read_number(number, 0) == 12345 && runs == (rank == 2 ? 5 : 0));
    REQUIRE_OK(close_ranks());
}
