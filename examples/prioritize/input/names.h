/* Finding the tests in a file of times or faults, which may call them by other names. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_NAMES_H
#define EXAMPLES_PRIORITIZE_INPUT_NAMES_H

#include "prioritize/input/coverage.h"

/* A row of such a file, or a JUnit testcase. */
typedef struct {
    char *name;
    char *class_name; /* NULL unless it is a testcase; either may be empty */
    char *suites;     /* likewise: the names of the testsuites around it, parted by spaces */
    char *value;
    const char *path;
    size_t line;
    bool is_matched; /* to `test` */
    size_t test;
} named_entry;

/* What one test of the coverage stands for. */
typedef enum {
    UNIT_CASE,
    UNIT_METHOD, /* with all its parameters */
    UNIT_GROUP   /* a class, a file or a suite */
} test_unit;

enum {
    FORM_NODE_ID = 0,
    FORM_BARE = 8 /* the last, and the least specific */
};

/* A way in which runners name a test. */
typedef struct {
    size_t form; /* which group comes before the name, and what parts them */
    test_unit unit;
    const char *separator; /* the user's, in place of the form's; or NULL */
} naming;

/* Whether a class or a suite, and so a separator, comes before the name. */
static inline bool has_class(naming way) {
    return way.form != FORM_NODE_ID && way.form != FORM_BARE;
}

/* Returns the entry's name in that way, which the caller frees; or NULL if it has none. */
char *alias_of(const named_entry *entry, naming way);

/* Gives each test the entries that have its name, in units up to `widest.unit`. Some of either may
 * be left over; it exits if names collide. With `restores`, a test whose name has lost its
 * punctuation gets it back; no other is renamed. Returns the way in which the coverage names its
 * tests. */
naming match_names(coverage *suite, named_entry *entries, size_t count, naming widest,
                   bool restores);

#endif
