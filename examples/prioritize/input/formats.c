/* Telling the formats apart. */
#include "prioritize/input/formats.h"

#include "prioritize/input/words.h"

#include <stdlib.h>
#include <string.h>

static const char *const format_names[] = {"", "matrix", "lists", "csv", "lcov"};

enum {
    SAMPLE_LINES = 50,
    SAMPLE_BYTES = 16 << 20,
    LONGEST_LIKELY_ID = 9
};

typedef enum {
    LINE_MATRIX,
    LINE_LIST,
    LINE_EITHER, /* such as "101", or "0 1" */
    LINE_LCOV,
    LINE_FIELDS, /* text with separators */
    LINE_TEXT,
    LINE_KINDS
} line_kind;

static bool has_only(const char *text, const char *characters) {
    return text[strspn(text, characters)] == '\0';
}

/* Ids are not padded with zeros, not very long, and not repeated. */
static line_kind kind_of_numbers(const char *numbers) {
    if (!has_only(numbers, "01" ID_SEPARATORS)) {
        return LINE_LIST;
    }
    size_t count = 0;
    size_t longest = 0;
    const char *first = numbers + strspn(numbers, ID_SEPARATORS);
    for (const char *next = first; *next; next += strspn(next, ID_SEPARATORS)) {
        size_t length = strspn(next, "01");
        longest = length > longest ? length : longest;
        next += length;
        count++;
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
    if (strncasecmp(line, "SF:", 3) == 0 ? !has_numbers : strcasecmp(line, "TN:") == 0) {
        return LINE_LCOV;
    }
    if (has_numbers && !starts_as_header(line)) {
        return kind_of_numbers(numbers);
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
        const char *line = trim(lines->text);
        if (has_only(line, ID_SEPARATORS) || *line == '#') {
            continue;
        }
        line_kind kind = kind_of_line(line);
        if (kind != LINE_LCOV && separators > 0 && separators == header_separators) {
            kind = LINE_FIELDS;
        }
        header_separators = kind == LINE_FIELDS ? separators : 0;
        votes[kind]++;
        sampled += kind != LINE_EITHER;
    }
    lines_rewind(lines);
}

/* lcov leaves one for a test that ran none of the code. */
static bool is_empty_tracefile(const line_reader *lines, coverage_format earlier) {
    const char *extension = strrchr(lines->path, '.');
    return lines->bytes_read == 0 &&
           (earlier == FORMAT_LCOV || (extension && is_one_of(extension, ".info|.lcov")));
}

static coverage_format detect(line_reader *lines, coverage_format earlier, const char *option) {
    size_t votes[LINE_KINDS] = {0};
    sample_lines(lines, votes);
    size_t numeric = votes[LINE_MATRIX] + votes[LINE_LIST] + votes[LINE_EITHER];
    if (votes[LINE_LCOV] > 0 || is_empty_tracefile(lines, earlier)) {
        return FORMAT_LCOV;
    }
    if (votes[LINE_FIELDS] > numeric) {
        return FORMAT_CSV;
    }
    if (votes[LINE_MATRIX] + votes[LINE_LIST] > 0) {
        return votes[LINE_MATRIX] >= votes[LINE_LIST] ? FORMAT_MATRIX : FORMAT_LISTS;
    }
    if (numeric > 0 && earlier != FORMAT_MATRIX && earlier != FORMAT_LISTS) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it is ambiguous: its lines could be rows of 0 and 1, or lists of ids; "
                     "give --%s matrix or --%s lists",
                     lines->path, option, option);
    }
    if (numeric > 0) {
        return earlier;
    }
    if (votes[LINE_FIELDS] + votes[LINE_TEXT] == 0) {
        program_fail(EXIT_BAD_INPUT, "%s: it is empty", lines->path);
    }
    program_fail(EXIT_BAD_INPUT,
                 "%s:1: it is not a matrix of 0 and 1, lists of ids, CSV or an lcov tracefile",
                 lines->path);
}

static coverage_format chosen_format(format_choice choice) {
    for (size_t format = FORMAT_MATRIX; choice.value && format <= FORMAT_LCOV; format++) {
        if (strcasecmp(choice.value, format_names[format]) == 0) {
            return (coverage_format)format;
        }
    }
    if (choice.value) {
        program_fail(EXIT_BAD_INPUT, "--%s: '%s' is not matrix, lists, csv or lcov", choice.option,
                     choice.value);
    }
    return FORMAT_UNKNOWN;
}

/* The file's name without its folder and its extension. */
static char *stem_of(const char *path) {
    char *stem = program_copy_text(basename(path));
    char *dot = strrchr(stem, '.');
    if (dot && dot != stem) {
        *dot = '\0';
    }
    return stem;
}

/* Files such as a/lcov.info and b/lcov.info can only be told apart by their paths. */
static bool are_stems_distinct(char *const *paths, size_t count) {
    json_t *stems = json_object();
    for (size_t index = 0; index < count; index++) {
        char *stem = stem_of(paths[index]);
        json_object_set_nocheck(stems, stem, json_true());
        free(stem);
    }
    bool are_distinct = json_object_size(stems) == count;
    json_decref(stems);
    return are_distinct;
}

static void read_file(coverage *suite, line_reader *lines, const char *file_name) {
    size_t known = suite->test_count;
    if (suite->format == FORMAT_MATRIX) {
        read_matrix(suite, lines);
    } else if (suite->format == FORMAT_LISTS) {
        read_lists(suite, lines);
    } else if (suite->format == FORMAT_CSV) {
        read_csv(suite, lines);
    } else {
        read_lcov(suite, lines, file_name);
    }
    if (suite->test_count == known && suite->format != FORMAT_LCOV) {
        program_fail(EXIT_BAD_INPUT, "%s: read as %s, it has no tests", lines->path,
                     format_names[suite->format]);
    }
}

coverage read_coverage(char *const *paths, size_t count, format_choice choice) {
    coverage suite = {0};
    coverage_format chosen = chosen_format(choice);
    bool uses_stems = are_stems_distinct(paths, count);
    for (size_t index = 0; index < count; index++) {
        line_reader lines = lines_open(paths[index], MAX_COVERAGE_BYTES);
        coverage_format format = chosen ? chosen : detect(&lines, suite.format, choice.option);
        if (index > 0 && format != suite.format) {
            program_fail(EXIT_BAD_INPUT, "%s: its format is %s, but that of %s is %s", lines.path,
                         format_names[format], paths[0], format_names[suite.format]);
        }
        suite.format = format;
        char *stem = stem_of(paths[index]);
        read_file(&suite, &lines, uses_stems ? stem : paths[index]);
        free(stem);
        lines_close(&lines);
    }
    return suite;
}
