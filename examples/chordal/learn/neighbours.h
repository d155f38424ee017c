/* The legal moves of a model, each with the change of score that it makes. */
#ifndef EXAMPLES_CHORDAL_LEARN_NEIGHBOURS_H
#define EXAMPLES_CHORDAL_LEARN_NEIGHBOURS_H

#include "chordal/learn/models.h"
#include "chordal/learn/score.h"

typedef struct {
    uint64_t key;
    double gain;
} known_gain;

/* The caller sets the first four members, and the others start at zero. */
typedef struct {
    const scorer *judge;

    /* Joining two components is always legal, and there may be very many ways. Each variable
     * outside the largest component gets this many, the best. A move may so be listed twice. */
    size_t reach;

    /* Only moves with an end in the region are listed: that is, one whose product with `centre` is
     * at least `closeness` in size. With 0, that is every move. */
    uint32_t centre;
    double closeness;

    double effort; /* of recent listings and their questions, in the time of a move that is known */

    move *moves;
    size_t move_count;
    size_t move_capacity;

    /* The moves whose gain was not known, which the caller is to answer. */
    gain_question *questions;
    size_t question_count;
    size_t question_capacity;
    uint32_t *members;
    size_t member_count;
    size_t member_capacity;
    size_t scratch_length;

    /* A gain depends only on the neighbours of the edge's ends, so a move leaves most as they were.
     * They are remembered by a hash of those, and a later one may take an earlier one's place. */
    uint64_t *signatures; /* by variable */
    known_gain *known;
    size_t known_capacity; /* a power of two */
} neighbourhood;

/* Lists the moves and the questions. */
void neighbourhood_list(neighbourhood *near, const model *current);

/* Takes in the answers. Returns false if a factorisation failed. */
bool neighbourhood_complete(neighbourhood *near);

void neighbourhood_free(neighbourhood *near);

#endif
