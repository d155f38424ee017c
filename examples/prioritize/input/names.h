/* Finding the tests in another file, which may spell their names in another way. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_NAMES_H
#define EXAMPLES_PRIORITIZE_INPUT_NAMES_H

#include "prioritize/input/coverage.h"

typedef enum {
    OWN_NAME,
    FULL_NAME, /* after its JUnit class */
    NODE_ID,   /* as pytest would have it */
    ALIASES
} alias;

typedef struct {
    char *names[ALIASES]; /* any may be NULL */
    const char *path;
    size_t line;
    char *value;

    /* Set by match_names. */
    bool is_matched;
    size_t test;
    alias matched_by;
} named_entry;

/* Each test gets the entry that has its name: as it is; or else, if lcov read it, as lcov would
 * write it; or else, with a note, in another letter case or with other punctuation. It exits if
 * that gives a test two entries, or an entry two tests. Some of either may be left over. */
void match_names(const coverage *suite, named_entry *entries, size_t count);

#endif
