/* Finding the tests in another file, which may spell their names in another way. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_NAMES_H
#define EXAMPLES_PRIORITIZE_INPUT_NAMES_H

#include "prioritize/input/coverage.h"

typedef struct {
    char *name;
    char *full_name; /* with its JUnit class, or NULL */
    size_t line;
    char *value;

    /* Set by match_names. */
    bool is_matched;
    size_t test;
    const char *original; /* the name that lcov made the test's from, or NULL */
} named_entry;

/* Each test gets the entry that has its name: as it is, or else as lcov would write it, or else
 * with any punctuation and letter case. It exits if that gives a test two entries, or an entry two
 * tests. Some of either may be left over. */
void match_names(const coverage *suite, named_entry *entries, size_t count, const char *path);

#endif
