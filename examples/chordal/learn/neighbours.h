/* The legal moves of a model, each with the change of score that it makes. */
#ifndef EXAMPLES_CHORDAL_LEARN_NEIGHBOURS_H
#define EXAMPLES_CHORDAL_LEARN_NEIGHBOURS_H

#include "chordal/learn/models.h"
#include "chordal/learn/score.h"

extern const char chordal_gain_ptx[]; /* empty in a build with no nvcc */

typedef struct {
    uint64_t key;
    double gain;
} known_gain;

/* The caller sets the first six members, and the others start at zero. */
typedef struct {
    const scorer *judge;
    const model *current;
    gears_processor on;

    /* Joining two components is always legal, and there may be very many ways. Each variable
     * outside the largest component gets this many, the best. A move may so be listed twice. */
    size_t reach;

    /* Only moves with an end in the region are listed: that is, one whose product with `centre` is
     * at least `closeness` in size. With 0, that is every move. */
    uint32_t centre;
    double closeness;

    double effort; /* of recent listings and their questions, in the time of a move that is known */

    LIST_OF(move) moves;

    /* The moves whose gain was not known, which the caller is to answer. */
    LIST_OF(gain_question) questions;
    LIST_OF(uint32_t) members;
    size_t scratch_length;

    /* A gain depends only on the neighbours of the edge's ends, so a move leaves most as they were.
     * They are remembered by a hash of those, and a later one may take an earlier one's place. */
    uint64_t *signatures; /* by variable */
    known_gain *known;
    size_t known_capacity; /* a power of two */
} neighbourhood;

/* Ends a segment of a task whose first slot has the scorer's products. The chain goes on at `next`
 * once every move of `near` has its change. It does that by the next two calls. */
int survey(gears_context *ctx, neighbourhood *near, gears_code *next);

/* Lists the moves and the questions. */
void neighbourhood_list(neighbourhood *near);

/* Takes in the answers. Returns false if a factorisation failed. */
bool neighbourhood_complete(neighbourhood *near);

void neighbourhood_free(neighbourhood *near);

#endif
