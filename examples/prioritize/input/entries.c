/* Matching goes in passes, from the surest to the boldest. A pass looks up the entries that have no
 * test yet, among the tests that had no entry when it began. */
#include "prioritize/input/entries.h"

typedef enum {
    SPELLING_EXACT,
    SPELLING_LCOV,
    SPELLING_LOOSE, /* another letter case or punctuation */
    SPELLINGS
} spelling;

typedef struct {
    coverage *suite;
    entry_list *list;
    const entry **firsts; /* by test: its first entry */
    naming found;         /* the widest unit that has matched, in its most specific form */
    bool has_noted_rerun;

    /* The pass. */
    naming way;
    spelling spelling;
    json_t *open_tests; /* a list of tests for each respelled name */
    bool has_noted;
    char *alias; /* the one that is being tried */
} matching;

char *entries_keep(entry_list *list, const char *text) {
    obstack_printf(&list->texts, "%s%c", text, '\0');
    return obstack_finish(&list->texts);
}

entry *entries_add(entry_list *list, const char *name, const char *time, location at) {
    if (list->entries.count == MAX_TIMES) {
        refuse_at(at, "there are more times than the limit of %d", MAX_TIMES);
    }
    LIST_ADD(list->entries, (entry){.class_name = "", .suites = "", .at = at});
    entry *item = &list->entries.items[list->entries.count - 1];
    item->name = name ? entries_keep(list, name) : NULL;
    item->time = trim(entries_keep(list, time));
    return item;
}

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
static bool is_open(const matching *job, const test_record *test, bool has_entry) {
    bool may_be_two = job->way.unit == UNIT_CASE && strchr(test->name, '_');
    return job->spelling == SPELLING_LCOV ? test->may_be_respelled && (!has_entry || may_be_two)
                                          : !has_entry;
}

static json_t *index_open_tests(const matching *job) {
    json_t *index = json_object();
    for (size_t test = 0; test < job->suite->tests.count; test++) {
        if (is_open(job, &job->suite->tests.items[test], job->firsts[test] != NULL)) {
            char *key = respell(job->suite->tests.items[test].name, job->spelling);
            if (!json_object_get(index, key)) {
                json_object_set_new_nocheck(index, key, json_array());
            }
            program_append(json_object_get(index, key), json_integer((json_int_t)test));
            free(key);
        }
    }
    return index;
}

/* Entries share a test if they are its runs, its parameters, or the members of its group. */
static void share_test(matching *job, const entry *item, const entry *first) {
    bool are_siblings = strcmp(item->class_name, first->class_name) == 0 &&
                        strcmp(item->suites, first->suites) == 0;
    bool is_rerun = are_siblings && job->list->is_junit && strcmp(item->name, first->name) == 0;
    if (!is_rerun && job->way.unit != UNIT_GROUP &&
        !(are_siblings && job->way.unit == UNIT_METHOD)) {
        refuse_at(item->at,
                  "the names collide: '%.200s' here and '%.200s' at %s:%zu could both "
                  "be the test '%.200s'%s",
                  item->name, first->name, first->at.path, first->at.line,
                  job->suite->tests.items[item->test].name, are_siblings ? "" : "; name its class");
    }
    if (is_rerun && !job->has_noted_rerun) {
        note_at(item->at, "'%.200s' ran more than once, so its times are added up, and so on",
                item->name);
        job->has_noted_rerun = true;
    }
}

/* The first guess of a pass is noted, and stands for the others. */
static void claim_test(matching *job, const entry *item) {
    const char *name = job->suite->tests.items[item->test].name;
    bool renames = job->list->has_times && job->spelling == SPELLING_LCOV;
    if (!job->has_noted && renames) {
        note_at(item->at, "the test '%.200s' is printed as '%.200s', and so on%s", name, job->alias,
                has_class(job->way) ? "; --separator sets what follows a class" : "");
    } else if (!job->has_noted && (job->spelling != SPELLING_EXACT || job->way.unit != UNIT_CASE)) {
        note_at(item->at, "'%.200s' is taken for %sthe test '%.200s', and so on", item->name,
                job->way.unit == UNIT_CASE ? "" : "a part of ", name);
    }
    job->has_noted = true;
    job->firsts[item->test] = item;
    if (renames) {
        coverage_rename(job->suite, item->test, job->alias, item->at);
    }
    if (job->way.unit > job->found.unit || job->way.form < job->found.form) {
        job->found = job->way;
    }
}

static void try_alias(matching *job, entry *item) {
    char *key = respell(job->alias, job->spelling);
    json_t *tests = json_object_get(job->open_tests, key);
    free(key);
    item->is_matched = tests != NULL;
    item->test = (size_t)json_integer_value(json_array_get(tests, 0));
    if (json_array_size(tests) > 1) {
        refuse_at(item->at, "the names collide: '%.200s' could be the test '%.200s' or '%.200s'",
                  job->alias, job->suite->tests.items[item->test].name,
                  job->suite->tests.items[json_integer_value(json_array_get(tests, 1))].name);
    }
    if (item->is_matched && job->firsts[item->test]) {
        share_test(job, item, job->firsts[item->test]);
    } else if (item->is_matched) {
        claim_test(job, item);
    }
}

/* A group that is no test may lie in one that is: "a.B$C" in "a.B", or "a.py::B" in "a.py". */
static void try_entry(matching *job, entry *item) {
    bool is_group = job->way.unit == UNIT_GROUP;
    for (job->way.form = 0; !item->is_matched && job->way.form <= FORM_BARE; job->way.form++) {
        job->alias = alias_of(item, job->way);
        for (size_t end = job->alias ? strlen(job->alias) : 0; end > 0 && !item->is_matched;
             end--) {
            if (!job->alias[end] || (is_group && strchr("$.: ", job->alias[end]))) {
                job->alias[end] = '\0';
                try_alias(job, item);
            }
        }
        free(job->alias);
    }
}

static void match_positions(const coverage *suite, entry_list *list) {
    size_t tests = suite->tests.count - suite->added_tests;
    if (list->entries.count != tests) {
        refuse_at(list->file, "it has %zu %s, for %zu tests", list->entries.count,
                  list->has_times ? "times" : "rows", tests);
    }
    for (size_t test = 0; test < tests; test++) {
        list->entries.items[test].is_matched = true;
        list->entries.items[test].test = test;
    }
}

naming match_entries(coverage *suite, entry_list *list, const char *separator) {
    if (!list->entries.items->name) {
        match_positions(suite, list);
        return (naming){.form = FORM_BARE};
    }
    find_node_ids(suite, list);
    matching job = {suite, list, program_allocate(suite->tests.count, sizeof(entry *)),
                    .found = {.form = FORM_BARE}, .way = {.separator = separator}};
    for (; job.way.unit <= (list->has_times ? UNIT_GROUP : UNIT_CASE); job.way.unit++) {
        for (job.spelling = SPELLING_EXACT; job.spelling < SPELLINGS; job.spelling++) {
            job.open_tests = index_open_tests(&job);
            job.has_noted = false;
            for (size_t index = 0;
                 index < list->entries.count && json_object_size(job.open_tests) > 0; index++) {
                try_entry(&job, &list->entries.items[index]);
            }
            json_decref(job.open_tests);
        }
    }
    for (size_t test = 0; list->has_times && test < suite->tests.count; test++) {
        const test_record *record = &suite->tests.items[test];
        if (!job.firsts[test]) {
            refuse_at(list->file, "it has no time for the test '%.200s' of %s:%zu", record->name,
                      record->at.path, record->at.line);
        }
    }
    free(job.firsts);
    return job.found;
}
