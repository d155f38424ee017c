/* If every test that covers one column covers another too, the other needs no thought. */
#include "prioritize/search/cover.h"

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

/* The list's room doubles whenever its count is 0 or a power of two. */
static void append(number_list *list, size_t item) {
    if ((list->count & (list->count - 1)) == 0) {
        list->items = program_resize(list->items, 2 * (size_t)list->count, sizeof *list->items);
    }
    list->items[list->count++] = (uint32_t)item;
}

/* Returns the tests of each column, which it keeps in `room`, and sets its bit in `chosen`. A
 * column that is too common gets neither. */
static number_list *list_tests(const matrix *table, uint64_t *chosen, uint32_t *room) {
    size_t most = most_coverers(table);
    number_list *lists = program_allocate(table->columns, sizeof *lists);
    for (uint32_t column = 0; column < table->columns; column++) {
        lists[column] = (number_list){room, .column = column};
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

static int compare_lists(const void *left, const void *right) {
    const number_list *one = left;
    const number_list *other = right;
    if (one->count != other->count) {
        return one->count < other->count ? -1 : 1;
    }
    for (size_t index = 0; index < one->count; index++) {
        if (one->items[index] != other->items[index]) {
            return one->items[index] < other->items[index] ? -1 : 1;
        }
    }
    return 0;
}

static int compare_places(const void *left, const void *right) {
    return (int)*(const uint32_t *)left - (int)*(const uint32_t *)right;
}

static uint64_t word_of(const matrix *table, size_t test, uint32_t word) {
    const uint32_t *place =
        bsearch(&word, &table->places[table->starts[test]],
                table->starts[test + 1] - table->starts[test], sizeof word, compare_places);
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
    uint64_t *open = program_allocate(table->words, sizeof *open);
    uint32_t *room = program_resize(NULL, MAX_LISTED, sizeof *room); /* only what is used costs */
    cover_problem cover = {0, table->tests, list_tests(table, open, room),
                           program_allocate(table->tests, sizeof(number_list)), room};
    qsort(cover.tests_of, table->columns, sizeof(number_list), compare_lists);
    for (size_t index = 0; index < table->columns; index++) {
        number_list tests = cover.tests_of[index];
        if (bit_is_set(open, tests.column)) {
            close_implied(table, tests, open);
            for (size_t place = 0; place < tests.count; place++) {
                append(&cover.elements_of[tests.items[place]], cover.elements);
            }
            cover.tests_of[cover.elements++] = tests;
        }
    }
    free(open);
    return cover;
}

void cover_free(cover_problem *cover) {
    for (size_t test = 0; test < cover->tests; test++) {
        free(cover->elements_of[test].items);
    }
    free(cover->elements_of);
    free(cover->tests_of);
    free(cover->room);
}
