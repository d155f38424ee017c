/* NSGA-II over orders, as a graph of segments. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_EVOLVE_H
#define EXAMPLES_PRIORITIZE_SEARCH_EVOLVE_H

#include "prioritize/search/front.h"

typedef struct {
    uint64_t population; /* at least SEEDS */
    uint64_t generations;
    uint64_t most_points; /* at least LEAST_POINTS */
    uint64_t seed;
    gears_processor on;
} evolution_settings;

/* The orders of the front are settled only as far as they take to cover everything. It adds the
 * time of the generations alone to `breeding`, and exits if the run fails. */
front evolve(gears_runtime *runtime, const problem *job, const evolution_settings *settings,
             gears_time *breeding);

#endif
