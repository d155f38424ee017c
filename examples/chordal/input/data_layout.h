/* The first of the two readings of a table of observations. It tells where they are, how many,
 * their decimal mark, and whether the first column has the rows' names. */
#ifndef EXAMPLES_CHORDAL_INPUT_DATA_LAYOUT_H
#define EXAMPLES_CHORDAL_INPUT_DATA_LAYOUT_H

#include "chordal/input/data_file.h"
#include "common/numbers.h"
#include "common/program.h"
#include "common/table.h"

/* What tells names from values. */
typedef struct {
    json_t *distinct; /* its words, as keys */
    size_t words;
    double last_value;
    bool counts_up;
    bool has_fraction;
} first_column;

typedef struct {
    table_layout given;
    line_reader lines;
    table_reader table;
    size_t top_line; /* the header's, or else the first observation's */
    bool has_header;
    bool may_lack_corner;
    char **headings; /* by column; it may be empty for the rows' names */
    size_t columns;
    size_t rows;
    size_t summary_line; /* the first that sums up the others, or 0 */
    decimal_marks marks;
    first_column first;
    bool has_row_names;
} data_reader;

/* The caller sets `given` and `lines`. It rewinds the table, and exits with a message if it fails.
 */
void survey_table(data_reader *in);

bool is_missing(const char *cell);
void free_headings(char **headings, size_t count);

#endif
