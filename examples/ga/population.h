/* Evolution: the tasks that make a population of int32_t genes and pick from it, and their graph.
 */
#ifndef EXAMPLES_GA_POPULATION_H
#define EXAMPLES_GA_POPULATION_H

#include "ga/rules.h"

#include <gears/gears.h>

extern const char ga_population_ptx[]; /* empty in a build with no nvcc */

typedef struct {
    gears_range range;
    generation now;
} generation_frame;

/* Writes slot 0, the first generation. Its range counts fours of genes. */
extern gears_code sow_code;

/* From the scores in slot 0 of the parents in slot 1, writes slot 2: their children. Its range
 * counts broods. */
extern gears_code breed_code;

/* Writes slot 0, an `individual`: the best of the population in slot 1, by the scores in slot 2. */
extern gears_code find_best_code;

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

/* Runs the graph of those tasks to its end, or else exits. */
void evolve(gears_scope *scope, evolution *job);

#endif
