/* Graphs as plain matrices, and answers from the definitions. */
#ifndef TESTS_CHORDAL_BRUTE_H
#define TESTS_CHORDAL_BRUTE_H

#include "chordal/graph.h"

typedef struct {
    uint32_t size;
    size_t words; /* of a row */
    uint64_t *bits;
} matrix;

matrix matrix_make(uint32_t size);

/* Graph number `code` of a size: its bits are the pairs. */
matrix matrix_numbered(uint32_t size, uint32_t code);

static inline uint32_t graphs_of_size(uint32_t size) {
    return UINT32_C(1) << size * (size - 1) / 2;
}

/* A generated chordal graph. Each vertex then loses all its edges with a chance of 1 in `cut`,
 * unless that is 0. */
matrix matrix_random(uint32_t size, uint32_t width, uint32_t hubs, uint32_t cut, uint64_t seed);

bool matrix_has(matrix cells, uint32_t one, uint32_t other);
void matrix_toggle(matrix cells, uint32_t one, uint32_t other);
graph matrix_to_graph(matrix cells);

/* By taking away vertices whose neighbours are all joined, for as long as there are any. */
bool matrix_is_chordal(matrix cells);

#endif
