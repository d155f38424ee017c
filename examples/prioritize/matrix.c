#include "prioritize/matrix.h"

#include "common/bits.h"

#include <stdlib.h>
#include <string.h>

/* Statements that the tests so far cannot tell apart. */
typedef struct {
    uint32_t size;
    uint32_t count;     /* the tests that cover them */
    uint32_t first;     /* the least of them */
    uint32_t hits;      /* while a test is looked at: those that it covers, */
    uint32_t successor; /* and the class that they go to */
} statement_class;

typedef struct {
    statement_class *classes; /* none is empty, so there are no more than statements */
    uint32_t class_count;
    uint32_t *class_of;
} partition;

/* Lists the statements of a test that are among `wanted`, each once, and returns how many there
 * are. It leaves `wanted` as it was. */
static size_t list_statements(const test_record *test, uint64_t *wanted, uint32_t *list) {
    size_t count = 0;
    for (size_t index = 0; index < test->chunk_count; index++) {
        chunk next = test->chunks[index];
        for (uint64_t bits = next.bits & wanted[next.word]; bits; bits &= bits - 1) {
            list[count++] = (uint32_t)lowest_bit(next.word, bits);
        }
        wanted[next.word] &= ~next.bits;
    }
    for (size_t index = 0; index < count; index++) {
        bit_set(wanted, list[index]);
    }
    return count;
}

/* Splits each class into what a test covers and what it does not. */
static void refine(partition *parts, const uint32_t *covered, size_t count) {
    for (size_t index = 0; index < count; index++) {
        parts->classes[parts->class_of[covered[index]]].hits++;
    }
    for (size_t index = 0; index < count; index++) {
        uint32_t *number = &parts->class_of[covered[index]];
        statement_class *old = &parts->classes[*number];
        if (old->hits == old->size) {
            old->successor = *number;
            old->count++;
        } else if (old->hits > 0) {
            old->successor = parts->class_count++;
            old->size -= old->hits;
            parts->classes[old->successor] = (statement_class){old->hits, .count = old->count + 1};
        }
        old->hits = 0;
        *number = old->successor;
    }
}

static int rarity(const statement_class *class) {
    return __builtin_clz(class->count) / 2;
}

static int compare_classes(const void *left, const void *right) {
    const statement_class *one = left;
    const statement_class *other = right;
    if (rarity(one) != rarity(other)) {
        return rarity(other) - rarity(one);
    }
    return one->first < other->first ? -1 : 1;
}

/* Returns the classes in the order of their columns. */
static statement_class *find_classes(const test_record *tests, matrix *table) {
    partition parts = {program_allocate(table->statements, sizeof(statement_class)), 1,
                       program_allocate(table->statements, sizeof(uint32_t))};
    parts.classes[0].size = (uint32_t)table->statements;
    uint32_t *covered = program_allocate(table->statements, sizeof *covered);
    size_t words = words_for(table->statements);
    uint64_t *all = memset(program_allocate(words, sizeof *all), 0xff, words * sizeof *all);
    for (size_t test = 0; test < table->tests; test++) {
        refine(&parts, covered, list_statements(&tests[test], all, covered));
    }
    for (size_t statement = table->statements; statement-- > 0;) {
        parts.classes[parts.class_of[statement]].first = (uint32_t)statement;
    }
    free(all);
    free(covered);
    free(parts.class_of);
    table->columns = parts.class_count;
    qsort(parts.classes, parts.class_count, sizeof *parts.classes, compare_classes);
    return parts.classes;
}

/* Appends the words of `row` that are not 0, and clears them. */
static void append_row(matrix *table, size_t test, uint64_t *row, size_t *capacity) {
    size_t entry = table->starts[test];
    if (test == 0 || entry + table->words > *capacity) {
        *capacity = 2 * entry + table->words;
        table->places = program_resize(table->places, *capacity, sizeof *table->places);
        table->bits = program_resize(table->bits, *capacity, sizeof *table->bits);
    }
    for (uint32_t word = 0; word < table->words; word++) {
        if (row[word]) {
            table->places[entry] = word;
            table->bits[entry++] = row[word];
            row[word] = 0;
        }
    }
    table->starts[test + 1] = entry;
}

/* The first statement of a class stands for it. */
static void fill_rows(matrix *table, const test_record *tests, const statement_class *classes) {
    uint64_t *firsts = program_allocate(words_for(table->statements), sizeof *firsts);
    uint32_t *column_of = program_allocate(table->statements, sizeof *column_of);
    for (size_t column = 0; column < table->columns; column++) {
        bit_set(firsts, classes[column].first);
        column_of[classes[column].first] = (uint32_t)column;
        table->weights[column] = classes[column].size;
        table->counts[column] = classes[column].count;
    }
    uint64_t *row = program_allocate(table->words, sizeof *row);
    uint32_t *covered = program_allocate(table->columns, sizeof *covered);
    size_t capacity = 0;
    for (size_t test = 0; test < table->tests; test++) {
        size_t count = list_statements(&tests[test], firsts, covered);
        for (size_t index = 0; index < count; index++) {
            uint32_t column = column_of[covered[index]];
            bit_set(row, column);
            table->totals[test] += table->weights[column];
        }
        append_row(table, test, row, &capacity);
    }
    free(covered);
    free(row);
    free(column_of);
    free(firsts);
}

matrix matrix_compact(const test_record *tests, size_t test_count, size_t statements) {
    matrix table = {.tests = test_count, .statements = statements};
    statement_class *classes = find_classes(tests, &table);
    table.words = words_for(table.columns);
    table.starts = program_allocate(test_count + 1, sizeof *table.starts);
    table.totals = program_allocate(test_count, sizeof *table.totals);
    table.weights = program_allocate(table.columns, sizeof *table.weights);
    table.counts = program_allocate(table.columns, sizeof *table.counts);
    fill_rows(&table, tests, classes);
    free(classes);
    return table;
}

void matrix_free(matrix *table) {
    free(table->starts);
    free(table->places);
    free(table->bits);
    free(table->totals);
    free(table->weights);
    free(table->counts);
}
