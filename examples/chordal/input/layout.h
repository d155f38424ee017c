/* The layout of a table, be it a list of edges or data: its titles, its header, and the columns
 * that only number its rows. README.md has the rules. Each call exits with a message if it fails.
 */
#ifndef EXAMPLES_CHORDAL_INPUT_LAYOUT_H
#define EXAMPLES_CHORDAL_INPUT_LAYOUT_H

#include "chordal/input/input.h"
#include "common/table.h"

typedef struct {
    char **cells;
    size_t used;  /* up to the last cell that is not empty */
    size_t count; /* with the empty ones after it */
    size_t line;
    bool is_quoted; /* its first cell */
} table_row;

typedef struct {
    table_layout given;
    bool is_data; /* or else a list of edges */
    location file;
    table_reader table;
    LIST_OF(table_row) rows; /* those that were read ahead, with no comments */
    size_t first;            /* the first below the titles and the header */
    table_row comment;       /* the last one above the table, which is where NumPy puts a header */

    size_t width;
    size_t header_line;    /* 0 if there is no header */
    const char **headings; /* by column; empty if it has none */
    arena memory;
} sheet;

/* Refuses a format that we know and do not read. No line may have been read. */
void refuse_other_formats(line_reader *lines);

/* The edge_cleaner of a list. */
void clean_edge_line(char *text);

/* Reads ahead, all of data or the start of a list, and finds the header. If there is no table, the
 * width is 0. */
sheet sheet_open(line_reader *lines, table_layout given, bool is_data);
void sheet_close(sheet *in);

/* Gives the next row, from `first` on, and makes its line the current one. Returns false after the
 * last. */
bool sheet_next(sheet *in, table_row *row);

/* Refuses a row with too many cells. Between spaces it may not have too few either, since an empty
 * cell cannot be seen there. */
void check_width(const sheet *in, const table_row *row);

/* Whether the column only numbers or names the rows. A guess is noted. */
bool is_index(const sheet *in, size_t column);

/* Stores the columns whose headings name the ends of an edge, if there are both. */
bool find_ends(const char *const *headings, size_t count, size_t columns[2]);

/* Stores those that are given; or else those whose headings say so, or the first after any index.
 */
void find_edge_columns(sheet *in, size_t columns[2]);

/* `list` has headings, numbers from 1 and ranges such as 2-5, parted by commas. Returns a flag for
 * each column, in the sheet's memory. */
bool *find_columns(sheet *in, const char *list);

/* Whether it has more words than numbers, in the first rows. */
bool holds_text(const sheet *in, size_t column);

/* Of the first column. */
bool never_repeats(const sheet *in);

bool is_missing(const char *cell);

static inline const char *cell_at(const table_row *row, size_t column) {
    return column < row->used ? row->cells[column] : "";
}

/* ---- Graphs. */

void read_edge_list(line_reader *lines, table_layout given, graph_file *input);

static inline void append_edge(edge_array *listed, edge next, location at) {
    if (listed->count == MAX_LISTED) {
        refuse_at(at, "it lists more than the limit of %d edges", MAX_LISTED);
    }
    LIST_ADD(*listed, next);
}

#endif
