/* If every test that covers one column covers another too, the other needs no thought. */
#include "prioritize/search/seeds.h"

#include "common/bits.h"

#include <stdlib.h>

enum {
    MAX_LISTED = 1 << 24 /* pairs of a test and a column */
};

/* Only the rarest columns are listed, as many as MAX_LISTED allows. Returns the most tests that
 * cover one of them. */
static size_t most_coverers(const matrix *table) {
    uint64_t *pairs = program_allocate(table->tests + 1, sizeof *pairs); /* by count */
    for (size_t column = 0; column < table->columns; column++) {
        pairs[table->counts[column]] += table->counts[column];
    }
    size_t most = 0;
    for (uint64_t total = 0; most < table->tests && total + pairs[most + 1] <= MAX_LISTED;) {
        total += pairs[++most];
    }
    free(pairs);
    return most;
}

/* Returns the tests of each column, and sets its bit in `chosen`. A column that is too common gets
 * neither. Of the lists' room, only what is used costs. */
static number_list *list_tests(const matrix *table, uint64_t *chosen, arena *memory) {
    size_t most = most_coverers(table);
    number_list *lists = arena_allocate(memory, table->columns, sizeof *lists);
    uint32_t *room = arena_reserve(memory, MAX_LISTED, sizeof *room);
    for (uint32_t column = 0; column < table->columns; column++) {
        lists[column] = (number_list){room, 0, table->counts[column]};
        if (table->counts[column] <= most) {
            bit_set(chosen, column);
            room += table->counts[column];
        }
    }
    for (uint32_t test = 0; test < table->tests; test++) {
        for (size_t entry = table->starts[test]; entry < table->starts[test + 1]; entry++) {
            uint32_t word = table->places[entry];
            for (uint64_t bits = table->bits[entry] & chosen[word]; bits; bits &= bits - 1) {
                number_list *list = &lists[lowest_bit(word, bits)];
                list->items[list->count++] = test;
            }
        }
    }
    return lists;
}

static int compare_columns(const void *left, const void *right, void *lists) {
    number_list one = ((const number_list *)lists)[*(const uint32_t *)left];
    number_list other = ((const number_list *)lists)[*(const uint32_t *)right];
    int order = COMPARE(one.count, other.count);
    for (size_t index = 0; order == 0 && index < one.count; index++) {
        order = COMPARE(one.items[index], other.items[index]);
    }
    return order;
}

static uint64_t word_of(const matrix *table, size_t test, uint32_t word) {
    const uint32_t *place =
        bsearch(&word, &table->places[table->starts[test]],
                table->starts[test + 1] - table->starts[test], sizeof word, compare_uint32);
    return place ? table->bits[place - table->places] : 0;
}

/* Takes from `open` the columns that all of these tests cover. */
static void close_implied(const matrix *table, number_list tests, uint64_t *open) {
    const size_t *starts = &table->starts[tests.items[0]];
    for (size_t entry = starts[0]; entry < starts[1]; entry++) {
        uint32_t word = table->places[entry];
        uint64_t implied = open[word] & table->bits[entry];
        for (size_t index = 1; implied && index < tests.count; index++) {
            implied &= word_of(table, tests.items[index], word);
        }
        open[word] ^= implied;
    }
}

cover_problem cover_reduce(const matrix *table) {
    cover_problem cover = {.tests = table->tests};
    cover.tests_of = arena_allocate(&cover.memory, table->columns, sizeof(number_list));
    cover.elements_of = arena_allocate(&cover.memory, table->tests, sizeof(number_list));
    uint64_t *open = arena_allocate(&cover.memory, table->words, sizeof *open);
    uint32_t *columns = arena_allocate(&cover.memory, table->columns, sizeof *columns);
    number_list *lists = list_tests(table, open, &cover.memory);
    order_as_given(columns, table->columns);
    qsort_r(columns, table->columns, sizeof *columns, compare_columns, lists);
    for (const uint32_t *column = columns; column < columns + table->columns; column++) {
        if (bit_is_set(open, *column)) {
            close_implied(table, lists[*column], open);
            for (size_t place = 0; place < lists[*column].count; place++) {
                LIST_ADD(cover.elements_of[lists[*column].items[place]], (uint32_t)cover.elements);
            }
            cover.tests_of[cover.elements++] = lists[*column];
        }
    }
    for (size_t test = 0; test < table->tests; test++) {
        arena_keep(&cover.memory, cover.elements_of[test].items);
    }
    return cover;
}
