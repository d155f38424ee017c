/* The same steps with no runtime and no tiles, to check the tasks by. */
#include "heat/plate.h"

#include "heat/rules.h"

#include <math.h>
#include <stdlib.h>

static void step_once(double *restrict to, const double *from, size_t size) {
    for (size_t row = 0; row < size; row++) {
        for (size_t column = 0; column < size; column++) {
            const double *own = &from[row * size + column];
            to[row * size + column] =
                stepped(*own, row > 0 ? *(own - size) : *own, row + 1 < size ? own[size] : *own,
                        column > 0 ? own[-1] : *own, column + 1 < size ? own[1] : *own);
        }
    }
}

void step_serially(double *const grids[2], size_t size, uint64_t count) {
    for (uint64_t number = 0; number < count; number++) {
        step_once(grids[1 - number % 2], grids[number % 2], size);
    }
}

plate_summary finish_serially(double *points, size_t size) {
    double *pivots = program_allocate(size, sizeof *pivots);
    find_pivots(pivots, size);
    for (size_t row = 0; row < size; row++) {
        solve_line(points + row * size, 1, size, pivots);
    }
    for (size_t column = 0; column < size; column++) {
        solve_line(points + column, size, size, pivots);
    }
    free(pivots);
    plate_summary summary = {INFINITY, -INFINITY, 0};
    for (const double *point = points; point < points + size * size; point++) {
        summary = (plate_summary){fmin(summary.coldest, *point), fmax(summary.hottest, *point),
                                  summary.heat + *point};
    }
    return summary;
}

/* A GPU rounds a multiply and an add together, and a sum's order is another. */
bool temperatures_agree(const double *values, const double *expected, size_t count) {
    bool agree = true;
    for (size_t index = 0; index < count; index++) {
        agree &= fabs(values[index] - expected[index]) <= 1e-9 * expected[index];
    }
    return agree;
}
