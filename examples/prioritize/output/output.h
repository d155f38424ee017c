/* Handing the result back. Test names stay text in each form. Each call exits if it fails. */
#ifndef EXAMPLES_PRIORITIZE_OUTPUT_OUTPUT_H
#define EXAMPLES_PRIORITIZE_OUTPUT_OUTPUT_H

#include "prioritize/search/evolve.h"

typedef enum {
    METHOD_NSGA2,
    METHOD_GREEDY,
    METHOD_GIVEN
} order_method;

extern const char *const method_names[]; /* by order_method, as choices */

typedef struct {
    const coverage *suite;
    const problem *job;
    const matrix *faults; /* it has no tests if none are given */
    order_method method;
    const point *given;
    const point *greedy;
    const front *offered;
    size_t picked; /* the point that is written and drawn */
} outcome;

static inline double apsc_of(const outcome *result, const point *order) {
    return average_percentage(&result->job->coverage, order->score);
}

static inline double eet_of(const outcome *result, const point *order) {
    return (double)order->score.ticks / result->job->ticks_per_unit;
}

static inline const char *name_at(const outcome *result, size_t position) {
    return result->suite->tests.items[result->offered->points[result->picked].order[position]].name;
}

void print_table(const outcome *result);

/* Adds the result to `report`, prints that, and frees it. */
void print_json(const outcome *result, json_t *report);

void write_names(FILE *stream, const outcome *result);
void write_svg(FILE *stream, const outcome *result);

/* Makes a folder in which CTest will run the tests of a build folder in our order. It refuses one
 * that has another program's files for CTest. */
void ctest_prepare(const char *folder, const char *build);

/* It then asks CTest whether it knows the names, since it would pass over the others silently. */
void ctest_write(const char *folder, const char *build, const outcome *result);

#endif
