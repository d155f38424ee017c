/* The score of a decomposable Gaussian graphical model. README.md has the formula. */
#ifndef EXAMPLES_CHORDAL_LEARN_SCORE_H
#define EXAMPLES_CHORDAL_LEARN_SCORE_H

#include "chordal/input/input.h"
#include "chordal/learn/gain.h"

typedef struct {
    uint32_t variables;
    double freedom;     /* the rows, less one */
    double edge_odds;   /* their log, by the prior */
    double *products;   /* as in a posterior */
    double *fixed_gain; /* by the neighbours that an edge's ends share */
    uint32_t *partners; /* for each variable, all of them, with the most correlated first */
    arena memory;
} scorer;

/* It standardises the data in place, and blocks until its tasks have run. */
scorer scorer_make(gears_scope *scope, observations *data, double edge_prior);

/* All of a question but where its parts lie. */
gain_question question_of_size(const scorer *judge, uint32_t size);

/* From the cliques and separators, with no use of gains. NaN if the graph is not chordal or a
 * factorisation fails. It calls lgamma, which is for one thread at a time. */
double score_model(const scorer *judge, const graph *model);

#endif
