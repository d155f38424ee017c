/* How far a solver has got. It is C, and C++ for the kernels. */
#ifndef EXAMPLES_CG_PROGRESS_H
#define EXAMPLES_CG_PROGRESS_H

#include <stdint.h>

typedef struct {
    double goal; /* for `rr` */
    uint64_t most_iterations;
    uint64_t iterations;
    double rr; /* the residual vector times itself, by the method's own account */
} cg_progress;

#endif
