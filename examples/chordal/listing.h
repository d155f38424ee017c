/* Moves as pairs of vertices, in order. */
#ifndef EXAMPLES_CHORDAL_LISTING_H
#define EXAMPLES_CHORDAL_LISTING_H

#include "chordal/moves.h"

typedef struct {
    uint64_t *starts;   /* vertex v has the partners from starts[v] up to starts[v + 1] */
    uint32_t *partners; /* they are greater than the vertex, and rise */
} move_list;

typedef enum {
    DELETIONS,
    ADDITIONS
} move_kind;

/* The moves must have been found with their lists. It blocks until its tasks have run. */
move_list list_moves(gears_scope *scope, const numbering *order, const move_set *moves,
                     move_kind kind);
void move_list_free(move_list *list);

#endif
