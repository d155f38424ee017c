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

/* The given order and then the greedy one, which both wait for front_complete. */
front front_of_baselines(const problem *job);

/* Submits tasks that continue each order greedily from where it has covered everything, and score
 * it. The objectives cannot see that part, but it still finds faults. It exits if it fails. */
void front_complete(gears_scope *scope, const problem *job, front *orders);

void front_free(front *orders);

#endif
