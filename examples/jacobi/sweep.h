/* The two tasks of Jacobi's method, each for a strip of the grid and for a core or a GPU.
 *
 * The grid is the inside of a square plate whose top edge is held at 1, and its others at 0. */
#ifndef EXAMPLES_JACOBI_SWEEP_H
#define EXAMPLES_JACOBI_SWEEP_H

#include <gears/gears.h>

extern const char jacobi_ptx[]; /* empty in a build with no nvcc */

enum {
    CHANGES_PER_STRIP = 256 /* one for each block of the kernel */
};

/* A strip at an edge is given itself as the neighbour that it lacks. */
typedef struct {
    int32_t is_top;
    int32_t is_bottom;
} sweep_frame;

/* Writes slot 0, the strip's next values, from slots 1 to 3: the strip above, itself, and the one
 * below. Each point becomes the mean of its four neighbours. */
extern gears_code sweep_code;

/* Writes slot 0: CHANGES_PER_STRIP numbers, the largest of which is the largest difference between
 * slots 1 and 2. */
extern gears_code measure_code;

#endif
