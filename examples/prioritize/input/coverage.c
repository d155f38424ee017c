#include "prioritize/input/coverage.h"

#include "common/bits.h"

#include <inttypes.h>
#include <string.h>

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

void coverage_check_size(const coverage *suite, size_t statements, location at) {
    if (statements > MAX_STATEMENTS) {
        refuse_at(at, "there are more statements than the limit of %d", MAX_STATEMENTS);
    }
    if ((uint64_t)suite->tests.count * statements > MAX_CELLS) {
        refuse_at(at, "%zu tests times %zu statements is more than the limit of %" PRIu64,
                  suite->tests.count, statements, MAX_CELLS);
    }
}

/* Returns the key, which lasts as long as the object. */
static const char *remember(json_t **numbers, const char *name, size_t number) {
    *numbers = *numbers ? *numbers : json_object();
    require_memory(json_object_set_new_nocheck(*numbers, name, json_integer((json_int_t)number)) ==
                   0);
    return json_object_iter_key(json_object_iter_at(*numbers, name));
}

void coverage_rename(coverage *suite, size_t test, const char *name, location at) {
    if (fault_of_name(name)) {
        refuse_at(at, "%s", fault_of_name(name));
    }
    json_t *known = json_object_get(suite->test_numbers, name);
    if (known) {
        const test_record *first = &suite->tests.items[json_integer_value(known)];
        refuse_at(at, "there is a test named '%.200s' already, at %s:%zu", name, first->at.path,
                  first->at.line);
    }
    suite->tests.items[test].name = remember(&suite->test_numbers, name, test);
}

size_t coverage_add_test(coverage *suite, const char *name, location at) {
    size_t test = suite->tests.count;
    LIST_ADD(suite->tests, (test_record){.at = at});
    if (test == MAX_TESTS) {
        refuse_at(at, "there are more tests than the limit of %d", MAX_TESTS);
    }
    if (test > 0 && suite->has_names != (name != NULL)) {
        refuse_at(at, "this test has %s name, unlike the one at %s:%zu", name ? "a" : "no",
                  suite->tests.items[0].at.path, suite->tests.items[0].at.line);
    }
    coverage_check_size(suite, suite->statements.count, at);
    char position[24];
    snprintf(position, sizeof position, "%zu", test + 1);
    suite->has_names = name != NULL;
    coverage_rename(suite, test, name ? name : position, at);
    return test;
}

size_t coverage_find_test(coverage *suite, const char *name, location at) {
    json_t *known = json_object_get(suite->test_numbers, name);
    return known ? (size_t)json_integer_value(known) : coverage_add_test(suite, name, at);
}

uint64_t coverage_label(coverage *suite, const char *label, location at) {
    json_t *known = json_object_get(suite->label_numbers, label);
    if (known) {
        return (uint64_t)json_integer_value(known);
    }
    size_t number = json_object_size(suite->label_numbers);
    coverage_check_size(suite, number + 1, at);
    remember(&suite->label_numbers, label, number);
    return number;
}

void coverage_mark(coverage *suite, size_t test, uint64_t key, location at) {
    size_t known = suite->statements.count;
    size_t statement = key_number(&suite->statements, key);
    size_t word = statement / 64;
    if (statement == known) {
        coverage_check_size(suite, known + 1, at);
    }
    if (word == suite->last_chunks.count) {
        LIST_ADD(suite->last_chunks, 0);
    }
    test_record *own = &suite->tests.items[test];
    size_t *place = &suite->last_chunks.items[word];
    if (*place >= own->chunks.count || own->chunks.items[*place].word != word) {
        *place = own->chunks.count;
        LIST_ADD(own->chunks, (chunk){0, word});
    }
    own->chunks.items[*place].bits |= bit_of(statement);
}

void coverage_free_bits(coverage *suite) {
    EACH_ITEM (test_record, test, suite->tests) {
        free(test->chunks.items);
    }
    free(suite->statements.entries);
    free(suite->last_chunks.items);
}

void coverage_free(coverage *suite) {
    free(suite->tests.items);
    json_decref(suite->test_numbers);
    json_decref(suite->label_numbers);
}
