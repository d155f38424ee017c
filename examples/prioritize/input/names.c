/* Matching goes in passes, from the surest to the boldest. A pass looks up the entries that have no
 * test yet, among the tests that had no entry when it began. */
#include "prioritize/input/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SPELLING_EXACT,
    SPELLING_LCOV,
    SPELLING_LOOSE, /* another letter case or punctuation */
    SPELLINGS
} spelling;

typedef struct {
    coverage *suite;
    bool restores;
    const named_entry **firsts; /* by test: its first entry */
    naming found;               /* the widest unit that has matched, in its most specific form */
    bool has_noted_rerun;

    /* The pass. */
    naming way;
    spelling spelling;
    json_t *open_tests; /* a list of tests for each respelled name */
    bool has_noted;
    char *alias; /* the one that is being tried */
} matching;

/* A mark is replaced and never dropped, so that "abs[1]" and "abs[-1]" stay apart. */
static char *respell(const char *name, spelling way) {
    char *result = program_copy_text(name);
    size_t length = 0;
    for (const char *next = name; way != SPELLING_EXACT && *next; next++) {
        int character = (unsigned char)*next;
        if (way == SPELLING_LOOSE) {
            next += strncmp(next, "::", 2) == 0;
            character = ispunct(character) || character == ' ' ? '_' : tolower(character);
        } else if (!isalnum(character)) {
            character = '_';
        }
        result[length++] = (char)character;
        result[length] = '\0';
    }
    return result;
}

/* lcov merges "a-b" into "a_b", so a test that was found by its exact name may be two. */
static bool is_open(const matching *job, size_t test) {
    const test_record *record = &job->suite->tests[test];
    if (job->spelling != SPELLING_LCOV) {
        return !job->firsts[test];
    }
    return record->may_be_respelled &&
           (!job->firsts[test] || (job->way.unit == UNIT_CASE && strchr(record->name, '_')));
}

static json_t *index_open_tests(const matching *job) {
    json_t *index = json_object();
    for (size_t test = 0; test < job->suite->test_count; test++) {
        if (!is_open(job, test)) {
            continue;
        }
        char *key = respell(job->suite->tests[test].name, job->spelling);
        if (!json_object_get(index, key)) {
            json_object_set_new_nocheck(index, key, json_array());
        }
        program_append(json_object_get(index, key), json_integer((json_int_t)test));
        free(key);
    }
    return index;
}

/* Entries share a test if they are its runs, its parameters, or the members of its group. */
static void check_sharing(matching *job, const named_entry *entry, const named_entry *first) {
    bool are_siblings = !entry->class_name || (strcmp(entry->class_name, first->class_name) == 0 &&
                                               strcmp(entry->suites, first->suites) == 0);
    bool is_rerun = are_siblings && entry->class_name && strcmp(entry->name, first->name) == 0;
    if (!is_rerun && job->way.unit != UNIT_GROUP &&
        !(are_siblings && job->way.unit == UNIT_METHOD)) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: the names collide: '%.200s' here and '%.200s' at %s:%zu could both "
                     "be one test of the coverage",
                     entry->path, entry->line, entry->name, first->name, first->path, first->line);
    }
    if (is_rerun && !job->has_noted_rerun) {
        program_note("%s:%zu: '%.200s' ran more than once, so its times are added up, and so on",
                     entry->path, entry->line, entry->name);
        job->has_noted_rerun = true;
    }
}

/* The first guess of a pass stands for the others. */
static void note_guess(matching *job, const named_entry *entry, bool renames) {
    const char *name = job->suite->tests[entry->test].name;
    if (!job->has_noted && renames) {
        program_note("%s:%zu: the test '%.200s' is printed as '%.200s', and so on%s", entry->path,
                     entry->line, name, job->alias,
                     has_class(job->way) ? "; --separator sets what follows a class" : "");
    } else if (!job->has_noted && (job->spelling != SPELLING_EXACT || job->way.unit != UNIT_CASE)) {
        program_note("%s:%zu: '%.200s' is taken for %sthe test '%.200s', and so on", entry->path,
                     entry->line, entry->name, job->way.unit == UNIT_CASE ? "" : "a part of ",
                     name);
    }
    job->has_noted = true;
}

static void try_alias(matching *job, named_entry *entry) {
    char *key = respell(job->alias, job->spelling);
    json_t *tests = json_object_get(job->open_tests, key);
    free(key);
    if (!tests) {
        return;
    }
    line_reader at = {.path = entry->path, .number = entry->line};
    entry->is_matched = true;
    entry->test = (size_t)json_integer_value(json_array_get(tests, 0));
    if (json_array_size(tests) > 1) {
        lines_fail(&at, "the names collide: '%.200s' could be the test '%.200s' or '%.200s'",
                   job->alias, job->suite->tests[entry->test].name,
                   job->suite->tests[json_integer_value(json_array_get(tests, 1))].name);
    }
    if (job->firsts[entry->test]) {
        check_sharing(job, entry, job->firsts[entry->test]);
        return;
    }
    job->firsts[entry->test] = entry;
    bool renames = job->restores && job->spelling == SPELLING_LCOV;
    note_guess(job, entry, renames);
    if (renames) {
        coverage_rename(job->suite, entry->test, job->alias, &at);
    }
    if (job->way.unit > job->found.unit || job->way.form < job->found.form) {
        job->found = job->way;
    }
}

/* A group that is no test may lie in one that is: "a.B$C" in "a.B", or "a.py::B" in "a.py". */
static void try_entry(matching *job, named_entry *entry) {
    for (job->way.form = 0; !entry->is_matched && job->way.form <= FORM_BARE; job->way.form++) {
        job->alias = alias_of(entry, job->way);
        for (size_t end = job->alias ? strlen(job->alias) : 0; end > 0 && !entry->is_matched;
             end--) {
            if (!job->alias[end] ||
                (job->way.unit == UNIT_GROUP && strchr("$.: ", job->alias[end]))) {
                job->alias[end] = '\0';
                try_alias(job, entry);
            }
        }
        free(job->alias);
    }
}

naming match_names(coverage *suite, named_entry *entries, size_t count, naming widest,
                   bool restores) {
    matching job = {suite, restores, program_allocate(suite->test_count, sizeof(named_entry *)),
                    .found = {.form = FORM_BARE}, .way = widest};
    for (job.way.unit = UNIT_CASE; job.way.unit <= widest.unit; job.way.unit++) {
        for (job.spelling = SPELLING_EXACT; job.spelling < SPELLINGS; job.spelling++) {
            job.open_tests = index_open_tests(&job);
            job.has_noted = false;
            for (size_t index = 0; index < count && json_object_size(job.open_tests) > 0; index++) {
                try_entry(&job, &entries[index]);
            }
            json_decref(job.open_tests);
        }
    }
    free(job.firsts);
    return job.found;
}
