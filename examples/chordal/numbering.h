/* A graph in the order of a maximum cardinality search, after Tarjan and Yannakakis (1984). If it
 * is chordal, the order also gives its cliques and their junction tree (Blair and Peyton, 1993). */
#ifndef EXAMPLES_CHORDAL_NUMBERING_H
#define EXAMPLES_CHORDAL_NUMBERING_H

#include "chordal/graph.h"
#include "chordal/rules.h"

typedef struct {
    const graph *input;
    uint32_t *vertices;  /* by position */
    uint32_t *positions; /* by vertex */
    uint32_t *homes;     /* by position: the clique that has it as its own */
    uint32_t clique_count;
    chordal_tables tables;
    arena memory;
} numbering;

/* The search, which is serial. It leaves the rows to be packed. */
numbering numbering_make(const graph *input);

/* Fills in the rows of a range of positions. Ranges may be packed at once. */
void numbering_pack(const numbering *order, size_t begin, size_t end);

/* The first position in a range whose earlier neighbours are not all joined to the last of them, or
 * NO_VERTEX. A graph is chordal if it has none. All rows must be packed. */
uint32_t numbering_find_flaw(const numbering *order, size_t begin, size_t end);

typedef struct {
    uint32_t *vertices; /* the least comes first, and then the lesser of its two neighbours */
    uint32_t length;
} cycle;

/* A cycle of four vertices or more that has no chord. `flaw` is the first of the whole graph. It
 * lies in the numbering's memory. */
cycle trace_cycle(numbering *order, uint32_t flaw);

/* ---- The same steps as tasks, which tell whether a graph is chordal. */

typedef struct {
    numbering order;
    cycle proof; /* of length 0 if it is chordal */
} analysis;

/* It blocks until the tasks have run. The graph must outlive the result. */
analysis analyse(gears_scope *scope, const graph *input);

/* The rows of a piece of a parallel loop: enough for some 20 microseconds of work. */
size_t grain_for(const graph *input);

/* ---- For a chordal graph. */

static inline uint32_t separator_size(const numbering *order, uint32_t number) {
    return order->tables.cliques[number + 1].separator - order->tables.cliques[number].separator;
}

/* Stores a clique's vertices, those of its separator first, and returns how many there are. */
uint32_t clique_members(const numbering *order, uint32_t number, uint32_t *members);

/* An earlier clique that holds this one's separator, which must not be empty. */
uint32_t clique_parent(const numbering *order, uint32_t number);

#endif
