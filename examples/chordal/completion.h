/* Making a graph chordal. */
#ifndef EXAMPLES_CHORDAL_COMPLETION_H
#define EXAMPLES_CHORDAL_COMPLETION_H

#include "chordal/graph.h"

/* Takes away a vertex of least degree, the least of several, joins its neighbours, and so on.
 * Stores the graph with all those edges. Returns false once that must have over `most_edges`. */
bool complete_graph(const graph *input, uint64_t most_edges, graph *result);

#endif
