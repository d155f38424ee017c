/* Local search with row weighting, after Gao, Yao, Weise and Li (EJOR 246, 2015). It keeps a set
 * that is cheaper than the best cover known, and swaps tests until that covers everything too.
 * Elements gain weight while they stay uncovered, which drives it out of local optima. Unlike
 * theirs, it has costs and tests that cannot leave, and one that left stays away for a set time. */
#include "common/random.h"
#include "prioritize/search/seeds.h"

#include <stdlib.h>
#include <string.h>

#define NONE UINT32_MAX

enum {
    STEPS_AWAY = 3,        /* for which a test that has left may not come back */
    WORK_PER_PAIR = 20000, /* of a test and an element that is left to choose for */
    MOST_WORK = 60000000   /* list items visited */
};

/* A set of small numbers in no order. */
typedef struct {
    uint32_t *members;
    uint32_t *places; /* by member */
    size_t count;
} index_set;

typedef struct {
    int64_t stake;    /* the weight that it alone covers if it is in; else that it would add */
    uint64_t changed; /* the step at which it last came or went */
    double per_tick;  /* 1 over its time */
    bool is_in;
} test_state;

typedef struct {
    int64_t weight;
    uint32_t coverers; /* in the set */
    uint32_t mixed;    /* their numbers, by exclusive or: the coverer, if there is one */
} element_state;

typedef struct {
    const cover_problem *cover;
    const uint64_t *ticks;
    test_state *tests;
    element_state *elements;
    index_set movable; /* the tests of the set that may leave */
    index_set uncovered;
    uint64_t cost; /* of the movable tests */
    uint64_t step;
    uint64_t work;
} cover_state;

static index_set make_set(arena *memory, size_t most) {
    return (index_set){arena_allocate(memory, most, sizeof(uint32_t)),
                       arena_allocate(memory, most, sizeof(uint32_t)), 0};
}

static void set_add(index_set *set, uint32_t member) {
    set->places[member] = (uint32_t)set->count;
    set->members[set->count++] = member;
}

static void set_remove(index_set *set, uint32_t member) {
    uint32_t last = set->members[--set->count];
    set->members[set->places[member]] = last;
    set->places[last] = set->places[member];
}

/* Changes the stakes of all of an element's tests. */
static void add_stakes(cover_state *state, uint32_t element, int64_t amount) {
    number_list tests = state->cover->tests_of[element];
    EACH_ITEM (const uint32_t, test, tests) {
        state->tests[*test].stake += amount;
    }
    state->work += tests.count;
}

/* Puts a test in or takes it out. Its own stake stays what it was. */
static void flip(cover_state *state, uint32_t test) {
    number_list elements = state->cover->elements_of[test];
    test_state before = state->tests[test];
    int64_t sign = before.is_in ? 1 : -1;
    for (size_t index = 0; index < elements.count; index++) {
        element_state *element = &state->elements[elements.items[index]];
        uint32_t others = element->coverers - before.is_in;
        if (others == 0) {
            add_stakes(state, elements.items[index], sign * element->weight);
            (before.is_in ? set_add : set_remove)(&state->uncovered, elements.items[index]);
        } else if (others == 1) {
            uint32_t other = element->mixed ^ (before.is_in ? test : 0);
            state->tests[other].stake += sign * element->weight;
        }
        element->coverers = others + !before.is_in;
        element->mixed ^= test;
    }
    state->tests[test] = (test_state){before.stake, state->step, before.per_tick, !before.is_in};
    state->work += elements.count + 1;
}

static void enter(cover_state *state, uint32_t test) {
    flip(state, test);
    set_add(&state->movable, test);
    state->cost += state->ticks[test];
}

static void leave(cover_state *state, uint32_t test) {
    flip(state, test);
    set_remove(&state->movable, test);
    state->cost -= state->ticks[test];
}

/* With `sign` 1, whether `test` has more at stake for its time; with -1, less. The older wins a
 * tie. */
static bool beats(const cover_state *state, uint32_t test, uint32_t rival, double sign) {
    if (rival == NONE) {
        return true;
    }
    const test_state *one = &state->tests[test];
    const test_state *other = &state->tests[rival];
    double own = sign * (double)one->stake * one->per_tick;
    double rivals = sign * (double)other->stake * other->per_tick;
    return own > rivals || (own == rivals && one->changed < other->changed);
}

static uint32_t best_to_enter(cover_state *state, uint32_t element) {
    number_list tests = state->cover->tests_of[element];
    uint32_t best = NONE;
    EACH_ITEM (const uint32_t, test, tests) {
        if (state->tests[*test].changed + STEPS_AWAY < state->step &&
            beats(state, *test, best, 1)) {
            best = *test;
        }
    }
    state->work += tests.count;
    return best != NONE ? best : tests.items[0];
}

/* `spared` leaves only if it is the last. */
static uint32_t best_to_leave(cover_state *state, uint32_t spared) {
    uint32_t best = NONE;
    for (size_t index = 0; index < state->movable.count; index++) {
        uint32_t test = state->movable.members[index];
        if (test != spared && beats(state, test, best, -1)) {
            best = test;
        }
    }
    state->work += state->movable.count;
    return best != NONE ? best : spared;
}

static void take_step(cover_state *state, uint64_t best_cost, uint64_t *random) {
    state->step++;
    uint32_t element = state->uncovered.members[random_next(random) % state->uncovered.count];
    uint32_t entered = best_to_enter(state, element);
    enter(state, entered);
    while (state->cost >= best_cost) {
        leave(state, best_to_leave(state, entered));
    }
    for (size_t index = 0; index < state->uncovered.count; index++) {
        state->elements[state->uncovered.members[index]].weight++;
        add_stakes(state, state->uncovered.members[index], 1);
    }
}

/* A test stays for good if it is asked for, takes no time, or is all that covers an element. */
static void start(cover_state *state, bool *chosen) {
    const cover_problem *cover = state->cover;
    for (uint32_t element = 0; element < cover->elements; element++) {
        state->elements[element].weight = 1;
        set_add(&state->uncovered, element);
        add_stakes(state, element, 1);
        chosen[cover->tests_of[element].items[0]] |= cover->tests_of[element].count == 1;
    }
    for (uint32_t test = 0; test < cover->tests; test++) {
        chosen[test] |= state->ticks[test] == 0;
        state->tests[test].per_tick = chosen[test] ? 0 : 1 / (double)state->ticks[test];
        if (chosen[test]) {
            flip(state, test);
        }
    }
}

/* Covers each element in turn, the rarest first, and returns the work that the search may do. */
static uint64_t cover_plainly(cover_state *state) {
    uint64_t pairs = 0;
    for (size_t index = 0; index < state->uncovered.count; index++) {
        pairs += state->cover->tests_of[state->uncovered.members[index]].count;
    }
    for (uint32_t element = 0; element < state->cover->elements; element++) {
        if (state->elements[element].coverers == 0) {
            enter(state, best_to_enter(state, element));
        }
    }
    return pairs * WORK_PER_PAIR < MOST_WORK ? pairs * WORK_PER_PAIR : MOST_WORK;
}

static void improve(cover_state *state, uint64_t seed, bool *chosen) {
    uint64_t budget = cover_plainly(state);
    uint32_t *best = program_allocate(state->cover->tests, sizeof *best);
    size_t best_count = 0;
    uint64_t best_cost = 0;
    for (state->work = 0; state->work < budget && state->cost + best_cost > 0;) {
        if (state->uncovered.count > 0) {
            take_step(state, best_cost, &seed);
            continue;
        }
        best_cost = state->cost;
        best_count = state->movable.count;
        memcpy(best, state->movable.members, best_count * sizeof *best);
        leave(state, best_to_leave(state, NONE));
    }
    for (size_t index = 0; index < best_count; index++) {
        chosen[best[index]] = true;
    }
    free(best);
}

void cover_search(const cover_problem *cover, const uint64_t *ticks, uint64_t seed, bool *chosen) {
    arena memory = {0};
    cover_state state = {cover,
                         ticks,
                         arena_allocate(&memory, cover->tests, sizeof(test_state)),
                         arena_allocate(&memory, cover->elements, sizeof(element_state)),
                         make_set(&memory, cover->tests),
                         make_set(&memory, cover->elements),
                         .step = STEPS_AWAY + 1};
    start(&state, chosen);
    improve(&state, seed, chosen);
    arena_free(&memory);
}
