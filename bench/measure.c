#include "measure.h"

#include <stdio.h>
#include <stdlib.h>

void timings_add(timings *runs, gears_time time) {
    runs->ms[runs->count++] = milliseconds(time);
}

static int compare(const void *a, const void *b) {
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

static void set_member(json_t *result, const char *name, const char *suffix, json_t *value) {
    char key[64];
    snprintf(key, sizeof key, "%s_%s", name, suffix);
    json_object_set_new(result, key, value);
}

double timings_median(timings *runs) {
    qsort(runs->ms, runs->count, sizeof runs->ms[0], compare);
    return runs->ms[runs->count / 2];
}

double timings_report(json_t *result, const char *name, timings *runs, double bytes) {
    double median = timings_median(runs);
    set_member(result, name, "ms", json_real(median));
    set_member(result, name, "range_ms", json_pack("[ff]", runs->ms[0], runs->ms[runs->count - 1]));
    set_member(result, name, "gb_per_s", json_real(bytes / median / 1e6));
    return median;
}

void check_array_size(uint64_t length, uint64_t tasks) {
    if (tasks > length) {
        program_fail(EXIT_BAD_INPUT, "--tasks is more than --length");
    }
    program_need_memory((double)length * sizeof(uint32_t));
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
