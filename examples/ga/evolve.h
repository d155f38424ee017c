/* The graph of the genetic algorithm. It is the same on cores and on the GPU. */
#ifndef EXAMPLES_GA_EVOLVE_H
#define EXAMPLES_GA_EVOLVE_H

#include "ga/rules.h"

#include <gears/gears.h>

typedef struct {
    gears_processor on;
    gears_code *fitness; /* one of fitness.h, for int32_t genes */
    generation now;      /* its number starts at 0 */
    uint32_t generations;

    /* The results. The time leaves out generation 0, in which a GPU loads the kernels. */
    individual best;
    gears_time time;

    gears_gear *genes[2]; /* generation n is in genes[n % 2] */
    gears_gear *scores;
} evolution;

/* Runs it to the end, or else exits. */
void evolve(gears_scope *scope, evolution *job);

#endif
