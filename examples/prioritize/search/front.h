/* The orders that are offered to the user. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_FRONT_H
#define EXAMPLES_PRIORITIZE_SEARCH_FRONT_H

#include "prioritize/search/fitness.h"
#include "prioritize/search/selection.h"

enum {
    LEAST_POINTS = 4 /* those that thinning spares */
};

typedef struct {
    uint32_t *order;
    order_score score;
} point;

/* From the quickest to the best APSC. */
typedef struct {
    point *points;
    size_t count;
    size_t recommended;
} front;

/* Copies the Pareto front of `members` out of the pool, thinned evenly to `most` points. It keeps
 * both ends, the recommended point, and one that is no worse than `greedy` in either objective. */
front front_choose(member *members, size_t count, order_score greedy, size_t most,
                   const uint32_t *pool, size_t tests);

/* A front of one order, which is the given one, or else is empty and waits for front_complete. */
front front_of_given(const problem *job);
front front_of_nothing(const problem *job);

/* Continues each order greedily from where it has covered everything, and scores it. The
 * objectives cannot see that part, but faults are still found there. It exits if the run fails. */
void front_complete(gears_runtime *runtime, const problem *job, front *const *fronts, size_t count);

void front_free(front *orders);

#endif
