/* A simple undirected graph on the vertices 0, 1, 2 and so on. */
#ifndef EXAMPLES_CHORDAL_GRAPH_H
#define EXAMPLES_CHORDAL_GRAPH_H

#include "common/program.h"

/* Twice MAX_LISTED fits in 32 bits, since both ends hold an edge. */
enum {
    MAX_VERTICES = 250000,
    MAX_EDGES = 50000000,
    MAX_LISTED = 2 * MAX_EDGES /* a file may have each edge in both directions */
};

#define NO_VERTEX UINT32_MAX

typedef struct {
    uint32_t one;
    uint32_t other;
} edge;

typedef LIST_OF(edge) edge_array;

typedef struct {
    uint32_t vertices;
    uint32_t edges;
    uint32_t *starts;     /* vertex v has the neighbours from starts[v] up to starts[v + 1] */
    uint32_t *neighbours; /* they rise within a vertex */
} graph;

/* Loops and repeats, in either direction, are dropped. */
graph graph_make(uint32_t vertices, const edge *edges, size_t count);
void graph_free(graph *input);

/* Makes it chordal: takes away a vertex of least degree, the least of several, joins its
 * neighbours, and so on. Stores the graph with all those edges. Returns false once that must have
 * over `most_edges`. */
bool complete_graph(const graph *input, uint64_t most_edges, graph *result);

/* As PACE .gr, whose vertices go from 1. */
void graph_print(FILE *stream, const graph *input);

bool graph_has_edge(const graph *input, uint32_t one, uint32_t other);

/* Stores the neighbours that two vertices share, in order, and returns how many there are. */
uint32_t graph_shared_neighbours(const graph *input, edge pair, uint32_t *shared);

static inline uint32_t graph_degree(const graph *input, uint32_t vertex) {
    return input->starts[vertex + 1] - input->starts[vertex];
}

static inline edge edge_in_order(uint32_t one, uint32_t other) {
    return one < other ? (edge){one, other} : (edge){other, one};
}

#endif
