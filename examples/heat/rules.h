/* How heat spreads in a plate whose edges let none out. Beyond an edge it is as warm as at the
 * edge. */
#ifndef EXAMPLES_HEAT_RULES_H
#define EXAMPLES_HEAT_RULES_H

#include "common/either.h"

#include <stddef.h>

/* Where a tile starts in its halo. */
typedef struct {
    size_t top;
    size_t left;
} step_frame;

/* An explicit step. */
ON_EITHER double stepped(double own, double above, double below, double left, double right) {
    return own / 2 + ((above + below) + (left + right)) / 8;
}

/* An implicit step along a line solves (1 + neighbours) x[i] - x[i - 1] - x[i + 1] = u[i], by
 * Thomas's method. This stores the reciprocals of its pivots, which are the same for every line. */
ON_EITHER void find_pivots(double *pivots, size_t length) {
    for (size_t index = 0; index < length; index++) {
        double diagonal = 1.0 + (index > 0) + (index + 1 < length);
        pivots[index] = 1 / (diagonal - (index > 0 ? pivots[index - 1] : 0));
    }
}

/* The line's points are `step` apart. */
ON_EITHER void solve_line(double *line, size_t step, size_t length, const double *pivots) {
    double carried = 0;
    for (size_t index = 0; index < length; index++) {
        carried = (line[index * step] + carried) * pivots[index];
        line[index * step] = carried;
    }
    for (size_t index = length - 1; index-- > 0;) {
        carried = line[index * step] + pivots[index] * carried;
        line[index * step] = carried;
    }
}

#endif
