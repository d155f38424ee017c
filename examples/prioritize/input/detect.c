/* Telling the formats apart. */
#include "prioritize/input/formats.h"

#include "prioritize/input/words.h"

enum {
    SAMPLE_LINES = 50,
    SAMPLE_BYTES = 16 << 20,
    LONGEST_LIKELY_ID = 9
};

typedef enum {
    LINE_MATRIX,
    LINE_LIST,
    LINE_EITHER, /* such as "101", or "0 1" */
    LINE_COUNTS, /* numbers of which 0 or 1 comes twice, as no id does */
    LINE_LCOV,
    LINE_XML,
    LINE_TEXT_IDS, /* a name, and ids that are not all numbers */
    LINE_FIELDS,   /* text with separators */
    LINE_TEXT,
    LINE_KINDS
} line_kind;

static bool has_only(const char *text, const char *characters) {
    return text[strspn(text, characters)] == '\0';
}

/* Ids are not padded with zeros, not very long, and not repeated. */
static line_kind kind_of_numbers(const char *numbers) {
    size_t count = 0;
    size_t longest = 0;
    size_t cells[2] = {0}; /* the numbers that are 0, and 1 */
    const char *first = numbers + strspn(numbers, ID_SEPARATORS);
    for (const char *next = first; *next; next += strspn(next, ID_SEPARATORS)) {
        size_t length = strcspn(next, ID_SEPARATORS);
        longest = length > longest ? length : longest;
        cells[*next == '1'] += length == 1 && *next <= '1';
        next += length;
        count++;
    }
    if (!has_only(numbers, "01" ID_SEPARATORS)) {
        return cells[0] > 1 || cells[1] > 1 ? LINE_COUNTS : LINE_LIST;
    }
    if (count == 0 || (count > 1 && longest > 1)) {
        return LINE_LIST;
    }
    bool is_matrix = count > 2 || longest > LONGEST_LIKELY_ID || (longest > 1 && *first == '0');
    return is_matrix ? LINE_MATRIX : LINE_EITHER;
}

/* Such as ",0,1" or "test,a.c:1,a.c:2", which end as a list does. */
static bool starts_as_header(const char *line) {
    char first[16];
    size_t length = strcspn(line, "\t,;");
    snprintf(first, sizeof first, "%.*s", length < sizeof first ? (int)length : (int)sizeof first,
             line);
    return line[length] && (length == 0 || is_one_of(first, NAME_HEADINGS));
}

static line_kind kind_of_line(const char *line) {
    const char *colon = strrchr(line, ':');
    const char *numbers = colon ? colon + 1 : line;
    bool has_numbers = has_only(numbers, "0123456789" ID_SEPARATORS);
    bool starts_as_lcov = strncasecmp(line, "SF:", 3) == 0 || strncasecmp(line, "TN:", 3) == 0;
    if (starts_as_lcov && (!has_numbers || !line[3])) {
        return LINE_LCOV;
    }
    if (has_numbers && !starts_as_header(line)) {
        return kind_of_numbers(numbers);
    }
    if (*line == '<') {
        return LINE_XML;
    }
    const char *name_end = end_of_name(line);
    const char *mark = strpbrk(line, "\t,;|[("); /* a separator in brackets is the name's own */
    if (name_end && (!mark || mark > name_end || strchr("[(", *mark))) {
        return LINE_TEXT_IDS;
    }
    return strpbrk(line, "\t,;|") ? LINE_FIELDS : LINE_TEXT;
}

static size_t count_separators(const char *line) {
    size_t count = 0;
    for (; *line; line++) {
        count += strchr("\t,;|", *line) != NULL;
    }
    return count;
}

/* Counts the first lines of each kind, and goes on for as long as they could be of two formats.
 * Numbers under a header with as many fields are the rows of a table. */
static void sample_lines(line_reader *lines, size_t *votes) {
    size_t sampled = 0;
    size_t header_separators = 0;
    lines_look_ahead(lines);
    while (sampled < SAMPLE_LINES && (lines->bytes_read < SAMPLE_BYTES || sampled < 2) &&
           lines_next(lines)) {
        size_t separators = count_separators(lines->text);
        bool has_corner = sampled == 0 && *lines->text == '\t' && separators > 1; /* an empty one */
        const char *line = trim(lines->text);
        if (has_only(line, ID_SEPARATORS) || *line == '#') {
            continue;
        }
        line_kind kind = kind_of_line(line);
        if (kind != LINE_LCOV &&
            (has_corner || (separators > 0 && separators == header_separators))) {
            kind = LINE_FIELDS;
        }
        header_separators = kind == LINE_FIELDS ? separators : 0;
        votes[kind]++;
        sampled += kind != LINE_EITHER;
    }
    lines_rewind(lines);
}

static coverage_format choose_numeric(const size_t *votes, const char *path,
                                      coverage_format earlier, const char *option) {
    size_t lists = votes[LINE_LIST] + votes[LINE_COUNTS];
    if (votes[LINE_MATRIX] > 0 && votes[LINE_MATRIX] >= lists) {
        return FORMAT_MATRIX;
    }
    if (votes[LINE_COUNTS] > 0) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it is ambiguous: its numbers repeat, as counts do and ids do not; give "
                     "--%s lists, or make it CSV with a header and a first column 'test'",
                     path, option);
    }
    if (lists > 0) {
        return FORMAT_LISTS;
    }
    if (earlier != FORMAT_MATRIX && earlier != FORMAT_LISTS) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it is ambiguous: its lines could be rows of 0 and 1, or lists of ids; "
                     "give --%s matrix or --%s lists",
                     path, option, option);
    }
    return earlier;
}

/* Some formats show in the first line that is not blank. */
static bool starts_as_json(line_reader *lines) {
    const char *line = "";
    lines_look_ahead(lines);
    while (!*line && lines_next(lines)) {
        line = trim(lines->text);
    }
    if (is_one_of(line, "mode: set|mode: count|mode: atomic")) {
        lines_fail(lines, "this is a Go coverage profile, which has no tests in it; take a profile "
                          "of each test, and list its blocks on a line, as 'TestA: a.go:3 a.go:7'");
    }
    bool is_json = *line == '{' && strchr("\"}", line[1 + strspn(line + 1, " ")]);
    lines_rewind(lines);
    return is_json;
}

coverage_format detect_format(line_reader *lines, coverage_format earlier, const char *option) {
    if (starts_as_json(lines)) {
        return FORMAT_JSON;
    }
    size_t votes[LINE_KINDS] = {0};
    sample_lines(lines, votes);
    votes[LINE_LIST] += votes[LINE_TEXT_IDS] > votes[LINE_FIELDS] ? votes[LINE_TEXT_IDS] : 0;
    size_t numeric =
        votes[LINE_MATRIX] + votes[LINE_LIST] + votes[LINE_EITHER] + votes[LINE_COUNTS];
    bool is_empty = numeric + votes[LINE_FIELDS] + votes[LINE_TEXT] + votes[LINE_XML] == 0;
    const char *extension = strrchr(lines->path, '.');
    bool may_be_lcov = earlier == FORMAT_LCOV || (extension && is_one_of(extension, ".info|.lcov"));
    if (votes[LINE_LCOV] > 0 || (is_empty && may_be_lcov)) { /* a test may run none of the code */
        return FORMAT_LCOV;
    }
    if (is_empty) {
        program_fail(EXIT_BAD_INPUT, "%s: it is empty", lines->path);
    }
    if (votes[LINE_XML] > numeric + votes[LINE_FIELDS]) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it is XML, which is no format of coverage; a JUnit report, "
                     "or a folder of them, goes to --times",
                     lines->path);
    }
    if (votes[LINE_FIELDS] > numeric) {
        return FORMAT_CSV;
    }
    if (numeric == 0) {
        program_fail(
            EXIT_BAD_INPUT,
            "%s:1: it is not a matrix of 0 and 1, lists of ids, CSV, lcov or coverage.py's JSON",
            lines->path);
    }
    return choose_numeric(votes, lines->path, earlier, option);
}
