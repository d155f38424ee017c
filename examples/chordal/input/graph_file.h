/* Graphs as PACE, DIMACS, Matrix Market or a list of edges, which is told from the content. Each
 * call exits with a message if it fails. */
#ifndef EXAMPLES_CHORDAL_INPUT_GRAPH_FILE_H
#define EXAMPLES_CHORDAL_INPUT_GRAPH_FILE_H

#include "chordal/graph.h"
#include "chordal/input/layout.h"

typedef struct {
    uint64_t key;
    uint32_t vertex; /* plus 1; or 0 if the slot is empty */
} name_slot;

typedef struct {
    const char *path; /* as messages give it */
    graph shape;
    bool has_names; /* or else ids */
    char **names; /* by vertex, with ids in digits. Ids rise, and names are in their bytes' order */
    name_slot *slots; /* a hash table of the vertices, by name */
} graph_file;

graph_file read_graph(const char *path, table_layout given);
void graph_file_free(graph_file *file);

/* A list of edges, or what `moves` prints, as pairs of the graph's vertices. */
edge *read_pairs(const char *path, const graph_file *file, size_t *count);

#endif
