/* Vertices, by the ids of their file, as text and as JSON. */
#ifndef EXAMPLES_CHORDAL_COMMANDS_REPORT_H
#define EXAMPLES_CHORDAL_COMMANDS_REPORT_H

#include "chordal/commands/commands.h"

/* With a space between two. */
void print_ids(FILE *stream, const graph_file *file, const uint32_t *vertices, size_t count);

json_t *ids_to_json(const graph_file *file, const uint32_t *vertices, size_t count);

/* Adds the size of the graph to a result, and returns that. */
json_t *describe_graph(json_t *result, const graph *shape);

/* As clique_members, but in order. */
uint32_t sorted_clique(const numbering *order, uint32_t number, uint32_t *members);

#endif
