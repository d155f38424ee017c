/* Scoring a model's neighbourhood, on the cores or on a GPU. */
#ifndef EXAMPLES_CHORDAL_LEARN_SURVEY_H
#define EXAMPLES_CHORDAL_LEARN_SURVEY_H

#include "chordal/learn/neighbours.h"

extern const char chordal_gain_ptx[]; /* empty in a build with no nvcc */

/* Ends a segment of a task whose first slot has the scorer's products. The chain goes on at `next`
 * once every move of `near` has its change. */
int survey(gears_context *ctx, neighbourhood *near, const model *current, gears_processor on,
           gears_code *next);

#endif
