/* One walk among the models, as a task whose first slot has the scorer's products. */
#ifndef EXAMPLES_CHORDAL_LEARN_CHAIN_H
#define EXAMPLES_CHORDAL_LEARN_CHAIN_H

#include "chordal/learn/neighbours.h"

enum {
    RECENT_MOVES = 2
};

typedef struct {
    gears_processor on;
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
