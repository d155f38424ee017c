/* The tests' times: a plain list, a CSV of name and time, or JUnit XML. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_TIMES_H
#define EXAMPLES_PRIORITIZE_INPUT_TIMES_H

#include "prioritize/input/names.h"

enum {
    MAX_TIMES = 4 * MAX_TESTS /* a report may hold more tests than the coverage does */
};

#define MAX_TIMES_BYTES (UINT64_C(4) << 30)

typedef struct {
    const char *path;      /* of a file, or a folder of JUnit reports */
    const char *separator; /* after a JUnit class in a test's name, or NULL to find out */
    bool only_covered;
} times_request;

/* Returns a time for each test, or exits with a message. A name that lcov has changed comes back,
 * and the tests that only this file has join the suite, unless `only_covered` is set. */
double *read_times(coverage *suite, times_request asked);

/* ---- For read_times. */

typedef struct {
    named_entry *entries; /* in a plain list they have no names */
    size_t count;
    size_t capacity;
    bool is_junit;
    bool has_header; /* that says of a plain list that it has only times */
} time_list;

/* It copies the texts, and returns the new entry. */
named_entry *time_list_add(time_list *list, const char *name, const char *time,
                           const line_reader *at);

/* The first tells the format from the content, and calls the others. */
void read_time_file(time_list *list, line_reader *lines);
void read_junit(time_list *list, line_reader *lines);
void read_time_table(time_list *list, line_reader *lines);

#endif
