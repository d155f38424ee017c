#include "measure.h"

#include <stdlib.h>
#include <string.h>

void timings_add(timings *runs, gears_time time) {
    runs->ms[runs->count++] = milliseconds(time);
}

static int compare(const void *a, const void *b) {
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

double timings_median(timings *runs) {
    qsort(runs->ms, runs->count, sizeof runs->ms[0], compare);
    return runs->ms[runs->count / 2];
}

void *allocate_zeros(size_t count, size_t size) {
    program_need_memory((double)count * (double)size);
    void *memory = NULL;
    if (posix_memalign(&memory, 64, count * size) != 0) {
        program_fail(EXIT_RUN_FAILED, "no memory for the data");
    }
    return memset(memory, 0, count * size);
}

/* Odd, so that the lowest bit that is set counts the doublings. */
static uint32_t value_at(size_t index) {
    return (uint32_t)index * 2654435761U | 1;
}

void fill_values(uint32_t *values, size_t length) {
    for (size_t index = 0; index < length; index++) {
        values[index] = value_at(index);
    }
}

bool values_are_doubled(const uint32_t *values, size_t length, unsigned rounds) {
    uint32_t differences = 0;
    for (size_t index = 0; index < length; index++) {
        differences |= values[index] ^ (value_at(index) << rounds);
    }
    return differences == 0;
}
