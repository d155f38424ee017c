#include "prioritize/input/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SPELLING_EXACT,
    SPELLING_LCOV,
    SPELLING_LOOSE
} spelling;

typedef struct {
    const coverage *suite;
    named_entry *entries;
    size_t count;
    named_entry **matches; /* by test */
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

/* The index lists, for each spelling, the aliases that have it: entry * ALIASES + alias. */
static void add_to_index(json_t *index, const char *name, spelling way, size_t number) {
    char *key = respell(name, way);
    if (!json_object_get(index, key)) {
        json_object_set_new_nocheck(index, key, json_array());
    }
    program_append(json_object_get(index, key), json_integer((json_int_t)number));
    free(key);
}

static json_t *index_unmatched(const matching *job, spelling way) {
    json_t *index = json_object();
    for (size_t number = 0; number < job->count * ALIASES; number++) {
        const named_entry *entry = &job->entries[number / ALIASES];
        if (!entry->is_matched && entry->names[number % ALIASES]) {
            add_to_index(index, entry->names[number % ALIASES], way, number);
        }
    }
    return index;
}

static const char *longest_name(const named_entry *entry) {
    return entry->names[entry->names[FULL_NAME] ? FULL_NAME : OWN_NAME];
}

static void match(matching *job, size_t test, named_entry *entry, alias by) {
    const char *name = job->suite->tests[test].name;
    const named_entry *first = job->matches[test];
    if (first == entry) {
        return;
    }
    if (first) {
        program_fail(
            EXIT_BAD_INPUT,
            "%s:%zu: the names collide: '%.200s' here and '%.200s' at %s:%zu could both be "
            "the test '%.200s'",
            entry->path, entry->line, longest_name(entry), longest_name(first), first->path,
            first->line, name);
    }
    if (entry->is_matched) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: the names collide: '%.200s' could be the test '%.200s' or '%.200s'",
                     entry->path, entry->line, longest_name(entry),
                     job->suite->tests[entry->test].name, name);
    }
    job->matches[test] = entry;
    entry->is_matched = true;
    entry->test = test;
    entry->matched_by = by;
}

/* lcov merges "a-b" into "a_b", so a test that was found by its exact name may be two. */
static bool is_still_open(const matching *job, size_t test, spelling way) {
    return !job->matches[test] ||
           (way == SPELLING_LCOV && strchr(job->suite->tests[test].name, '_'));
}

static void match_by(matching *job, spelling way) {
    json_t *index = index_unmatched(job, way);
    bool is_noted = way != SPELLING_LOOSE;
    for (size_t test = 0; test < job->suite->test_count; test++) {
        const char *name = job->suite->tests[test].name;
        char *key = respell(name, way);
        json_t *found = is_still_open(job, test, way) ? json_object_get(index, key) : NULL;
        for (size_t hit = 0; hit < json_array_size(found); hit++) {
            size_t number = (size_t)json_integer_value(json_array_get(found, hit));
            match(job, test, &job->entries[number / ALIASES], (alias)(number % ALIASES));
        }
        const named_entry *entry = job->matches[test];
        if (found && entry && !is_noted) {
            program_note("%s:%zu: '%.200s' is taken for the test '%.200s', and so on", entry->path,
                         entry->line, entry->names[entry->matched_by], name);
            is_noted = true;
        }
        free(key);
    }
    json_decref(index);
}

void match_names(const coverage *suite, named_entry *entries, size_t count) {
    matching job = {suite, entries, count,
                    program_allocate(suite->test_count, sizeof(named_entry *))};
    match_by(&job, SPELLING_EXACT);
    if (suite->format == FORMAT_LCOV) {
        match_by(&job, SPELLING_LCOV);
    }
    match_by(&job, SPELLING_LOOSE);
    free(job.matches);
}
