/* The legal moves of a chordal graph, on the cores or on a GPU. Each call blocks until its tasks
 * have run. */
#ifndef EXAMPLES_CHORDAL_MOVES_H
#define EXAMPLES_CHORDAL_MOVES_H

#include "chordal/numbering.h"

#include <gears/gears.h>

extern const char chordal_moves_ptx[]; /* empty in a build with no nvcc */

/* What find_deletable gives for each vertex, or find_addable for each clique. */
typedef struct {
    uint64_t *ends;     /* by row: where its partners end and the next row's start */
    uint32_t *partners; /* positions, in no order; NULL unless they were asked for */
} move_rows;

typedef struct {
    uint64_t deletable;
    uint64_t addable; /* with the pairs in different components, which no row lists */
    move_rows deletions;
    move_rows additions;
} move_set;

move_set find_moves(gears_scope *scope, const numbering *order, gears_processor on, bool lists);
void move_set_free(move_set *moves);

/* The bytes of the largest task of find_moves on a GPU: to count the moves if `counted` is NULL, or
 * else to list those. */
size_t moves_gpu_bytes(const numbering *order, const move_set *counted);

pair_question question_for(const numbering *order, edge pair);
void answer_pairs(gears_scope *scope, const numbering *order, gears_processor on,
                  pair_question *pairs, size_t pair_count);

/* Whether a GPU would find all the moves sooner than the workers, with its start. */
bool moves_suit_gpu(const numbering *order, size_t workers);

#endif
