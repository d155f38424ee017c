/* What the benchmarks have in common: summaries of repeated runs, and the check of `twice`. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "common/program.h"

#ifdef __cplusplus
extern "C" {
#endif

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

/* Adds NAME_ms (the median), NAME_range_ms and NAME_gb_per_s to a result. Returns the median. */
double timings_report(json_t *result, const char *name, timings *runs, double bytes);

/* Exits unless an array of `length` fits in memory and can be cut into `tasks`. */
void check_array_size(uint64_t length, uint64_t tasks);

void fill_values(uint32_t *values, size_t length);

/* Whether values from fill_values have been doubled exactly `rounds` times. Below 32 rounds, every
 * element tells. */
bool values_are_doubled(const uint32_t *values, size_t length, unsigned rounds);

#ifdef __cplusplus
}
#endif

#endif
