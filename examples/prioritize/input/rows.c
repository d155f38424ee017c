/* The research formats, which have a line for each test: a row of 0 and 1, or a list of ids. Either
 * may have "name:" in front. */
#include "prioritize/input/formats.h"

#include "prioritize/input/words.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_ID_DIGITS = 19 /* which fit in 64 bits */
};

static bool is_separator(char character) {
    return character == ' ' || character == '\t' || character == ',' || character == ';';
}

/* A title is mostly letters. With a colon it is rather a test, unless it is only "Tests:". */
static bool is_title(char *line) {
    char *colon = strchr(line, ':');
    if (colon) {
        *colon = '\0';
        bool is_heading = !colon[1] && is_one_of(line, NAME_HEADINGS "|coverage|faults");
        *colon = ':';
        return is_heading;
    }
    size_t letters = 0;
    size_t digits = 0;
    for (; *line; line++) {
        letters += isalpha((unsigned char)*line) != 0;
        digits += isdigit((unsigned char)*line) != 0;
    }
    return letters > digits;
}

/* Returns the next line that is no comment and no title, trimmed. It may be blank. */
static char *next_row(line_reader *lines, bool is_first) {
    while (lines_next(lines)) {
        char *line = trim(lines->text);
        if (*line == '#') {
            continue;
        }
        if (!is_first || !is_title(line)) {
            return line[strspn(line, ID_SEPARATORS)] ? line : line + strlen(line);
        }
        program_note("%s:%zu: this is taken as a title, and left out", lines->path, lines->number);
    }
    return NULL;
}

/* As in "login: auth.c:10 db.c:5", where all up to the last colon would pass for a name. What a
 * test's parameters hold, in brackets, is their own affair. */
static bool swallows_ids(const char *name) {
    for (const char *next = name; *next && *next != '[' && *next != '('; next++) {
        if (*next == ':' && is_separator(next[1 + strspn(next + 1, "0123456789")])) {
            return true;
        }
    }
    return false;
}

/* Returns what follows the name, which may have colons of its own. */
static const char *add_test(coverage *suite, char *row, const line_reader *lines) {
    char *colon = strrchr(row, ':');
    if (colon) {
        *colon = '\0';
    }
    if (colon && swallows_ids(row)) {
        lines_fail(lines,
                   "'%.60s' does not look like one name: only numbers may follow 'name:'; a table "
                   "needs --format csv",
                   row);
    }
    coverage_add_test(suite, colon ? trim(row) : NULL, lines);
    return colon ? colon + 1 : row;
}

static size_t read_cells(coverage *suite, const char *cells, const line_reader *lines) {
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
    return count;
}

void read_matrix(coverage *suite, line_reader *lines) {
    size_t known = suite->test_count;
    for (char *row = next_row(lines, true); row;
         row = next_row(lines, suite->test_count == known)) {
        if (!*row) {
            continue;
        }
        size_t width = read_cells(suite, add_test(suite, row, lines), lines);
        if (suite->test_count > 1 && width != suite->matrix_width) {
            lines_fail(lines, "this row of a matrix has %zu cells, and the first has %zu", width,
                       suite->matrix_width);
        }
        suite->matrix_width = width;
    }
}

static void read_ids(coverage *suite, const char *next, const line_reader *lines) {
    while (*next) {
        const char *start = next;
        uint64_t id = 0;
        for (; *next >= '0' && *next <= '9'; next++) {
            id = 10 * id + (uint64_t)(*next - '0');
        }
        if ((*next && !is_separator(*next)) || next - start > MAX_ID_DIGITS) {
            size_t length = strcspn(start, ID_SEPARATORS);
            lines_fail(lines, "'%.*s' is not an id, which is a whole number of up to %d digits",
                       length < 40 ? (int)length : 40, start, MAX_ID_DIGITS);
        }
        if (next > start) {
            coverage_mark(suite, suite->test_count - 1, id, lines);
        }
        next += *next != '\0';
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

/* A blank line is a test that covers nothing, unless the tests have names. */
void read_lists(coverage *suite, line_reader *lines) {
    size_t known = suite->test_count;
    size_t blanks = 0;
    for (char *row = next_row(lines, true); row;
         row = next_row(lines, suite->test_count == known)) {
        if (!*row) {
            blanks++;
            continue;
        }
        add_blank_tests(suite, strchr(row, ':') || suite->has_names ? 0 : blanks, lines);
        blanks = 0;
        read_ids(suite, add_test(suite, row, lines), lines);
    }
    lines->number++;
    add_blank_tests(suite, suite->has_names ? 0 : blanks, lines);
}
