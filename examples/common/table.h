/* CSV as spreadsheets save it, a row at a time. Each call exits with a message if it fails. */
#ifndef EXAMPLES_COMMON_TABLE_H
#define EXAMPLES_COMMON_TABLE_H

#include "common/lines.h"

#include <csv.h>

/* Leaves only the cells of a line that holds an edge, in place. */
typedef void edge_cleaner(char *line);

typedef struct {
    line_reader *lines;
    char **fields; /* of the last row, trimmed */
    size_t count;
    size_t used;  /* up to the last field that is not empty */
    size_t width; /* the fields of most of the first rows; a title has another number, or uses 1 */
    char separator;  /* a space stands for any run of spaces and tabs */
    bool is_comment; /* the row started with "# ", or "% " among edges, which is cut off */

    /* The rest is the reader's own. `bytes` holds the fields, with a NUL after each. */
    struct csv_parser parser;
    bool is_loose;
    edge_cleaner *clean_edge; /* NULL unless the rows are edges */
    size_t margin;            /* empty columns to the left of the table, which are passed over */
    size_t skipped;           /* those of this row */
    LIST_OF(char) bytes;
    size_t fields_capacity;
    bool is_whole;
} table_reader;

/* No line of `lines` may have been read, unless it was rewound. The separator is whichever of tab,
 * semicolon, bar and comma cuts the most of the first rows into equally many fields.
 *
 * A loose table may also be as R, NumPy and NetworkX write them: spaces may part the fields, and a
 * row may be a comment. If its rows are edges, give `clean_edge`, which sees each line first. */
table_reader table_open(line_reader *lines, bool is_loose, edge_cleaner *clean_edge);
void table_close(table_reader *table);

/* Reads the next row that is not empty. Returns false after the last. */
bool table_next(table_reader *table);

#endif
