/* Reading several files of coverage as one suite. */
#include "prioritize/input/formats.h"

#include "prioritize/input/words.h"

const char *const format_names[] = {"", "matrix", "lists", "csv", "lcov", "json"};

static coverage_format chosen_format(format_choice choice) {
    for (size_t format = FORMAT_MATRIX; choice.value && format <= FORMAT_JSON; format++) {
        if (strcasecmp(choice.value, format_names[format]) == 0) {
            return (coverage_format)format;
        }
    }
    if (choice.value) {
        program_fail(EXIT_BAD_INPUT, "--%s: '%s' is not matrix, lists, csv, lcov or json",
                     choice.option, choice.value);
    }
    return FORMAT_UNKNOWN;
}

/* The file's name without its folder and its extension. */
static char *stem_of(const char *path) {
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    return format_text("%.*s", dot && dot != name ? (int)(dot - name) : -1, name);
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
    static void (*const readers[])(coverage *, line_reader *) = {
        [FORMAT_MATRIX] = read_matrix, read_lists, read_csv, [FORMAT_JSON] = read_json};
    size_t known = suite->test_count;
    if (suite->format == FORMAT_LCOV) {
        read_lcov(suite, lines, file_name);
    } else {
        readers[suite->format](suite, lines);
    }
    if (suite->test_count == known && suite->format < FORMAT_LCOV) { /* those may repeat tests */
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
        coverage_format format =
            chosen ? chosen : detect_format(&lines, suite.format, choice.option);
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
