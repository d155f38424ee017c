/* The proof that a graph is not chordal. */
#ifndef EXAMPLES_CHORDAL_CYCLE_H
#define EXAMPLES_CHORDAL_CYCLE_H

#include "chordal/numbering.h"

typedef struct {
    uint32_t *vertices; /* the least comes first, and then the lesser of its two neighbours */
    uint32_t length;
} cycle;

/* A cycle of four vertices or more that has no chord. `flaw` is the first of the whole graph. */
cycle trace_cycle(const numbering *order, uint32_t flaw);

#endif
