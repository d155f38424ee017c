#include "prioritize/input/coverage.h"

#include "common/bits.h"
#include "common/random.h"
#include "prioritize/input/words.h"

#include <inttypes.h>

enum {
    CHUNKS_PER_CHECK = 1 << 22
};

const char *fault_of_name(const char *name) {
    if (!*name) {
        return "the test's name is empty";
    }
    if (strlen(name) > MAX_NAME_BYTES) {
        return "the test's name is longer than the limit of 4096 bytes";
    }
    if (has_control_character(name)) {
        return "the test's name has a control character, such as a tab or a line break";
    }
    /* XML has neither of these two. */
    bool is_text = is_utf8(name) && !strstr(name, "\uFFFE") && !strstr(name, "\uFFFF");
    return is_text ? NULL : "the test's name is not UTF-8 text";
}

void coverage_check_size(const coverage *suite, size_t statements, const line_reader *at) {
    if (statements > MAX_STATEMENTS) {
        lines_fail(at, "there are more statements than the limit of %d", MAX_STATEMENTS);
    }
    if ((uint64_t)suite->test_count * statements > MAX_CELLS) {
        lines_fail(at, "%zu tests times %zu statements is more than the limit of %" PRIu64,
                   suite->test_count, statements, MAX_CELLS);
    }
}

/* Returns the key, which lasts as long as the object. */
static const char *remember(json_t **numbers, const char *name, size_t number) {
    *numbers = *numbers ? *numbers : json_object();
    if (json_object_set_new_nocheck(*numbers, name, json_integer((json_int_t)number)) != 0) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
    return json_object_iter_key(json_object_iter_at(*numbers, name));
}

void coverage_rename(coverage *suite, size_t test, const char *name, const line_reader *at) {
    if (fault_of_name(name)) {
        lines_fail(at, "%s", fault_of_name(name));
    }
    json_t *known = json_object_get(suite->test_numbers, name);
    if (known) {
        const test_record *first = &suite->tests[json_integer_value(known)];
        lines_fail(at, "there is a test named '%.200s' already, at %s:%zu", name, first->path,
                   first->line);
    }
    suite->tests[test].name = remember(&suite->test_numbers, name, test);
}

size_t coverage_add_test(coverage *suite, const char *name, const line_reader *at) {
    size_t test = suite->test_count++;
    if (test == MAX_TESTS) {
        lines_fail(at, "there are more tests than the limit of %d", MAX_TESTS);
    }
    if (test > 0 && suite->has_names != (name != NULL)) {
        lines_fail(at, "this test has %s name, unlike the one at %s:%zu", name ? "a" : "no",
                   suite->tests[0].path, suite->tests[0].line);
    }
    coverage_check_size(suite, suite->statement_count, at);
    char position[24];
    snprintf(position, sizeof position, "%zu", test + 1);
    suite->has_names = name != NULL;
    suite->tests = program_grow(suite->tests, &suite->test_capacity, test, sizeof *suite->tests);
    suite->tests[test] = (test_record){.path = at->path, .line = at->number};
    coverage_rename(suite, test, name ? name : position, at);
    return test;
}

size_t coverage_find_test(coverage *suite, const char *name, const line_reader *at) {
    json_t *known = json_object_get(suite->test_numbers, name);
    return known ? (size_t)json_integer_value(known) : coverage_add_test(suite, name, at);
}

uint64_t coverage_label(coverage *suite, const char *label, const line_reader *at) {
    json_t *known = json_object_get(suite->label_numbers, label);
    if (known) {
        return (uint64_t)json_integer_value(known);
    }
    size_t number = json_object_size(suite->label_numbers);
    coverage_check_size(suite, number + 1, at);
    remember(&suite->label_numbers, label, number);
    return number;
}

/* Neighbouring keys mostly come together, so eight of them share a hash and lie side by side. */
static statement_entry *entry_for(const coverage *suite, uint64_t key) {
    size_t place = 8 * random_mix(key / 8) + key % 8;
    statement_entry *entry = NULL;
    do {
        entry = &suite->statements[place & (suite->statement_capacity - 1)];
        place += 9;
    } while (entry->number && entry->key != key);
    return entry;
}

static void grow_statements(coverage *suite) {
    statement_entry *old = suite->statements;
    size_t old_capacity = suite->statement_capacity;
    suite->statement_capacity = old ? 2 * old_capacity : 64;
    suite->statements = program_allocate(suite->statement_capacity, sizeof *old);
    for (size_t place = 0; old && place < old_capacity; place++) {
        if (old[place].number) {
            *entry_for(suite, old[place].key) = old[place];
        }
    }
    free(old);
}

static chunk *chunk_for(coverage *suite, test_record *test, size_t word) {
    size_t *place = &suite->last_chunks[word];
    if (*place < test->chunk_count && test->chunks[*place].word == word) {
        return &test->chunks[*place];
    }
    if (++suite->chunks_made % CHUNKS_PER_CHECK == 0) {
        /* For those up to the next check, and for compacting all that there are. */
        program_need_memory((double)(2 * (size_t)CHUNKS_PER_CHECK + suite->chunks_made) *
                            sizeof(chunk));
    }
    *place = test->chunk_count++;
    test->chunks = program_grow(test->chunks, &test->chunk_capacity, *place, sizeof(chunk));
    test->chunks[*place].word = word;
    return &test->chunks[*place];
}

void coverage_mark(coverage *suite, size_t test, uint64_t key, const line_reader *at) {
    if (2 * suite->statement_count >= suite->statement_capacity) {
        grow_statements(suite);
    }
    statement_entry *entry = entry_for(suite, key);
    if (!entry->number) {
        coverage_check_size(suite, suite->statement_count + 1, at);
        *entry = (statement_entry){key, ++suite->statement_count};
        suite->last_chunks = program_grow(suite->last_chunks, &suite->word_capacity,
                                          suite->statement_count / 64, sizeof(size_t));
    }
    size_t statement = entry->number - 1;
    bit_set(&chunk_for(suite, &suite->tests[test], statement / 64)->bits, statement % 64);
}

void coverage_free_bits(coverage *suite) {
    for (size_t test = 0; test < suite->test_count; test++) {
        free(suite->tests[test].chunks);
    }
    free(suite->statements);
    free(suite->last_chunks);
}

void coverage_free(coverage *suite) {
    free(suite->tests);
    json_decref(suite->test_numbers);
    json_decref(suite->label_numbers);
}
