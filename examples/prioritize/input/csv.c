/* Coverage from a spreadsheet: a header, and then a row for each test, with its name first. */
#include "common/numbers.h"
#include "common/table.h"
#include "prioritize/input/input.h"

typedef enum {
    CELL_EMPTY,
    CELL_COVERED,
    CELL_OTHER
} cell_value;

/* A count is written as a time is. Only its sign matters, so its marks may mean anything. */
static cell_value value_of(const char *cell) {
    if (!*cell || (isdigit((unsigned char)*cell) && !cell[1])) { /* fast path */
        return *cell > '0' ? CELL_COVERED : CELL_EMPTY;
    }
    if (is_number(cell)) {
        bool is_positive =
            strchr("+.,0123456789", *cell) && strcspn(cell, "123456789") < strcspn(cell, "eE");
        return is_positive ? CELL_COVERED : CELL_EMPTY;
    }
    if (is_one_of(cell, "x|y|yes|true|✓|✔")) {
        return CELL_COVERED;
    }
    return is_one_of(cell, "-|n|no|false") ? CELL_EMPTY : CELL_OTHER;
}

/* Goes past any title. Labels may be numbers too, but then the first field must say what stands
 * under it. */
static void find_header(table_reader *table) {
    do {
        if (!table_next(table)) {
            refuse_at(table->lines->at, "the table has no header with a column for each statement");
        }
    } while (table->used < 2 || (table->count != table->width && 2 * table->used <= table->width));
    bool is_header = !*table->fields[0] || is_one_of(table->fields[0], NAME_HEADINGS);
    for (size_t index = 1; !is_header && index < table->used; index++) {
        is_header = value_of(table->fields[index]) == CELL_OTHER;
    }
    if (!is_header) {
        refuse_at(table->lines->at,
                  "this looks like a test, but the table must start with a header; "
                  "call its first column 'test'");
    }
}

/* Columns are known by their labels, so that several files may have them in any order. Equal
 * labels, such as line 7 of two sources, are told apart by how many came before. */
static uint64_t *read_header(coverage *suite, const table_reader *table) {
    coverage_check_size(suite, table->used - 1, table->lines->at);
    uint64_t *keys = program_allocate(table->used, sizeof *keys);
    uint64_t *repeats =
        program_allocate(json_object_size(suite->label_numbers) + table->used, sizeof *repeats);
    for (size_t index = 1; index < table->used; index++) {
        const char *label = table->fields[index];
        if (matches(label, HEADING(TIME_HEADINGS "|" TOTAL_HEADINGS "|" NAME_HEADINGS))) {
            refuse_at(table->lines->at,
                      "column %zu, '%s', does not look like a statement; remove or rename it",
                      index + 1, label);
        }
        uint64_t number = coverage_label(suite, label, table->lines->at);
        keys[index] = number << 32 | repeats[number]++;
    }
    free(repeats);
    return keys;
}

/* Returns how many statements it covers. */
static size_t read_row(coverage *suite, const table_reader *table, const uint64_t *keys,
                       size_t columns) {
    if (table->count < columns || table->used > columns) {
        refuse_at(table->lines->at, "this row has %zu fields, and the header has %zu",
                  table->count < columns ? table->count : table->used, columns);
    }
    if (columns == 2 && strtod(table->fields[1], NULL) > 1) {
        refuse_at(table->lines->at,
                  "'%.40s' in the only column looks like an id; a table has a column for each, or "
                  "else write 'name: id id' on each line",
                  table->fields[1]);
    }
    size_t test = coverage_add_test(suite, table->fields[0], table->lines->at);
    size_t covered = 0;
    for (size_t index = 1; index < table->used; index++) {
        cell_value value = value_of(table->fields[index]);
        if (value == CELL_OTHER) {
            refuse_at(table->lines->at, "column %zu has '%.40s', which is no count, x, yes or no",
                      index + 1, table->fields[index]);
        }
        if (value == CELL_COVERED) {
            coverage_mark(suite, test, keys[index], table->lines->at);
            covered++;
        }
    }
    return covered;
}

/* pandas calls its margins "All", or else gives the row and the column one name. A test may have
 * such a name too, but then it hardly covers everything. */
static void refuse_sums(const test_record *last, const char *last_label, bool covers_all) {
    bool is_margin = strcmp(last->name, "All") == 0 ||
                     (strcmp(last->name, last_label) == 0 && !is_number(last_label));
    if (is_one_of(last->name, TOTAL_HEADINGS "|count") || (is_margin && covers_all)) {
        refuse_at(last->at,
                  "'%s' looks like a row of sums; remove it and any column of sums (in "
                  "pandas, margins=False), or rename the test",
                  last->name);
    }
    if (strcmp(last_label, "All") == 0) {
        note_at(line_of(last->at, 0),
                "the column 'All' is taken for a statement; remove it if it holds sums");
    }
}

void read_csv(coverage *suite, line_reader *lines) {
    table_reader table = table_open(lines, false, NULL);
    find_header(&table);
    size_t columns = table.used;
    uint64_t *keys = read_header(suite, &table);
    char *last_label = program_copy_text(table.fields[columns - 1]);
    size_t known = suite->statements.count;
    size_t covered = 0;
    while (table_next(&table)) {
        covered = read_row(suite, &table, keys, columns);
    }
    if (suite->tests.count > 1) {
        refuse_sums(&suite->tests.items[suite->tests.count - 1], last_label,
                    known + covered >= suite->statements.count);
    }
    free(last_label);
    free(keys);
    table_close(&table);
}
