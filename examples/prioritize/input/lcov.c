/* lcov's tracefiles. A statement is a line of a source file. */
#include "prioritize/input/input.h"

typedef struct {
    coverage *suite;
    line_reader *lines;
    const char *file_name;
    bool has_begun; /* with its first test; above that there may be a title */
    bool has_test;  /* the last TN had a name, or an SF followed it */
    size_t test;
    size_t record_line; /* of the open record's SF, or 0 */
    uint64_t source;
} tracefile;

static void require_closed(const tracefile *file, const char *what) {
    if (file->record_line) {
        refuse_at(file->lines->at, "%s before the end_of_record of the SF on line %zu", what,
                  file->record_line);
    }
}

/* lcov writes each other character of a name as an underscore, so two tests may come as one. */
static void read_test_name(tracefile *file, const char *name) {
    require_closed(file, "a TN comes");
    file->has_test = *name != '\0';
    if (!file->has_test) {
        return;
    }
    file->has_begun = true;
    file->test = coverage_find_test(file->suite, name, file->lines->at);
    test_record *test = &file->suite->tests.items[file->test];
    test->may_be_respelled = name == file->file_name || !name[strspn(name, LETTERS "0123456789_")];
    if (test->at.path != file->lines->at.path && !file->suite->has_merged) {
        note_at(file->lines->file,
                "'%.200s' is in %s too, and the two are merged into one test, and so on; "
                "if they differ, give lcov another --test-name for each, or none",
                name, test->at.path);
        file->suite->has_merged = true;
    }
}

static void read_source(tracefile *file, const char *path) {
    require_closed(file, "an SF comes");
    if (!file->has_test) {
        read_test_name(file, file->file_name);
    }
    file->source = coverage_label(file->suite, path, file->lines->at);
    file->record_line = file->lines->at.line;
}

/* A count may be negative, or too large for an integer and written with an exponent. */
static void read_line_count(tracefile *file, const char *text) {
    if (!file->record_line) {
        refuse_at(file->lines->at, "a DA comes with no SF before it");
    }
    char *comma = NULL;
    char *end = NULL;
    unsigned long long line = strtoull(text, &comma, 10);
    double count = *comma == ',' ? strtod(comma + 1, &end) : 0;
    if (!isdigit((unsigned char)*text) || line > UINT32_MAX || !end || end == comma + 1 ||
        !isdigit((unsigned char)end[-1]) || (*end && *end != ',')) {
        refuse_at(file->lines->at, "'DA:%.40s' is not DA:line,count", text);
    }
    if (count > 0) {
        coverage_mark(file->suite, file->test, file->source << 32 | line, file->lines->at);
    }
}

/* Such as "FN:1,f", a comment or a blank line. */
static bool is_other_record(const char *line) {
    size_t letters = strspn(line, LETTERS);
    return !*line || *line == '#' || (letters > 0 && line[letters] == ':');
}

void read_lcov(coverage *suite, line_reader *lines, const char *file_name) {
    tracefile file = {.suite = suite, .lines = lines, .file_name = file_name};
    while (lines_next(lines)) {
        char *line = trim(lines->text);
        if (strncasecmp(line, "DA:", 3) == 0) {
            read_line_count(&file, trim(line + 3));
        } else if (strncasecmp(line, "SF:", 3) == 0) {
            read_source(&file, trim(line + 3));
        } else if (strncasecmp(line, "TN:", 3) == 0) {
            read_test_name(&file, trim(line + 3));
        } else if (strcasecmp(line, "end_of_record") == 0) {
            file.record_line = 0;
        } else if (!is_other_record(line) && file.has_begun) {
            refuse_at(lines->at, "'%.40s' is no record of an lcov tracefile", line);
        }
    }
    require_closed(&file, "the file is cut short: it ends");
    if (!file.has_begun) {
        if (lines->at.line > 1) {
            refuse_at(lines->file, "read as lcov, it has no SF record");
        }
        read_test_name(&file, file_name);
        suite->blank_tests++;
    }
}
