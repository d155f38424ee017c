/* Telling the formats apart. Some show in a file's first bytes. Otherwise its first lines vote, so
 * that a title or a faulty line does not decide. */
#include "prioritize/input/input.h"

enum {
    SAMPLE_BYTES = 16 << 20,
    SAMPLE_WIDTH = MAX_NAME_BYTES + 256 /* of a line: its name and its first ids */
};

typedef enum {
    LINE_LCOV,
    LINE_MATRIX,
    LINE_EITHER, /* a row of a matrix, or a list */
    LINE_LIST,
    LINE_COUNTS,
    LINE_WORD_IDS,
    LINE_FIELDS,
    LINE_TEXT,
    LINE_KINDS
} line_kind;

#define GAP "[" ID_SEPARATORS "]"
#define NUMBERS "[0-9" ID_SEPARATORS "]*"
#define TWICE(digit) NUMBERS "\\<" digit "\\>" NUMBERS "\\<" digit "\\>" NUMBERS
#define ROW(content) "^(.*:)?" GAP "*(" content ")" GAP "*$" /* with or without a name */

/* The first rule that a line matches gives its kind. They rest on this: ids are not padded with
 * zeros, not very long, and not repeated. */
static const struct {
    line_kind kind;
    const char *pattern;
} rules[] = {
    {LINE_LCOV, "^(TN|SF):(.*[^0-9:" ID_SEPARATORS "]" NUMBERS ")?$"},   /* SF:a.c, but not SF: 3 */
    {LINE_FIELDS, "^(" NAME_HEADINGS ")?[\t,;]"},                        /* test,a.c:1,a.c:2 */
    {LINE_MATRIX, ROW("[01](" GAP "+[01]){2,}|0[01]+|[01]{10,}")},       /* 1 0 1, or 0110 */
    {LINE_EITHER, ROW("[01]" GAP "+[01]|[01]+")},                        /* 0 1, or 101 */
    {LINE_LIST, ROW("[01" ID_SEPARATORS "]*")},                          /* 10 11 */
    {LINE_COUNTS, ROW(TWICE("0") "|" TWICE("1"))},                       /* 0 3 0 */
    {LINE_LIST, ROW(NUMBERS)},                                           /* 2 3 */
    {LINE_WORD_IDS, "^[^[(" FIELD_SEPARATORS "]*([[(].*)?:(" GAP "|$)"}, /* a[1,2]: m.c:1 */
    {LINE_FIELDS, "[" FIELD_SEPARATORS "]"},                             /* a,x,,x */
    {LINE_TEXT, ""}};

/* It cuts a long line short, where it can between two ids. */
static line_kind kind_of_line(char *line) {
    if (strlen(line) > SAMPLE_WIDTH) {
        size_t rest_of_id = strcspn(line + SAMPLE_WIDTH, ID_SEPARATORS);
        line[SAMPLE_WIDTH + (rest_of_id < SAMPLE_WIDTH ? rest_of_id : 0)] = '\0';
    }
    size_t rule = 0;
    while (!matches(line, rules[rule].pattern)) {
        rule++;
    }
    return rules[rule].kind;
}

/* Counts the first lines of each kind, and goes on for as long as they could be of two formats.
 * Numbers under a header with as many fields are the rows of a table. */
static void sample_lines(line_reader *lines, size_t *votes) {
    size_t sampled = 0;
    size_t header_separators = 0;
    lines->may_rewind = true;
    while (!votes[LINE_LCOV] && sampled < SAMPLE_LINES &&
           (lines->bytes_read < SAMPLE_BYTES || sampled < 2) && lines_next(lines)) {
        size_t separators = 0;
        for (const char *next = lines->text; (next = strpbrk(next, FIELD_SEPARATORS)); next++) {
            separators++;
        }
        bool has_corner = sampled == 0 && *lines->text == '\t' && separators > 1; /* an empty one */
        char *line = trim(lines->text);
        if (!line[strspn(line, ID_SEPARATORS)] || *line == '#') {
            continue;
        }
        bool is_in_table = has_corner || (separators > 0 && separators == header_separators);
        line_kind kind = kind_of_line(line);
        kind = is_in_table && kind != LINE_LCOV ? LINE_FIELDS : kind;
        header_separators = kind == LINE_FIELDS ? separators : 0;
        votes[kind]++;
        sampled += kind != LINE_EITHER;
    }
    lines_rewind(lines);
}

static coverage_format count_votes(const size_t *votes, location file, coverage_format earlier,
                                   const char *option) {
    size_t lists = votes[LINE_LIST] + votes[LINE_COUNTS] +
                   (votes[LINE_WORD_IDS] > votes[LINE_FIELDS] ? votes[LINE_WORD_IDS] : 0);
    size_t rows = lists + votes[LINE_MATRIX] + votes[LINE_EITHER];
    bool is_empty = rows + votes[LINE_FIELDS] + votes[LINE_TEXT] == 0;
    bool may_be_lcov = earlier == FORMAT_LCOV || matches(file.path, "\\.(info|lcov)$");
    if (votes[LINE_LCOV] > 0 || (is_empty && may_be_lcov)) { /* a test may run none of the code */
        return FORMAT_LCOV;
    }
    if (votes[LINE_FIELDS] > rows) {
        return FORMAT_CSV;
    }
    if (rows == 0) {
        refuse_at(
            line_of(file, !is_empty),
            is_empty
                ? "it is empty"
                : "it is not a matrix of 0 and 1, lists of ids, CSV, lcov or coverage.py's JSON");
    }
    if (votes[LINE_MATRIX] > 0 && votes[LINE_MATRIX] >= lists) {
        return FORMAT_MATRIX;
    }
    if (votes[LINE_COUNTS] > 0) {
        refuse_at(file,
                  "it is ambiguous: its numbers repeat, as counts do and ids do not; give "
                  "--%s lists, or make it CSV with a header and a first column 'test'",
                  option);
    }
    if (lists == 0 && earlier != FORMAT_MATRIX && earlier != FORMAT_LISTS) {
        refuse_at(file,
                  "it is ambiguous: its lines could be rows of 0 and 1, or lists of ids; "
                  "give --%s matrix or --%s lists",
                  option, option);
    }
    return lists > 0 ? FORMAT_LISTS : earlier;
}

coverage_format detect_format(line_reader *lines, coverage_format earlier, const char *option) {
    const char *start = lines_peek(lines);
    if (matches(start, "^\\s*\\{\\s*[\"}]")) {
        return FORMAT_JSON;
    }
    if (matches(start, "^\\s*mode: (set|count|atomic)\\s*([\r\n]|$)")) {
        refuse_at(line_of(lines->file, 1),
                  "this is a Go coverage profile, which has no tests in it; take a profile "
                  "of each test, and list its blocks on a line, as 'TestA: a.go:3 a.go:7'");
    }
    if (matches(start, "^\\s*<([?!]|(testsuites?|testcase|coverage|report|html)(\\s|>))")) {
        refuse_at(lines->file, "it is XML, which is no format of coverage; a JUnit report, or a "
                               "folder of them, goes to --times");
    }
    size_t votes[LINE_KINDS] = {0};
    sample_lines(lines, votes);
    return count_votes(votes, lines->file, earlier, option);
}
