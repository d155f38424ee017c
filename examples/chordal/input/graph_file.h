/* Graphs as PACE, DIMACS, Matrix Market or a list of edges, which is told from the content. Each
 * call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_GRAPH_FILE_H
#define EXAMPLES_CHORDAL_INPUT_GRAPH_FILE_H

#include "chordal/graph.h"

typedef struct {
    const char *path; /* as messages give it */
    graph shape;
    uint64_t *ids; /* by vertex; they rise */
} graph_file;

graph_file read_graph(const char *path);
void graph_file_free(graph_file *file);

/* A list of edges, or what `moves` prints, as pairs of the graph's vertices. */
edge *read_pairs(const char *path, const graph_file *file, size_t *count);

#endif
