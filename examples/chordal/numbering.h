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
} numbering;

/* The search, which is serial. It leaves the rows to be packed. */
numbering numbering_make(const graph *input);
void numbering_free(numbering *order);

/* Fills in the rows of a range of positions. Ranges may be packed at once. */
void numbering_pack(const numbering *order, size_t begin, size_t end);

/* The first position in a range whose earlier neighbours are not all joined to the last of them, or
 * NO_VERTEX. A graph is chordal if it has none. All rows must be packed. */
uint32_t numbering_find_flaw(const numbering *order, size_t begin, size_t end);

/* ---- For a chordal graph. */

static inline uint32_t separator_size(const numbering *order, uint32_t number) {
    return order->tables.cliques[number + 1].separator - order->tables.cliques[number].separator;
}

/* Stores a clique's vertices, those of its separator first, and returns how many there are. */
uint32_t clique_members(const numbering *order, uint32_t number, uint32_t *members);

/* An earlier clique that holds this one's separator, which must not be empty. */
uint32_t clique_parent(const numbering *order, uint32_t number);

#endif
