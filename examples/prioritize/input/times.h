/* The tests' times: a plain list, a CSV of name and time, or JUnit XML. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_TIMES_H
#define EXAMPLES_PRIORITIZE_INPUT_TIMES_H

#include "prioritize/input/names.h"

enum {
    MAX_TIMES = 4 * MAX_TESTS /* a report may hold more tests than the coverage does */
};

#define MAX_TIMES_BYTES (UINT64_C(4) << 30)

/* Returns a time for each test, or exits with a message. Tests whose names lcov has changed get
 * their own back. */
double *read_times(coverage *suite, const char *path);

/* ---- For read_times. */

typedef struct {
    named_entry *entries; /* in a plain list they have no names */
    size_t count;
    size_t capacity;
} time_list;

/* It copies the texts. `group` is the JUnit class, or NULL. */
void time_list_add(time_list *list, const char *group, const char *name, const char *time,
                   const line_reader *at);

void read_junit(time_list *list, line_reader *lines);
void read_time_table(time_list *list, line_reader *lines);

#endif
