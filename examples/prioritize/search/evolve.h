/* NSGA-II over orders, and the front that it finds. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_EVOLVE_H
#define EXAMPLES_PRIORITIZE_SEARCH_EVOLVE_H

#include "prioritize/search/fitness.h"

/* ---- Selection (Deb, Pratap, Agarwal and Meyarivan, 2002). It sees only scores, so the
 * orders can stay on a GPU; and it draws every random number, so the device changes no result. */

typedef struct {
    order_score score;
    uint32_t row;  /* of its order */
    uint32_t rank; /* 0 on the Pareto front, 1 on the front of the rest, and so on */
    double crowding;
} member;

/* Sets the ranks, and sorts by them and then by time. Unlike in the paper, all but one of equal
 * scores count as dominated, or copies of the best would soon fill the population. */
void sort_into_fronts(member *members, size_t count);

/* How far apart two members of the front from `first` to `last` are. Each objective counts as a
 * share of its range there. */
double front_distance(const member *first, const member *last, const member *earlier,
                      const member *later);

/* As sort_into_fronts, but within a front those in the least crowded places come first. */
void sort_by_merit(member *members, size_t count);

/* `members` is sorted by merit. The first `size` are the parents, and the children get the rows of
 * the next `size`. */
void plan_births(const member *members, size_t size, uint32_t tests, uint64_t *random,
                 birth *plans);

/* ---- The orders that are offered to the user. */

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
    arena memory;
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
