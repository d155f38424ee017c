/* Reading a suite. Each call exits with a message on bad input.
 *
 * Coverage and faults: detect.c tells a file's format, and formats.c hands it to that format's
 * reader, which adds its tests to a `coverage`. For times and faults, go on to entries.h. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_INPUT_H
#define EXAMPLES_PRIORITIZE_INPUT_INPUT_H

#include "prioritize/matrix.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The separators and the words that people put in their tables. */
#define SAMPLE_LINES 50 /* that tell a file's format */
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ID_SEPARATORS " \t,;"
#define FIELD_SEPARATORS "\t,;|"
#define NAME_HEADINGS "test|tests|name|test name|test_name|testname|test case|testcase|test id|id"
#define TIME_HEADINGS "time|times|duration|seconds|elapsed|runtime|cost"
#define TOTAL_HEADINGS "total|totals|grand total|sum"

/* The pattern of a heading, which may end in a unit, as "Time (s)" does. */
#define HEADING(words) "^(" words ")( ?[[(][^)].*)?$"

typedef struct {
    const char *path;      /* of a file, or a folder of JUnit reports */
    const char *separator; /* after a JUnit class in a test's name, or NULL to find out */
    bool only_covered;
} times_request;

extern const char *const format_names[]; /* by coverage_format, as choices */

/* The files must all have one format. If none is `chosen` by `option`, it is told from the content.
 */
coverage read_coverage(char *const *paths, size_t count, const char *option,
                       coverage_format chosen);

/* Gives each test its time. A name that lcov has changed comes back, and the tests that only this
 * file has join the suite, unless `only_covered` is set. */
void read_times(coverage *suite, times_request asked);

/* The faults that each test reveals, in any format of coverage. The result has a row for each test
 * of `suite`. A file with names may leave out the tests that reveal nothing. */
matrix read_faults(coverage *suite, char *path, const char *format_name);

/* It leaves `lines` rewound. `earlier` is the format of the files before this one, and `option`
 * what a message tells the user to give. */
coverage_format detect_format(line_reader *lines, coverage_format earlier, const char *option);

/* The readers. `file_name` is the name of a test that has none. */
void read_rows(coverage *suite, line_reader *lines);
void read_csv(coverage *suite, line_reader *lines);
void read_json(coverage *suite, line_reader *lines);
void read_lcov(coverage *suite, line_reader *lines, const char *file_name);

#endif
