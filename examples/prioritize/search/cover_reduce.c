/* If every test that covers one column covers another too, the other needs no thought. */
#include "prioritize/search/cover.h"

#include "common/bits.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LISTED = 1 << 24 /* pairs of a test and a column */
};

/* Returns the bitset of the rarest columns, as many as MAX_LISTED allows. */
static uint64_t *choose_columns(const matrix *table) {
    uint64_t *pairs = program_allocate(table->tests + 1, sizeof *pairs); /* by count */
    for (size_t column = 0; column < table->columns; column++) {
        pairs[table->counts[column]] += table->counts[column];
    }
    size_t most = 0;
    for (uint64_t total = 0; most < table->tests && total + pairs[most + 1] <= MAX_LISTED;) {
        total += pairs[++most];
    }
    uint64_t *chosen = program_allocate(table->words, sizeof *chosen);
    for (size_t column = 0; column < table->columns; column++) {
        if (table->counts[column] <= most) {
            bit_set(chosen, column);
        }
    }
    free(pairs);
    return chosen;
}

/* Lists are made in three steps: the length of list i is put in starts[i + 2], this makes room,
 * and list_append fills them. That leaves each start where it belongs. */
static void make_room(list_set *lists) {
    for (size_t list = 0; list < lists->count; list++) {
        lists->starts[list + 2] += lists->starts[list + 1];
    }
    lists->items = program_allocate(lists->starts[lists->count + 1], sizeof(uint32_t));
}

static list_set empty_lists(size_t count) {
    return (list_set){count, program_allocate(count + 2, sizeof(size_t)), NULL};
}

static void list_append(list_set *lists, size_t list, size_t item) {
    lists->items[lists->starts[list + 1]++] = (uint32_t)item;
}

static void free_lists(list_set *lists) {
    free(lists->starts);
    free(lists->items);
}

static list_set list_tests(const matrix *table, const uint64_t *chosen) {
    list_set lists = empty_lists(table->columns);
    for (size_t column = 0; column < table->columns; column++) {
        lists.starts[column + 2] = bit_is_set(chosen, column) ? table->counts[column] : 0;
    }
    make_room(&lists);
    for (size_t test = 0; test < table->tests; test++) {
        for (size_t entry = table->starts[test]; entry < table->starts[test + 1]; entry++) {
            uint32_t word = table->places[entry];
            for (uint64_t bits = table->bits[entry] & chosen[word]; bits; bits &= bits - 1) {
                list_append(&lists, lowest_bit(word, bits), test);
            }
        }
    }
    return lists;
}

static int compare_columns(const void *left, const void *right, void *lists) {
    uint32_t one = *(const uint32_t *)left;
    uint32_t other = *(const uint32_t *)right;
    if (list_length(lists, one) != list_length(lists, other)) {
        return list_length(lists, one) < list_length(lists, other) ? -1 : 1;
    }
    const uint32_t *ones = list_begin(lists, one);
    const uint32_t *others = list_begin(lists, other);
    size_t index = 0;
    while (index + 1 < list_length(lists, one) && ones[index] == others[index]) {
        index++;
    }
    return (ones[index] > others[index]) - (ones[index] < others[index]);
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
static void close_implied(const matrix *table, const uint32_t *tests, size_t count,
                          uint64_t *open) {
    for (size_t entry = table->starts[tests[0]]; entry < table->starts[tests[0] + 1]; entry++) {
        uint32_t word = table->places[entry];
        uint64_t implied = open[word] & table->bits[entry];
        for (size_t index = 1; implied && index < count; index++) {
            implied &= word_of(table, tests[index], word);
        }
        open[word] ^= implied;
    }
}

static cover_problem list_both_ways(const list_set *lists, const uint32_t *columns, size_t count,
                                    size_t tests) {
    cover_problem cover = {empty_lists(count), empty_lists(tests)};
    for (size_t element = 0; element < count; element++) {
        cover.tests_of.starts[element + 2] = list_length(lists, columns[element]);
        for (size_t index = 0; index < list_length(lists, columns[element]); index++) {
            cover.elements_of.starts[list_begin(lists, columns[element])[index] + 2]++;
        }
    }
    make_room(&cover.tests_of);
    make_room(&cover.elements_of);
    for (size_t element = 0; element < count; element++) {
        for (size_t index = 0; index < list_length(lists, columns[element]); index++) {
            uint32_t test = list_begin(lists, columns[element])[index];
            list_append(&cover.tests_of, element, test);
            list_append(&cover.elements_of, test, element);
        }
    }
    return cover;
}

cover_problem cover_reduce(const matrix *table) {
    uint64_t *open = choose_columns(table);
    list_set lists = list_tests(table, open);
    uint32_t *columns = program_allocate(table->columns, sizeof *columns);
    size_t count = bits_list(open, table->words, columns);
    qsort_r(columns, count, sizeof *columns, compare_columns, &lists);
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        uint32_t column = columns[index];
        if (bit_is_set(open, column)) {
            close_implied(table, list_begin(&lists, column), list_length(&lists, column), open);
            columns[kept++] = column;
        }
    }
    cover_problem cover = list_both_ways(&lists, columns, kept, table->tests);
    free(columns);
    free_lists(&lists);
    free(open);
    return cover;
}

void cover_free(cover_problem *cover) {
    free_lists(&cover->tests_of);
    free_lists(&cover->elements_of);
}
