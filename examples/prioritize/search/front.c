/* Choosing the orders to offer, and completing them. */
#include "prioritize/search/evolve.h"

#include "prioritize/search/seeds.h"

#include <stdlib.h>
#include <string.h>

/* The least product of the objectives: from there, 1% less of one costs over 1% more of the other.
 * That depends on no unit, and on no other point. */
static size_t recommend(const member *members, size_t count) {
    size_t best = 0;
    for (size_t index = 1; index < count; index++) {
        order_score own = members[index].score;
        order_score rival = members[best].score;
        if ((double)own.positions * (double)own.ticks <=
            (double)rival.positions * (double)rival.ticks) {
            best = index;
        }
    }
    return best;
}

/* The member that is farthest from those that are kept, which both ends are. */
static size_t loneliest(const member *members, size_t count, const bool *is_kept) {
    const member *last = &members[count - 1];
    size_t best = 0;
    double farthest = -1;
    for (size_t before = 0, after = 1; after < count; after++) {
        for (size_t index = before + 1; is_kept[after] && index < after; index++) {
            double back = front_distance(members, last, &members[before], &members[index]);
            double ahead = front_distance(members, last, &members[index], &members[after]);
            if (back > farthest && ahead > farthest) {
                farthest = back < ahead ? back : ahead;
                best = index;
            }
        }
        before = is_kept[after] ? after : before;
    }
    return best;
}

static bool *thin(const member *members, size_t count, size_t recommended, order_score greedy,
                  size_t most) {
    bool *is_kept = program_allocate(count, sizeof *is_kept);
    size_t as_good = 0;
    while (members[as_good].score.positions > greedy.positions) {
        as_good++;
    }
    const size_t spared[LEAST_POINTS] = {0, count - 1, recommended, as_good};
    size_t kept = 0;
    for (size_t index = 0; index < LEAST_POINTS; index++) {
        kept += !is_kept[spared[index]];
        is_kept[spared[index]] = true;
    }
    for (; kept < most && kept < count; kept++) {
        is_kept[loneliest(members, count, is_kept)] = true;
    }
    return is_kept;
}

front front_choose(member *members, size_t count, order_score greedy, size_t most,
                   const uint32_t *pool, size_t tests) {
    sort_into_fronts(members, count);
    while (members[count - 1].rank > 0) {
        count--;
    }
    size_t recommended = recommend(members, count);
    bool *is_kept = thin(members, count, recommended, greedy, most);
    front result = {0};
    result.points = arena_allocate(&result.memory, count, sizeof(point));
    for (size_t index = 0; index < count; index++) {
        if (is_kept[index]) {
            uint32_t *order = arena_allocate(&result.memory, tests, sizeof *order);
            memcpy(order, pool + members[index].row * tests, tests * sizeof *order);
            result.recommended = index == recommended ? result.count : result.recommended;
            result.points[result.count++] = (point){order, members[index].score};
        }
    }
    free(is_kept);
    return result;
}

/* The given order is settled to its end, and the greedy one not at all. */
front front_of_baselines(const problem *job) {
    size_t tests = job->coverage.tests;
    front both = {.count = 2};
    both.points = arena_allocate(&both.memory, 2, sizeof(point));
    uint32_t *orders = arena_allocate(&both.memory, 2 * tests, sizeof *orders);
    both.points[0] = (point){orders, {.length = tests}};
    both.points[1] = (point){orders + tests, {.length = 0}};
    order_as_given(both.points[0].order, tests);
    return both;
}

typedef struct {
    const problem *job;
    point *target;
} complete_frame;

GEARS_CODE(complete, complete_frame, frame) {
    const matrix *table = &frame->job->coverage;
    point *target = frame->target;
    greedy_complete(table, (greedy_rule){.goes_on = true}, target->order, target->score.length);
    target->score = score_order(table, frame->job->ticks, target->order);
    return gears_exit(ctx);
}

void front_complete(gears_scope *scope, const problem *job, front *orders) {
    for (size_t index = 0; index < orders->count; index++) {
        complete_frame frame = {job, &orders->points[index]};
        program_check(gears_submit(scope, &(gears_task){.code = &complete, .arguments = &frame}));
    }
}
