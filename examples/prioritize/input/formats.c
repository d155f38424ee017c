/* Reading several files of coverage as one suite. */
#include "prioritize/input/input.h"

const char *const format_names[] = {"", "matrix", "lists", "csv", "lcov", "json", NULL};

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
    size_t known = suite->tests.count;
    if (suite->format == FORMAT_LCOV) {
        read_lcov(suite, lines, file_name);
    } else if (suite->format == FORMAT_JSON) {
        read_json(suite, lines);
    } else { /* these cannot repeat the tests of an earlier file, so they must add some */
        (suite->format == FORMAT_CSV ? read_csv : read_rows)(suite, lines);
        if (suite->tests.count == known) {
            refuse_at(lines->file, "read as %s, it has no tests", format_names[suite->format]);
        }
    }
}

/* Files such as a/lcov.info and b/lcov.info can only be told apart by their paths. */
coverage read_coverage(char *const *paths, size_t count, const char *option,
                       coverage_format chosen) {
    coverage suite = {0};
    json_t *stems = stems_of(paths, count);
    void *stem = json_object_size(stems) == count ? json_object_iter(stems) : NULL;
    for (size_t index = 0; index < count; index++) {
        line_reader lines = lines_open(paths[index], MAX_COVERAGE_BYTES);
        coverage_format format = chosen ? chosen : detect_format(&lines, suite.format, option);
        if (index > 0 && format != suite.format) {
            refuse_at(lines.file, "its format is %s, but that of %s is %s", format_names[format],
                      paths[0], format_names[suite.format]);
        }
        suite.format = format;
        read_file(&suite, &lines, stem ? json_object_iter_key(stem) : paths[index]);
        stem = json_object_iter_next(stems, stem);
        lines_close(&lines);
    }
    json_decref(stems);
    return suite;
}
