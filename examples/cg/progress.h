/* How far a solver has got. It is C and C++. */
#ifndef EXAMPLES_CG_PROGRESS_H
#define EXAMPLES_CG_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double goal; /* for `rr` */
    uint64_t most_iterations;
    uint64_t iterations;
    double rr; /* the residual vector times itself, by the method's own account */
} cg_progress;

/* To stop when |b - A x| <= tolerance |b|. */
static inline cg_progress cg_start(size_t rows, double tolerance, uint64_t most_iterations) {
    cg_progress first = {tolerance * tolerance * (double)rows, most_iterations, 0, (double)rows};
    return first;
}

/* Notes the latest `rr`. If there is to be another iteration, counts it and returns true. */
static inline bool cg_goes_on(cg_progress *progress, double rr) {
    bool goes_on = rr > progress->goal && progress->iterations < progress->most_iterations;
    progress->rr = rr;
    progress->iterations += goes_on ? 1 : 0;
    return goes_on;
}

#endif
