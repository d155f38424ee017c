/* Lines with two ids each. Each call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_EDGE_LIST_H
#define EXAMPLES_CHORDAL_INPUT_EDGE_LIST_H

#include "common/fields.h"

/* It must stay at its address. */
typedef struct {
    field_reader in;
    size_t width;      /* the fields of every line; in a table, the most */
    size_t columns[2]; /* those with the ids */
} edge_list;

/* Passes over titles and a header, up to the first edge. If it comes first to a line of numbers
 * after one of `keywords`, which are parted by bars, it stops there with a width of 0; likewise in
 * a file that has only comments. */
void edge_list_open(edge_list *list, const char *path, const char *keywords);

/* Takes the ids from the current line, and goes to the next. Returns the number of the former. */
size_t edge_list_take(edge_list *list, uint64_t ids[2]);

#endif
