#include "prioritize/search/evolve.h"

#include "common/random.h"

#include <math.h>
#include <stdlib.h>

/* The row settles every tie, so no result depends on how qsort works. */
static int by_rank_and_time(const void *left, const void *right) {
    const member *one = left;
    const member *other = right;
    int order = COMPARE(one->rank, other->rank);
    order = order ? order : COMPARE(one->score.ticks, other->score.ticks);
    order = order ? order : COMPARE(one->score.positions, other->score.positions);
    return order ? order : COMPARE(one->row, other->row);
}

static int by_merit(const void *left, const void *right) {
    const member *one = left;
    const member *other = right;
    if (one->rank == other->rank && one->crowding != other->crowding) {
        return one->crowding > other->crowding ? -1 : 1;
    }
    return by_rank_and_time(left, right);
}

/* In order of time, a member belongs to the first front whose newest has more positions. Those
 * newest rise from front to front, so a binary search finds it. */
void sort_into_fronts(member *members, size_t count) {
    for (size_t index = 0; index < count; index++) {
        members[index].rank = 0;
    }
    qsort(members, count, sizeof *members, by_rank_and_time);
    uint64_t *newest = program_allocate(count, sizeof *newest);
    uint32_t fronts = 0;
    for (member *next = members; next < members + count; next++) {
        for (uint32_t end = fronts; next->rank < end;) {
            uint32_t middle = (next->rank + end) / 2;
            if (newest[middle] > next->score.positions) {
                end = middle;
            } else {
                next->rank = middle + 1;
            }
        }
        newest[next->rank] = next->score.positions;
        fronts += next->rank == fronts;
    }
    free(newest);
    qsort(members, count, sizeof *members, by_rank_and_time);
}

double front_distance(const member *first, const member *last, const member *earlier,
                      const member *later) {
    double time_range = (double)(last->score.ticks - first->score.ticks);
    double position_range = (double)(first->score.positions - last->score.positions);
    return (double)(later->score.ticks - earlier->score.ticks) / time_range +
           (double)(earlier->score.positions - later->score.positions) / position_range;
}

static void measure_crowding(member *first, member *last) {
    for (member *next = first + 1; next < last; next++) {
        next->crowding = front_distance(first, last, next - 1, next + 1);
    }
    first->crowding = INFINITY;
    last->crowding = INFINITY;
}

void sort_by_merit(member *members, size_t count) {
    sort_into_fronts(members, count);
    for (size_t first = 0, last = 0; last < count; last++) {
        if (last + 1 == count || members[last + 1].rank != members[last].rank) {
            measure_crowding(&members[first], &members[last]);
            first = last + 1;
        }
    }
    qsort(members, count, sizeof *members, by_merit);
}

static uint32_t below(uint64_t *random, uint64_t bound) {
    return (uint32_t)(random_next(random) % bound);
}

/* Below `bound` too, but about as often under 10 as from 10 to 100. */
static uint32_t mostly_small(uint64_t *random, uint32_t bound) {
    uint32_t digits = 32 - (uint32_t)__builtin_clz(bound);
    uint32_t scale = 2U << below(random, digits);
    return below(random, scale < bound ? scale : bound);
}

static const member *tournament(const member *members, size_t size, uint64_t *random) {
    uint32_t one = below(random, size);
    uint32_t other = below(random, size);
    return &members[one < other ? one : other];
}

/* Only the first `length` tests count, so every move starts or ends among them. */
static void plan_move(birth *plan, uint32_t length, uint32_t tests, uint64_t *random) {
    uint32_t inside = mostly_small(random, length);
    uint32_t anywhere_inside = below(random, length);
    switch (below(random, 4)) {
    case 0: /* a test from anywhere joins them */
        plan->from = below(random, tests);
        plan->to = below(random, 2) ? inside : anywhere_inside;
        break;
    case 1: /* one leaves, and others take over what it covered */
        plan->from = anywhere_inside;
        plan->to = below(random, 2) ? length - 1 : tests - 1;
        break;
    case 2: /* one comes earlier */
        plan->from = anywhere_inside;
        plan->to = plan->from - mostly_small(random, plan->from + 1);
        break;
    default: /* or later */
        plan->from = inside;
        plan->to = plan->from + mostly_small(random, length - plan->from);
    }
}

void plan_births(const member *members, size_t size, uint32_t tests, uint64_t *random,
                 birth *plans) {
    for (size_t index = 0; index < size; index++) {
        const member *mother = tournament(members, size, random);
        const member *father = below(random, 2) ? tournament(members, size, random) : mother;
        uint32_t length = (uint32_t)mother->score.length;
        plans[index] = (birth){.mother = mother->row,
                               .father = father->row,
                               .child = members[size + index].row,
                               .cut = father == mother ? 0 : 1 + mostly_small(random, length)};
        plan_move(&plans[index], length, tests, random);
    }
}
