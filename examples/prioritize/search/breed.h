/* One generation's crossover, mutation and fitness, as a task for the cores or for a GPU. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_BREED_H
#define EXAMPLES_PRIORITIZE_SEARCH_BREED_H

#include "prioritize/search/fitness.h"

extern const char prioritize_ptx[]; /* empty in a build with no nvcc */

enum {
    NURSERY_TABLES = 5
};

typedef struct {
    const problem *job;
    size_t size; /* the births of a generation */
    gears_processor on;
    gears_gear *pool;                   /* 2 * size orders; it stays where the breeding runs */
    gears_gear *plans;                  /* a birth for each child */
    gears_gear *scores;                 /* likewise */
    gears_gear *scratch;                /* these are for the kernel alone */
    gears_gear *tables[NURSERY_TABLES]; /* the problem's own arrays */
} nursery;

/* Makes the gears, which last as long as `scope` does. The first three have no contents. */
int nursery_open(gears_scope *scope, nursery *place);

/* The pool and the plans must have been written. It writes the children and their scores. */
int nursery_submit(gears_scope *scope, const nursery *place);

void shuffle_order(uint32_t *order, size_t tests, uint64_t *random);

#endif
