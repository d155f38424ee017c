/* The research formats, which have a line for each test: a row of 0 and 1, or a list of ids. Either
 * may have "name:" in front. */
#include "prioritize/input/input.h"
#include "prioritize/input/words.h"

static bool is_separator(char character) {
    return character == ' ' || character == '\t' || character == ',' || character == ';';
}

/* A title is mostly letters. With a colon it is rather a test, unless it is like "test: lines". */
static bool is_title(const char *line) {
    if (strchr(line, ':')) {
        return matches(line, "^(" NAME_HEADINGS "|coverage|faults):[^0-9]*$");
    }
    int surplus = 0; /* of letters over digits */
    for (; *line; line++) {
        surplus += (isalpha((unsigned char)*line) != 0) - (isdigit((unsigned char)*line) != 0);
    }
    return surplus > 0;
}

/* Returns what follows the name. In a row such as "a[x: y]: m.c:1 m.c:2" the name ends at the last
 * colon that a separator follows outside brackets; and with no such colon, at the last of all. */
static char *add_test(coverage *suite, char *row, const line_reader *lines) {
    char *colon = strrchr(row, ':');
    int depth = 0;
    for (char *next = row; (next = strpbrk(next, "[(:)]")); next++) {
        depth += (*next == '[' || *next == '(') - (*next == ']' || *next == ')');
        colon = *next == ':' && depth <= 0 && (!next[1] || is_separator(next[1])) ? next : colon;
    }
    if (colon) {
        *colon = '\0';
    }
    /* "auth.c:10 db.c:5" has no name. A test's parameters, in brackets, may hold anything. */
    if (colon && matches(row, "^[^[(]*:[0-9]+[" ID_SEPARATORS "]")) {
        lines_fail(lines,
                   "'%.60s' does not look like one name: write 'name: id id', with a space "
                   "after the colon; a table needs --format csv",
                   row);
    }
    coverage_add_test(suite, colon ? trim(row) : NULL, lines);
    return colon ? colon + 1 : row;
}

static void read_cells(coverage *suite, char *cells, const line_reader *lines) {
    size_t count = 0;
    for (const char *cell = cells; *cell; cell++) {
        if (*cell == '1') {
            coverage_mark(suite, suite->test_count - 1, count++, lines);
        } else if (*cell == '0') {
            count++;
        } else if (!is_separator(*cell)) {
            lines_fail(lines, "cell %zu of this row of a matrix is not 0 or 1: '%.10s'", count + 1,
                       cell);
        }
    }
    if (suite->test_count > 1 && count != suite->matrix_width) {
        lines_fail(lines, "this row of a matrix has %zu cells, and the first has %zu", count,
                   suite->matrix_width);
    }
    suite->matrix_width = count;
}

/* Text must have a letter, so that a range or a negative number is not taken for one id. Its keys
 * lie above those of the numbers. */
static void read_ids(coverage *suite, char *ids, const line_reader *lines) {
    char *rest = NULL;
    for (char *id = strtok_r(ids, ID_SEPARATORS, &rest); id;
         id = strtok_r(NULL, ID_SEPARATORS, &rest)) {
        uint64_t key = 0;
        const char *next = id;
        for (; *next >= '0' && *next <= '9'; next++) {
            key = 10 * key + (uint64_t)(*next - '0');
        }
        if (*next && suite->has_names && strpbrk(next, LETTERS)) {
            key = UINT64_MAX - coverage_label(suite, id, lines);
        } else if (*next || next - id > MAX_ID_DIGITS) {
            lines_fail(lines,
                       "'%.40s' is not an id, which is a whole number of up to %d digits or, "
                       "after 'name: ', text with a letter",
                       id, MAX_ID_DIGITS);
        }
        coverage_mark(suite, suite->test_count - 1, key, lines);
    }
}

/* Adds a test for each of the `count` lines before this one. */
static void add_blank_tests(coverage *suite, size_t count, const line_reader *lines) {
    line_reader blank = *lines;
    for (blank.number -= count; blank.number < lines->number; blank.number++) {
        coverage_add_test(suite, NULL, &blank);
        suite->blank_tests++;
    }
}

/* Among lists, a blank line is a test that covers nothing, unless the tests have names. */
void read_rows(coverage *suite, line_reader *lines) {
    size_t known = suite->test_count;
    size_t blanks = 0;
    while (lines_next(lines)) {
        char *row = trim(lines->text);
        if (!row[strspn(row, ID_SEPARATORS)]) {
            blanks += suite->format == FORMAT_LISTS;
        } else if (*row != '#' && suite->test_count == known && is_title(row)) {
            program_note("%s:%zu: this is taken as a title, and left out", lines->path,
                         lines->number);
        } else if (*row != '#') {
            add_blank_tests(suite, strchr(row, ':') || suite->has_names ? 0 : blanks, lines);
            blanks = 0;
            char *content = add_test(suite, row, lines);
            (suite->format == FORMAT_LISTS ? read_ids : read_cells)(suite, content, lines);
        }
    }
    size_t texts = json_object_size(suite->label_numbers);
    if (texts > 0 && texts < suite->statement_count) {
        program_note("%s: among its numbers, words such as '%.40s' are taken for ids too",
                     lines->path, json_object_iter_key(json_object_iter(suite->label_numbers)));
    }
    lines->number++;
    add_blank_tests(suite, suite->has_names ? 0 : blanks, lines);
}
