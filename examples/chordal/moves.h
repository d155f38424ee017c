/* The legal moves of a chordal graph, on the cores or on a GPU. Each call blocks until its tasks
 * have run. */
#ifndef EXAMPLES_CHORDAL_MOVES_H
#define EXAMPLES_CHORDAL_MOVES_H

#include "chordal/numbering.h"

extern const char chordal_moves_ptx[]; /* empty in a build with no nvcc */

typedef enum {
    DELETIONS,
    ADDITIONS,
    MOVE_KINDS
} move_kind;

/* What find_deletable gives for each vertex, or find_addable for each clique. */
typedef struct {
    size_t count;
    uint64_t *tallies;  /* by row: its partners; once they are found, where they end */
    uint32_t *partners; /* positions, in no order; NULL until they are found */
    uint64_t partner_count;
    uint64_t moves; /* with the pairs in different components, which no row has */
} move_rows;

typedef struct {
    move_rows kinds[MOVE_KINDS];
    arena memory;
} move_set;

/* The second call is for a list, and is made once at most. */
move_set count_moves(gears_scope *scope, const numbering *order, gears_processor on);
void find_partners(gears_scope *scope, const numbering *order, gears_processor on,
                   move_set *counted);

/* The bytes of the largest task on a GPU: of count_moves if `counted` is NULL, or else of
 * find_partners. */
size_t moves_gpu_bytes(const numbering *order, const move_set *counted);

/* Whether a GPU would count the moves sooner than the workers, with its start. */
bool moves_suit_gpu(const numbering *order, size_t workers);

/* Visits the moves of a kind in order, once their partners are found. It sorts a batch at a time,
 * so a long list takes little memory. */
void list_moves(gears_scope *scope, const numbering *order, const move_set *moves, move_kind kind,
                void (*visit)(void *user, move_kind kind, edge pair), void *user);

pair_question question_for(const numbering *order, edge pair);
void answer_pairs(gears_scope *scope, const numbering *order, gears_processor on,
                  pair_question *pairs, size_t pair_count);

#endif
