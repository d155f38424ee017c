#include "prioritize/input/formats.h"
#include "prioritize/input/names.h"

#include <stdlib.h>

/* Too many blank lines do no harm at the end; but with one at the start, that may be the one. */
static void place_by_position(coverage *suite, const coverage *faults, test_record *rows) {
    size_t count = faults->test_count;
    size_t tests = suite->test_count - suite->added_tests;
    while (count > tests && faults->tests[count - 1].chunk_count == 0 &&
           faults->tests[0].chunk_count > 0) {
        count--;
    }
    if (count != tests) {
        program_fail(EXIT_BAD_INPUT, "%s: it has %zu rows, for %zu tests", faults->tests[0].path,
                     count, tests);
    }
    for (size_t test = 0; test < count; test++) {
        rows[test] = faults->tests[test];
    }
}

static void place_by_name(coverage *suite, const coverage *faults, test_record *rows) {
    named_entry *entries = program_allocate(faults->test_count, sizeof *entries);
    for (size_t index = 0; index < faults->test_count; index++) {
        const test_record *row = &faults->tests[index];
        entries[index] = (named_entry){row->name, .path = row->path, .line = row->line};
    }
    match_names(suite, entries, faults->test_count, (naming){.unit = UNIT_CASE}, false);
    size_t index = 0;
    for (; index < faults->test_count && entries[index].is_matched; index++) {
        rows[entries[index].test] = faults->tests[index];
    }
    free(entries);
    if (index < faults->test_count) {
        const test_record *row = &faults->tests[index];
        program_fail(EXIT_BAD_INPUT, "%s:%zu: the coverage has no test named '%.200s'", row->path,
                     row->line, row->name);
    }
}

matrix read_faults(coverage *suite, char *path, format_choice choice) {
    coverage faults = read_coverage(&path, 1, choice);
    if (faults.statement_count == 0) {
        program_fail(EXIT_BAD_INPUT, "%s: no test reveals a fault, so there is no APFD", path);
    }
    test_record *rows = program_allocate(suite->test_count, sizeof *rows);
    (faults.has_names ? place_by_name : place_by_position)(suite, &faults, rows);
    matrix result = matrix_compact(rows, suite->test_count, faults.statement_count);
    free(rows);
    coverage_free(&faults);
    return result;
}
