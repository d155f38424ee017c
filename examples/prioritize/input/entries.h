/* A file of times or faults is read into a list of entries, by junit.c, time_text.c or faults.c.
 * Then entries.c finds the test of each entry, under the names that aliases.c makes of it. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_ENTRIES_H
#define EXAMPLES_PRIORITIZE_INPUT_ENTRIES_H

#include "prioritize/input/input.h"

#include <obstack.h>

/* A row of such a file, or a JUnit testcase. */
typedef struct {
    const char *name;       /* NULL if the entries go by position */
    const char *class_name; /* this and the next are empty but for a testcase */
    const char *suites;     /* the names of the testsuites around it, parted by spaces */
    const char *node_id;    /* of its class, as pytest would have it */
    const char *time;
    location at;
    bool is_matched; /* to `test` */
    size_t test;
} entry;

typedef struct {
    location file;
    LIST_OF(entry) entries;
    struct obstack texts; /* all that the entries point to; the list's owner starts and frees it */
    bool has_times;       /* or else faults */
    bool is_junit;
    bool has_header; /* that says of a plain list that it has only times */
} entry_list;

/* Returns a copy that lasts as long as the list. */
char *entries_keep(entry_list *list, const char *text);
entry *entries_add(entry_list *list, const char *name, const char *time, location at);

void read_junit(entry_list *list, line_reader *lines);
void read_time_text(entry_list *list, line_reader *lines);
void find_node_ids(const coverage *suite, entry_list *list); /* before any alias is made */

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

/* Each returns a name that the caller frees, or NULL if the entry has none: its name in that way,
 * and the name that it would have in a suite whose tests are named so, and like `example`. */
char *alias_of(const entry *item, naming way);
char *name_for_new_test(const entry *item, naming way, const char *example);

/* Gives the entries their tests, by name or else by position, and returns the way in which the
 * coverage names those. It exits if names collide, or a test has no time. With times a test may be
 * a method or a group, and gets back the punctuation that it has lost. */
naming match_entries(coverage *suite, entry_list *list, const char *separator);

#endif
