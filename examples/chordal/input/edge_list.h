/* A table with two vertices in each row. Each call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_EDGE_LIST_H
#define EXAMPLES_CHORDAL_INPUT_EDGE_LIST_H

#include "chordal/input/layout.h"

typedef struct {
    sheet in;            /* the caller closes it */
    size_t columns[2];   /* those with the vertices */
    bool has_names;      /* or else ids */
    bool has_signs;      /* as `moves` prints them */
    const char *ends[2]; /* of the current edge; an id is in plain digits */
    char ids[2][24];
} edge_list;

edge_list edge_list_open(line_reader *lines, table_layout given);

/* The same, and it also takes what `moves` prints. */
edge_list pair_list_open(line_reader *lines, bool has_names);

/* Returns false after the last. */
bool edge_list_next(edge_list *list);

#endif
