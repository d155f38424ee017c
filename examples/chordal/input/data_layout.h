/* The first of the two readings of a table of observations. It tells where they are, how many,
 * their decimal mark, and which columns are variables. */
#ifndef EXAMPLES_CHORDAL_INPUT_DATA_LAYOUT_H
#define EXAMPLES_CHORDAL_INPUT_DATA_LAYOUT_H

#include "chordal/input/data_file.h"
#include "common/numbers.h"
#include "common/program.h"
#include "common/table.h"

/* What tells the rows' names from a variable. */
typedef struct {
    double last_value;
    bool has_jump; /* it does not count up */
    bool has_fall;
    bool has_fraction;
} column_survey;

typedef struct {
    table_layout given;
    line_reader lines;
    table_reader table;
    size_t top_line;   /* the header's, or else the first observation's */
    size_t first_line; /* where the first observation ends */
    bool has_header;
    bool may_lack_corner;
    char **headings; /* by column; it may be empty for the rows' names */
    size_t columns;
    size_t rows;
    size_t summary_line; /* the first that sums up the others, or 0 */
    decimal_marks marks;
    column_survey *surveys; /* by column */
    json_t *distinct;       /* the first column's words, as keys */
    size_t words;
    bool *is_variable; /* by column; the caller frees it */
} data_reader;

/* The caller sets `given` and `lines`. It rewinds the table, and exits with a message if it fails.
 */
void survey_table(data_reader *in);

/* Reads the next row that is no comment. Returns false after the last. */
bool next_row(data_reader *in);

bool is_missing(const char *cell);

#endif
