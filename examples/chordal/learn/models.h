/* Models, and a list of the best that have been seen. */
#ifndef EXAMPLES_CHORDAL_LEARN_MODELS_H
#define EXAMPLES_CHORDAL_LEARN_MODELS_H

#include "chordal/graph.h"

#define ROUNDING 1e-7 /* scores that differ by less are a tie */

typedef struct {
    double score;     /* over that of the model with no edges, until the search is done */
    uint64_t hash;    /* of its edges; two models with one hash are taken to be one */
    edge_array edges; /* each is in order, and the list is in none */
    bool is_explored; /* all its neighbours have been offered to the ranking that it is in */
} model;

typedef struct {
    edge pair; /* in order */
    bool is_deletion;
    double change; /* of the score */
} move;

/* A move that has been made already is passed over. */
void model_apply(model *current, move next);

/* The copy is not explored. It replaces what `to` was, which may be all zero. */
void model_copy(model *to, const model *from);

/* The best come first. Its capacity is how many it keeps, so only ranking_offer adds to it. */
typedef LIST_OF(model) ranking;

ranking ranking_make(size_t most);
void ranking_free(ranking *best);

/* Whether a new model with that score would be kept. */
bool ranking_wants(const ranking *best, double score);

/* Keeps a copy of a model, or with a move that of its neighbour, if it is new and good enough. */
void ranking_offer(ranking *best, const model *base, const move *next);

#endif
