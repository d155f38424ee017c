/* Shotgun stochastic search, after Jones, Carvalho, Dobra, Hans, Carter and West (2005). Unlike
 * theirs, it goes in rounds from the best model so far, in which each chain anneals one region and
 * may not undo its last moves at once; and it ends with a search around the best. */
#ifndef EXAMPLES_CHORDAL_LEARN_SEARCH_H
#define EXAMPLES_CHORDAL_LEARN_SEARCH_H

#include "chordal/learn/models.h"
#include "chordal/learn/score.h"

typedef struct {
    uint64_t chains;
    uint64_t iterations; /* of each; 0 is replaced with the default */
    uint64_t top;
    uint64_t seed;
    gears_processor on;
} search_settings;

/* It blocks until its tasks have run. The models have whole scores, and their edges in order. */
ranking search_models(gears_scope *scope, const scorer *judge, search_settings *settings);

#endif
