/* Lines with two ids each. Each call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_EDGE_LIST_H
#define EXAMPLES_CHORDAL_INPUT_EDGE_LIST_H

#include "chordal/input/fields.h"

typedef struct {
    field_reader in;
    size_t width;      /* the fields of every line */
    size_t columns[2]; /* those with the ids */
} edge_list;

/* Passes over a title and a header, up to the first line that starts with a number or with one of
 * `keywords`, which are parted by bars; then the width is 0, as it is if there is no such line. */
edge_list edge_list_open(const char *path, const char *keywords);

/* Takes the ids from the current line, and goes to the next. Returns the number of the former. */
size_t edge_list_take(edge_list *list, uint64_t ids[2]);

#endif
