/* What the benchmarks have in common: summaries of repeated runs, and the check of `twice`. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "common/program.h"

enum {
    MAX_REPEATS = 101
};

typedef struct {
    double ms[MAX_REPEATS];
    size_t count;
} timings;

void timings_add(timings *runs, gears_time time);

/* It leaves the runs sorted. */
double timings_median(timings *runs);

/* Aligned to a cache line. It exits if there is no room. */
void *allocate_zeros(size_t count, size_t size);

void fill_values(uint32_t *values, size_t length);

/* Whether values from fill_values have been doubled exactly `rounds` times. Below 32 rounds, every
 * element tells. */
bool values_are_doubled(const uint32_t *values, size_t length, unsigned rounds);

#endif
