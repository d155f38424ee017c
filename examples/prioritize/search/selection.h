/* NSGA-II's selection (Deb, Pratap, Agarwal and Meyarivan, 2002). It sees only scores, so the
 * orders can stay on a GPU; and it draws every random number, so the device changes no result. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_SELECTION_H
#define EXAMPLES_PRIORITIZE_SEARCH_SELECTION_H

#include "prioritize/search/birth.h"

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

#endif
