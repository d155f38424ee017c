/* A gain can only fall as more is covered, so the gains in the heap are upper bounds, and only the
 * top one is brought up to date (Minoux's lazy greedy). */
#include "prioritize/search/seeds.h"

#include <stdlib.h>
#include <string.h>

#define NO_TEST UINT32_MAX

enum {
    /* Words weighed. The rounds of a suite of much overlap would take time that grows as the square
     * of its tests, for a part of the order that hardly matters. */
    MOST_WORK = 500000000,
    HEAP_WORK = 64 /* the words that a step of the heap counts as */
};

typedef struct {
    double worth;
    uint32_t test;
} candidate;

typedef struct {
    const matrix *table;
    greedy_rule rule;
    progress state;
    uint32_t *order;
    size_t length;
    bool *is_placed;
    /* Of tests with equal rows only the earliest that is not placed can come next. `leaders` has
     * those, and `next_twins` has, by test, the one that leads after it. */
    uint32_t *leaders;
    size_t leader_count;
    uint32_t *next_twins;
    candidate *heap;
    size_t heap_size;
    uint64_t work;
} greedy_run;

static bool comes_before(candidate one, candidate other) {
    return one.worth > other.worth || (one.worth == other.worth && one.test < other.test);
}

static void sift_down(greedy_run *run, size_t place) {
    candidate *heap = run->heap;
    candidate sinking = heap[place];
    for (size_t child = 2 * place + 1; child < run->heap_size; child = 2 * place + 1) {
        child += child + 1 < run->heap_size && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], sinking)) {
            break;
        }
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = sinking;
}

/* A test that takes no time counts as a small part of a tick, so that its gain still matters. */
static double worth_of(const greedy_run *run, uint32_t test, uint32_t gain) {
    if (!run->rule.ticks) {
        return gain;
    }
    return gain / (run->rule.ticks[test] > 0 ? (double)run->rule.ticks[test] : 1e-9);
}

static void place(greedy_run *run, uint32_t test) {
    run->order[run->length++] = test;
    run->is_placed[test] = true;
    progress_take(&run->state, test);
}

/* Drops the leaders that are placed for their twins, and makes a heap of those that are wanted. */
static void fill_heap(greedy_run *run, const bool *wanted) {
    size_t kept = 0;
    run->heap_size = 0;
    for (size_t index = 0; index < run->leader_count; index++) {
        uint32_t test = run->leaders[index];
        while (test != NO_TEST && run->is_placed[test]) {
            test = run->next_twins[test];
        }
        if (test == NO_TEST || run->table->totals[test] == 0) {
            continue;
        }
        run->leaders[kept++] = test;
        if (!wanted || wanted[test]) {
            run->heap[run->heap_size++] =
                (candidate){worth_of(run, test, run->table->totals[test]), test};
        }
    }
    run->leader_count = kept;
    for (size_t parent = run->heap_size / 2; parent-- > 0;) {
        sift_down(run, parent);
    }
}

/* Places tests until none adds anything. */
static void run_round(greedy_run *run, const bool *wanted) {
    fill_heap(run, wanted);
    while (run->heap_size > 0 && run->state.open_words > 0) {
        candidate *top = run->heap;
        run->work += HEAP_WORK + run->table->starts[top->test + 1] - run->table->starts[top->test];
        double worth = worth_of(run, top->test, progress_gain(&run->state, top->test));
        if (worth == top->worth) {
            place(run, top->test);
        }
        if (worth == top->worth || worth == 0) {
            *top = run->heap[--run->heap_size];
        } else {
            top->worth = worth;
        }
        sift_down(run, 0);
    }
}

static int compare_rows(const matrix *table, uint32_t one, uint32_t other) {
    size_t first = table->starts[one];
    size_t second = table->starts[other];
    size_t length = table->starts[one + 1] - first;
    int order = COMPARE(length, table->starts[other + 1] - second);
    if (order == 0) {
        order = memcmp(table->bits + first, table->bits + second, length * sizeof(uint64_t));
    }
    if (order == 0) {
        order = memcmp(table->places + first, table->places + second, length * sizeof(uint32_t));
    }
    return order;
}

static int compare_tests(const void *left, const void *right, void *run) {
    uint32_t one = *(const uint32_t *)left;
    uint32_t other = *(const uint32_t *)right;
    int rows = compare_rows(((const greedy_run *)run)->table, one, other);
    return rows != 0 ? rows : COMPARE(one, other);
}

/* With one round, twins cost no more than other tests do. */
static void find_leaders(greedy_run *run) {
    uint32_t *tests = run->leaders;
    order_as_given(tests, run->table->tests);
    if (run->rule.goes_on) {
        qsort_r(tests, run->table->tests, sizeof *tests, compare_tests, run);
    }
    uint32_t previous = NO_TEST;
    for (size_t index = 0; index < run->table->tests; index++) {
        uint32_t test = tests[index];
        run->next_twins[test] = NO_TEST;
        if (run->rule.goes_on && index > 0 && compare_rows(run->table, previous, test) == 0) {
            run->next_twins[previous] = test;
        } else {
            run->leaders[run->leader_count++] = test;
        }
        previous = test;
    }
}

static int by_total(const void *left, const void *right, void *gains) {
    uint32_t one = *(const uint32_t *)left;
    uint32_t other = *(const uint32_t *)right;
    const uint32_t *gain = gains;
    return comes_before((candidate){gain[one], one}, (candidate){gain[other], other}) ? -1 : 1;
}

static void place_the_rest(greedy_run *run) {
    uint32_t *rest = run->order + run->length;
    size_t count = 0;
    for (uint32_t test = 0; test < run->table->tests; test++) {
        if (!run->is_placed[test]) {
            rest[count++] = test;
        }
    }
    qsort_r(rest, count, sizeof *rest, by_total, run->table->totals);
}

void greedy_complete(const matrix *table, greedy_rule rule, uint32_t *order, size_t kept) {
    arena memory = {0};
    greedy_run run = {table,
                      rule,
                      progress_make(table, &memory),
                      order,
                      .is_placed = arena_allocate(&memory, table->tests, sizeof(bool)),
                      .leaders = arena_allocate(&memory, table->tests, sizeof(uint32_t)),
                      .next_twins = arena_allocate(&memory, table->tests, sizeof(uint32_t)),
                      .heap = arena_allocate(&memory, table->tests, sizeof(candidate))};
    find_leaders(&run);
    while (run.length < kept) {
        place(&run, order[run.length]);
    }
    if (rule.preferred) {
        run_round(&run, rule.preferred);
    }
    do {
        run.work += run.leader_count * (HEAP_WORK / 8);
        run_round(&run, NULL);
        progress_restart(&run.state);
    } while (rule.goes_on && run.leader_count > 0 && run.work < MOST_WORK);
    place_the_rest(&run);
    arena_free(&memory);
}
