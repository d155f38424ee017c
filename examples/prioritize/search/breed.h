/* One generation's crossover, mutation and fitness, as a task for the cores or for a GPU. */
#ifndef EXAMPLES_PRIORITIZE_SEARCH_BREED_H
#define EXAMPLES_PRIORITIZE_SEARCH_BREED_H

#include "prioritize/search/fitness.h"

extern const char prioritize_ptx[]; /* empty in a build with no nvcc */

/* The gears, in the order of a task's slots. The cores need only the first three. */
enum {
    POOL_SLOT,   /* 2 * size orders; it stays where the breeding runs */
    PLANS_SLOT,  /* a birth for each child */
    SCORES_SLOT, /* likewise */
    SCRATCH_SLOT,
    STARTS_SLOT, /* from here on they are the problem's own arrays */
    PLACES_SLOT,
    BITS_SLOT,
    WEIGHTS_SLOT,
    TICKS_SLOT,
    NURSERY_GEARS
};

typedef struct {
    const problem *job;
    size_t size; /* the births of a generation */
    gears_processor on;
    gears_gear *gears[NURSERY_GEARS]; /* NULL where it is not needed */
} nursery;

/* Makes the gears in an outer scope: those that a task made would come back to the host at each of
 * its joins. They last as long as the runtime, and so must the problem. It exits if it fails. */
void nursery_open(gears_scope *scope, nursery *place);

/* The bytes of the gears that a generation of `size` births has on a GPU. */
size_t nursery_gpu_bytes(const problem *job, size_t size);

/* Stores the accesses of a task, and returns how many there are. `flags` are added to each mode. */
size_t nursery_accesses(const nursery *place, unsigned plans_mode, unsigned flags,
                        gears_access accesses[NURSERY_GEARS]);

/* The pool and the plans must have been written. It writes the children and their scores. */
int nursery_submit(gears_scope *scope, const nursery *place);

void shuffle_order(uint32_t *order, size_t tests, uint64_t *random);

#endif
