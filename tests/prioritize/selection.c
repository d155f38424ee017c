#include "prioritize/search/evolve.h"
#include "support/test.h"

static member scored(uint64_t ticks, uint64_t positions, uint32_t row) {
    return (member){{positions, ticks, 10}, .row = row};
}

static bool beats(const member *one, const member *other) {
    order_score own = one->score;
    order_score rival = other->score;
    bool is_tie = own.ticks == rival.ticks && own.positions == rival.positions;
    return is_tie ? one->row < other->row
                  : own.ticks <= rival.ticks && own.positions <= rival.positions;
}

/* The scores are few, so ties in one objective or in both are common. */
TEST_EACH(a_rank_is_one_more_than_the_highest_of_those_that_beat_it, 20) {
    member members[60];
    uint64_t seed = (uint64_t)_i + 1;
    for (uint32_t row = 0; row < 60; row++) {
        uint64_t ticks = test_random(&seed, 9);
        members[row] = scored(ticks, test_random(&seed, 9), row);
    }
    sort_by_merit(members, 60);
    for (size_t index = 0; index < 60; index++) {
        uint32_t expected = 0;
        for (size_t other = 0; other < 60; other++) {
            if (beats(&members[other], &members[index]) && members[other].rank >= expected) {
                expected = members[other].rank + 1;
            }
        }
        REQUIRE(members[index].rank == expected);
        REQUIRE(index == 0 || members[index - 1].rank <= members[index].rank);
    }
}

/* Rows 1 to 3 have gaps of 0.2 + 0.9, 0.5 + 0.2 and 0.8 + 0.1. By time alone, which is much the
 * larger number, row 3 would come first. */
TEST(the_ends_come_first_and_then_the_widest_gaps_as_shares_of_each_range) {
    member members[] = {scored(0, 100, 0), scored(1000, 25, 1), scored(2000, 10, 2),
                        scored(6000, 5, 3), scored(10000, 0, 4)};
    const uint32_t expected[] = {0, 4, 1, 3, 2};
    sort_by_merit(members, 5);
    for (size_t index = 0; index < 5; index++) {
        REQUIRE(members[index].row == expected[index]);
    }
}

TEST(better_parents_have_more_children_and_about_half_are_crossed) {
    enum {
        SIZE = 1000,
        TESTS = 50
    };
    static member members[2 * SIZE];
    static birth plans[SIZE];
    for (uint32_t row = 0; row < 2 * SIZE; row++) {
        members[row] = scored(row, row, row);
    }
    plan_births(members, SIZE, TESTS, &(uint64_t){1}, plans);
    size_t of_better_half = 0;
    size_t crossed = 0;
    for (uint32_t index = 0; index < SIZE; index++) {
        birth plan = plans[index];
        REQUIRE(plan.child == SIZE + index && plan.mother < SIZE && plan.father < SIZE);
        REQUIRE(plan.cut <= 10 && plan.from < TESTS && plan.to < TESTS);
        REQUIRE(plan.from < 10 || plan.to < 10);
        of_better_half += plan.mother < SIZE / 2;
        crossed += plan.cut > 0 && plan.father != plan.mother;
    }
    REQUIRE(of_better_half > 700 && of_better_half < 800);
    REQUIRE(crossed > 450 && crossed < 550);
}
