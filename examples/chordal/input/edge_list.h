/* Lines with two vertices each. Each call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_EDGE_LIST_H
#define EXAMPLES_CHORDAL_INPUT_EDGE_LIST_H

#include "chordal/input/layout.h"
#include "common/fields.h"

/* It must stay at its address. */
typedef struct {
    field_reader in;
    table_layout given;
    size_t width;      /* the fields of every line; in CSV, the most */
    size_t columns[2]; /* those with the vertices */
    bool has_header;
    bool may_be_header; /* the first edge */
    char id[24];
} edge_list;

/* Passes over titles and a header, up to the first edge, and sets `in.has_names`. If it comes first
 * to a line for which `is_special` holds, unless that is NULL, it stops there with a width of 0;
 * likewise in a file that has only comments. */
void edge_list_open(edge_list *list, const char *path, table_layout given,
                    bool (*is_special)(const field_reader *));

/* End 0 or 1 of the current line, until the next call. An id is given in plain digits. */
const char *edge_list_vertex(edge_list *list, size_t end);

#endif
