#include "prioritize/input/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SPELLING_EXACT,
    SPELLING_LCOV,
    SPELLING_LOOSE,
    SPELLINGS
} spelling;

typedef struct {
    const coverage *suite;
    named_entry *entries;
    size_t count;
    const char *path;
    named_entry **matches; /* by test */
} matching;

/* Loosely, pytest's "tests/a.py::b" is its JUnit report's "tests.a.b". */
static char *respell(const char *name, spelling way) {
    char *result = program_copy_text(name);
    size_t length = 0;
    for (const char *next = name; way != SPELLING_EXACT && *next; next++) {
        unsigned char character = (unsigned char)*next;
        if (way == SPELLING_LCOV) {
            result[length++] = isalnum(character) ? *next : (char)'_';
        } else if (strncmp(next, ".py::", 5) == 0 || strncmp(next, "_py__", 5) == 0) {
            next += 2;
        } else if (isalnum(character)) {
            result[length++] = (char)tolower(character);
        } else if (length > 0 && result[length - 1] != '_') {
            result[length++] = '_';
        }
        result[length] = '\0';
    }
    return result;
}

/* The index lists the entries that have each spelling. */
static void add_to_index(json_t *index, const char *name, spelling way, size_t entry) {
    char *key = respell(name, way);
    if (!json_object_get(index, key)) {
        json_object_set_new_nocheck(index, key, json_array());
    }
    if (json_array_append_new(json_object_get(index, key), json_integer((json_int_t)entry)) != 0) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
    free(key);
}

static json_t *index_unmatched(const matching *job, spelling way) {
    json_t *index = json_object();
    for (size_t number = 0; number < job->count; number++) {
        const named_entry *entry = &job->entries[number];
        if (!entry->is_matched) {
            add_to_index(index, entry->name, way, number);
        }
        if (!entry->is_matched && entry->full_name) {
            add_to_index(index, entry->full_name, way, number);
        }
    }
    return index;
}

static void refuse_two_entries(const matching *job, size_t test, const named_entry *first,
                               const named_entry *second) {
    program_fail(EXIT_BAD_INPUT,
                 "%s:%zu: the names collide: '%.200s' here and '%.200s' on line %zu could both be "
                 "the test '%.200s'",
                 job->path, second->line, second->full_name ? second->full_name : second->name,
                 first->full_name ? first->full_name : first->name, first->line,
                 job->suite->tests[test].name);
}

static bool are_one_to_lcov(const char *name, const char *other) {
    char *forms[] = {respell(name, SPELLING_LCOV), respell(other, SPELLING_LCOV)};
    bool are_same = strcmp(forms[0], forms[1]) == 0;
    free(forms[0]);
    free(forms[1]);
    return are_same;
}

static void match(matching *job, size_t test, named_entry *entry) {
    const char *name = job->suite->tests[test].name;
    if (job->matches[test] && job->matches[test] != entry) {
        refuse_two_entries(job, test, job->matches[test], entry);
    }
    if (entry->is_matched && entry->test != test) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: the names collide: '%.200s' could be the test '%.200s' or '%.200s'",
                     job->path, entry->line, entry->name, job->suite->tests[entry->test].name,
                     name);
    }
    job->matches[test] = entry;
    entry->is_matched = true;
    entry->test = test;
    if (job->suite->format != FORMAT_LCOV) {
        return;
    }
    if (are_one_to_lcov(name, entry->name)) {
        entry->original = entry->name;
    } else if (entry->full_name && are_one_to_lcov(name, entry->full_name)) {
        entry->original = entry->full_name;
    }
}

/* lcov merges "a-b" into "a_b", so a test that was found by its exact name may be two. */
static bool is_still_open(const matching *job, size_t test, spelling way) {
    return !job->matches[test] || (way == SPELLING_LCOV && job->suite->format == FORMAT_LCOV &&
                                   strchr(job->suite->tests[test].name, '_'));
}

static void match_by(matching *job, spelling way) {
    json_t *index = index_unmatched(job, way);
    for (size_t test = 0; test < job->suite->test_count; test++) {
        if (!is_still_open(job, test, way)) {
            continue;
        }
        char *key = respell(job->suite->tests[test].name, way);
        json_t *found = *key ? json_object_get(index, key) : NULL;
        for (size_t hit = 0; hit < json_array_size(found); hit++) {
            match(job, test, &job->entries[json_integer_value(json_array_get(found, hit))]);
        }
        free(key);
    }
    json_decref(index);
}

void match_names(const coverage *suite, named_entry *entries, size_t count, const char *path) {
    matching job = {suite, entries, count, path,
                    program_allocate(suite->test_count, sizeof(named_entry *))};
    for (int way = 0; way < SPELLINGS; way++) {
        match_by(&job, (spelling)way);
    }
    free(job.matches);
}
