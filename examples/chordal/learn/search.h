/* Shotgun stochastic search, after Jones, Carvalho, Dobra, Hans, Carter and West (2005). Unlike
 * theirs, it goes in rounds from the best model so far, in which each chain anneals one region and
 * may not undo its last moves at once; and it ends with a search around the best. */
#ifndef EXAMPLES_CHORDAL_LEARN_SEARCH_H
#define EXAMPLES_CHORDAL_LEARN_SEARCH_H

#include "chordal/learn/neighbours.h"

typedef struct {
    uint64_t chains;
    uint64_t iterations; /* of each; 0 is replaced with the default */
    uint64_t top;
    uint64_t seed;
    gears_processor on;
} search_settings;

/* It blocks until its tasks have run. The models have whole scores, and their edges in order. */
ranking search_models(gears_scope *scope, const scorer *judge, search_settings *settings);

/* ---- A chain: one walk among the models, as a task whose first slot has the scorer's products. */

enum {
    RECENT_MOVES = 2
};

typedef struct {
    model current;
    neighbourhood near;
    ranking best;   /* of the models that it has been at; not empty if it is to draw */
    uint64_t draws; /* the moves that it draws in a round; then it climbs */
    uint64_t moves; /* so far in the round, of both kinds */
    uint64_t random;
    edge recent[RECENT_MOVES];
} walker;

/* For a task that leaves the products where the gains are worked out. */
static inline gears_access pass_on(gears_gear *products) {
    return gears_use(products, GEARS_READ | GEARS_ORDER_ONLY);
}

/* A round from `current`: it anneals a random region, and then climbs to a local optimum. */
void submit_chain(gears_context *ctx, walker *chain, uint64_t draws);

#endif
