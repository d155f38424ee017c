/* What the readers of graphs and of data share. Each call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_LAYOUT_H
#define EXAMPLES_CHORDAL_INPUT_LAYOUT_H

#include "common/lines.h"

typedef enum {
    AS_IT_LOOKS,
    YES,
    NO
} layout_answer;

/* What the user says of a file. */
typedef struct {
    layout_answer has_header;
    layout_answer has_row_names;
    layout_answer has_names; /* for the vertices */
    const char *columns;     /* a list for find_columns, or NULL */
    const char *excluded;    /* likewise */
    bool drops_incomplete;
} table_layout;

/* Refuses a format that we know and do not read. No line may have been read. */
void refuse_other_formats(line_reader *lines);

/* Whether pandas or R gave this heading to the rows' numbers, or to a column that had none. */
bool is_index_heading(const char *heading);

/* Says what the current line is guessed to be. `other` is what it is if it is no header. */
void note_header(const line_reader *at, bool is_header, const char *other);

/* `list` has headings, numbers from 1 and ranges such as 2-5, parted by commas. Returns a flag for
 * each column, which the caller frees. */
bool *find_columns(const char *list, const char *const *headings, size_t count, const char *path);

/* By an extended regular expression. Letter case does not matter. */
bool matches(const char *text, const char *pattern);

/* Frees each, and the array, which may be NULL. */
void free_texts(char **texts, size_t count);

#endif
