/* The research formats, which have a line for each test: a row of 0 and 1, or a list of ids. Either
 * may have "name:" in front. */
#include "prioritize/input/input.h"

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
static char *add_test(coverage *suite, char *row, location at) {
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
        refuse_at(at,
                  "'%.60s' does not look like one name: write 'name: id id', with a space "
                  "after the colon; a table needs --format csv",
                  row);
    }
    coverage_add_test(suite, colon ? trim(row) : NULL, at);
    return colon ? colon + 1 : row;
}

static void read_cells(coverage *suite, char *cells, location at) {
    size_t count = 0;
    for (const char *cell = cells; *cell; cell++) {
        if (*cell == '1') {
            coverage_mark(suite, suite->tests.count - 1, count++, at);
        } else if (*cell == '0') {
            count++;
        } else if (!is_separator(*cell)) {
            refuse_at(at, "cell %zu of this row of a matrix is not 0 or 1: '%.10s'", count + 1,
                      cell);
        }
    }
    if (suite->tests.count > 1 && count != suite->matrix_width) {
        refuse_at(at, "this row of a matrix has %zu cells, and the first has %zu", count,
                  suite->matrix_width);
    }
    suite->matrix_width = count;
}

/* Text must have a letter, so that a range or a negative number is not taken for one id. Its keys
 * lie above those of the numbers. */
static void read_ids(coverage *suite, char *ids, location at) {
    char *rest = NULL;
    for (char *id = strtok_r(ids, ID_SEPARATORS, &rest); id;
         id = strtok_r(NULL, ID_SEPARATORS, &rest)) {
        uint64_t key = 0;
        const char *next = id;
        for (; *next >= '0' && *next <= '9'; next++) {
            key = 10 * key + (uint64_t)(*next - '0');
        }
        if (*next && suite->has_names && strpbrk(next, LETTERS)) {
            key = UINT64_MAX - coverage_label(suite, id, at);
        } else if (*next || next - id > MAX_ID_DIGITS) {
            refuse_at(at,
                      "'%.40s' is not an id, which is a whole number of up to %d digits or, "
                      "after 'name: ', text with a letter",
                      id, MAX_ID_DIGITS);
        }
        coverage_mark(suite, suite->tests.count - 1, key, at);
    }
}

/* Adds a test for each of the `count` lines before this one. */
static void add_blank_tests(coverage *suite, size_t count, location at) {
    for (size_t line = at.line - count; line < at.line; line++) {
        coverage_add_test(suite, NULL, line_of(at, line));
        suite->blank_tests++;
    }
}

/* Among lists, a blank line is a test that covers nothing, unless the tests have names. */
void read_rows(coverage *suite, line_reader *lines) {
    size_t known = suite->tests.count;
    size_t blanks = 0;
    while (lines_next(lines)) {
        char *row = trim(lines->text);
        if (!row[strspn(row, ID_SEPARATORS)]) {
            blanks += suite->format == FORMAT_LISTS;
        } else if (*row != '#' && suite->tests.count == known && is_title(row)) {
            note_at(lines->at, "this is taken as a title, and left out");
        } else if (*row != '#') {
            add_blank_tests(suite, strchr(row, ':') || suite->has_names ? 0 : blanks, lines->at);
            blanks = 0;
            char *content = add_test(suite, row, lines->at);
            (suite->format == FORMAT_LISTS ? read_ids : read_cells)(suite, content, lines->at);
        }
    }
    size_t texts = json_object_size(suite->label_numbers);
    if (texts > 0 && texts < suite->statements.count) {
        note_at(lines->file, "among its numbers, words such as '%.40s' are taken for ids too",
                json_object_iter_key(json_object_iter(suite->label_numbers)));
    }
    lines->at.line++;
    add_blank_tests(suite, suite->has_names ? 0 : blanks, lines->at);
}
