/* Whether a graph is chordal. */
#ifndef EXAMPLES_CHORDAL_ANALYSIS_H
#define EXAMPLES_CHORDAL_ANALYSIS_H

#include "chordal/cycle.h"

#include <gears/gears.h>

typedef struct {
    numbering order;
    cycle proof; /* of length 0 if it is chordal */
} analysis;

/* It blocks until the tasks have run. The graph must outlive the result. */
analysis analyse(gears_scope *scope, const graph *input);
void analysis_free(analysis *result);

/* The rows of a piece of a parallel loop: enough for some 20 microseconds of work. */
size_t grain_for(const graph *input);

#endif
