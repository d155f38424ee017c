/* Moves as pairs of vertices, in order. */
#ifndef EXAMPLES_CHORDAL_LISTING_H
#define EXAMPLES_CHORDAL_LISTING_H

#include "chordal/moves.h"

typedef enum {
    DELETIONS,
    ADDITIONS
} move_kind;

/* It holds the moves of a batch of vertices at a time, so a long list takes little memory. */
typedef struct {
    gears_range batch;
    uint64_t
        *starts; /* vertex v of the batch has the partners from starts[v] up to starts[v + 1] */
    uint32_t *partners; /* they are greater than the vertex, and rise */

    /* The rest is the list's own. */
    gears_scope *scope;
    const numbering *order;
    const move_rows *rows;
    move_kind kind;
    uint32_t *counts; /* of each vertex's partners */
    uint64_t room;    /* for the partners of a batch */
} move_list;

/* Lists the first batch, which has a million moves or all of them. They must have been found with
 * their lists. Both calls block until their tasks have run. */
move_list list_moves(gears_scope *scope, const numbering *order, const move_set *moves,
                     move_kind kind);

/* Goes on to the next batch. Returns false after the last. */
bool list_more_moves(move_list *list);
void move_list_free(move_list *list);

#endif
