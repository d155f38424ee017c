/* Reading several files of coverage as one suite. */
#include "prioritize/input/input.h"
#include "prioritize/input/words.h"

const char *const format_names[] = {"", "matrix", "lists", "csv", "lcov", "json"};

static coverage_format format_named(const char *option, const char *chosen) {
    for (size_t format = FORMAT_MATRIX; format <= FORMAT_JSON; format++) {
        if (strcasecmp(chosen, format_names[format]) == 0) {
            return (coverage_format)format;
        }
    }
    program_fail(EXIT_BAD_INPUT, "--%s: '%s' is not matrix, lists, csv, lcov or json", option,
                 chosen);
}

/* The set of the files' names without their folders and extensions, in the order of the files. */
static json_t *stems_of(char *const *paths, size_t count) {
    json_t *stems = json_object();
    for (size_t index = 0; index < count; index++) {
        const char *name = basename(paths[index]);
        const char *dot = strrchr(name, '.');
        size_t length = dot && dot != name ? (size_t)(dot - name) : strlen(name);
        json_object_setn_nocheck(stems, name, length, json_true());
    }
    return stems;
}

static void read_file(coverage *suite, line_reader *lines, const char *file_name) {
    size_t known = suite->test_count;
    if (suite->format == FORMAT_LCOV) {
        read_lcov(suite, lines, file_name);
    } else if (suite->format == FORMAT_JSON) {
        read_json(suite, lines);
    } else { /* these cannot repeat the tests of an earlier file, so they must add some */
        (suite->format == FORMAT_CSV ? read_csv : read_rows)(suite, lines);
        if (suite->test_count == known) {
            program_fail(EXIT_BAD_INPUT, "%s: read as %s, it has no tests", lines->path,
                         format_names[suite->format]);
        }
    }
}

/* Files such as a/lcov.info and b/lcov.info can only be told apart by their paths. */
coverage read_coverage(char *const *paths, size_t count, const char *option, const char *chosen) {
    coverage suite = {0};
    json_t *stems = stems_of(paths, count);
    void *stem = json_object_size(stems) == count ? json_object_iter(stems) : NULL;
    for (size_t index = 0; index < count; index++) {
        line_reader lines = lines_open(paths[index], MAX_COVERAGE_BYTES);
        coverage_format format =
            chosen ? format_named(option, chosen) : detect_format(&lines, suite.format, option);
        if (index > 0 && format != suite.format) {
            program_fail(EXIT_BAD_INPUT, "%s: its format is %s, but that of %s is %s", lines.path,
                         format_names[format], paths[0], format_names[suite.format]);
        }
        suite.format = format;
        read_file(&suite, &lines, stem ? json_object_iter_key(stem) : paths[index]);
        stem = json_object_iter_next(stems, stem);
        lines_close(&lines);
    }
    json_decref(stems);
    return suite;
}
