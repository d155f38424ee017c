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
    uint32_t *class_of; /* by statement */
    uint64_t *wanted;   /* a bitset of statements */
    uint32_t *covered;  /* those of one test */
} partition;

/* Stores the wanted statements of a test in `covered`, each once, and returns how many there are.
 */
static size_t list_statements(const partition *parts, const test_record *test) {
    uint64_t *wanted = parts->wanted;
    size_t count = 0;
    EACH_ITEM (const chunk, next, test->chunks) {
        for (uint64_t bits = next->bits & wanted[next->word]; bits; bits &= bits - 1) {
            parts->covered[count++] = (uint32_t)lowest_bit(next->word, bits);
        }
        wanted[next->word] &= ~next->bits;
    }
    for (size_t index = 0; index < count; index++) {
        bit_set(wanted, parts->covered[index]);
    }
    return count;
}

/* Splits each class into what a test covers and what it does not. */
static void refine(partition *parts, const test_record *test) {
    const uint32_t *covered = parts->covered;
    size_t count = list_statements(parts, test);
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
    return rarity(one) != rarity(other) ? rarity(other) - rarity(one)
                                        : COMPARE(one->first, other->first);
}

/* From here on a class is a column, and is wanted only for its first statement. */
static void order_columns(partition *parts, matrix *table) {
    for (size_t statement = table->statements; statement-- > 0;) {
        parts->classes[parts->class_of[statement]].first = (uint32_t)statement;
    }
    qsort(parts->classes, table->columns, sizeof *parts->classes, compare_classes);
    memset(parts->wanted, 0, words_for(table->statements) * sizeof(uint64_t));
    table->weights = arena_allocate(&table->memory, table->columns, sizeof *table->weights);
    table->counts = arena_allocate(&table->memory, table->columns, sizeof *table->counts);
    for (uint32_t column = 0; column < table->columns; column++) {
        statement_class own = parts->classes[column];
        bit_set(parts->wanted, own.first);
        parts->class_of[own.first] = column;
        table->weights[column] = own.size;
        table->counts[column] = own.count;
    }
}

/* `row` is a bitset of columns, which is clear between tests. */
static void fill_rows(const partition *parts, const test_record *tests, matrix *table,
                      uint64_t *row) {
    LIST_OF(uint32_t) places = {0};
    LIST_OF(uint64_t) bits = {0};
    table->starts = arena_allocate(&table->memory, table->tests + 1, sizeof *table->starts);
    table->totals = arena_allocate(&table->memory, table->tests, sizeof *table->totals);
    for (size_t test = 0; test < table->tests; test++) {
        for (size_t index = list_statements(parts, &tests[test]); index-- > 0;) {
            uint32_t column = parts->class_of[parts->covered[index]];
            bit_set(row, column);
            table->totals[test] += table->weights[column];
        }
        for (uint32_t word = 0; word < table->words; word++) {
            if (row[word]) {
                LIST_ADD(places, word);
                LIST_ADD(bits, row[word]);
                row[word] = 0;
            }
        }
        table->starts[test + 1] = bits.count;
    }
    table->places = arena_keep(&table->memory, places.items);
    table->bits = arena_keep(&table->memory, bits.items);
}

matrix matrix_compact(const test_record *tests, size_t test_count, size_t statements) {
    arena memory = {0};
    partition parts = {arena_allocate(&memory, statements, sizeof(statement_class)), 1,
                       arena_allocate(&memory, statements, sizeof(uint32_t)),
                       arena_allocate(&memory, words_for(statements), sizeof(uint64_t)),
                       arena_allocate(&memory, statements, sizeof(uint32_t))};
    parts.classes[0].size = (uint32_t)statements;
    memset(parts.wanted, 0xff, words_for(statements) * sizeof(uint64_t));
    for (size_t test = 0; test < test_count; test++) {
        refine(&parts, &tests[test]);
    }
    matrix table = {test_count, statements, parts.class_count,
                    .words = words_for(parts.class_count)};
    order_columns(&parts, &table);
    fill_rows(&parts, tests, &table, arena_allocate(&memory, table.words, sizeof(uint64_t)));
    arena_free(&memory);
    return table;
}
