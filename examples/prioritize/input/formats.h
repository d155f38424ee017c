/* The formats of coverage. Each reader adds a file's tests to `suite`, or exits with a message. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_FORMATS_H
#define EXAMPLES_PRIORITIZE_INPUT_FORMATS_H

#include "prioritize/matrix.h"

/* An option that names a format, such as --format. */
typedef struct {
    const char *option;
    const char *value; /* NULL to tell the format from the content */
} format_choice;

extern const char *const format_names[]; /* by coverage_format */

/* The files must all have one format. */
coverage read_coverage(char *const *paths, size_t count, format_choice choice);

/* The faults that each test reveals, in any of the formats. The result has a row for each test of
 * `suite`. A file with names may leave out the tests that reveal nothing. */
matrix read_faults(coverage *suite, char *path, format_choice choice);

/* ---- For read_coverage. */

#define ID_SEPARATORS " \t,;"

/* It leaves `lines` rewound. `earlier` is the format of the files before this one, and `option`
 * what a message tells the user to give. */
coverage_format detect_format(line_reader *lines, coverage_format earlier, const char *option);

/* The colon that ends the name in a row such as "a[x: y]: m.c:1 m.c:2", which is the last one that
 * a separator follows outside brackets; or NULL. */
const char *end_of_name(const char *row);

void read_matrix(coverage *suite, line_reader *lines);
void read_lists(coverage *suite, line_reader *lines);
void read_csv(coverage *suite, line_reader *lines);
void read_json(coverage *suite, line_reader *lines);

/* `file_name` is the name of a test that has none. */
void read_lcov(coverage *suite, line_reader *lines, const char *file_name);

#endif
