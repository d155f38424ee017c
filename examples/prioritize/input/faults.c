#include "prioritize/input/entries.h"

#include <stdlib.h>

matrix read_faults(coverage *suite, char *path, const char *chosen) {
    coverage faults = read_coverage(&path, 1, "faults-format", chosen);
    if (faults.statement_count == 0) {
        program_fail(EXIT_BAD_INPUT, "%s: no test reveals a fault, so there is no APFD", path);
    }
    entry_list list;
    entries_open(&list, path, false);
    /* Extra blank lines at the end do no harm, unless one at the start may be the extra one. */
    size_t count = faults.test_count;
    while (!faults.has_names && count > suite->test_count - suite->added_tests &&
           faults.tests[count - 1].chunk_count == 0 && faults.tests[0].chunk_count > 0) {
        count--;
    }
    for (const test_record *row = faults.tests; row < faults.tests + count; row++) {
        entries_add(&list, faults.has_names ? row->name : NULL, "",
                    &(line_reader){.path = row->path, .number = row->line});
    }
    match_entries(suite, &list, NULL);
    test_record *rows = program_allocate(suite->test_count, sizeof *rows);
    for (size_t index = 0; index < count; index++) {
        test_record row = faults.tests[index];
        if (!list.entries[index].is_matched) {
            program_fail(EXIT_BAD_INPUT, "%s:%zu: the coverage has no test named '%.200s'",
                         row.path, row.line, row.name);
        }
        rows[list.entries[index].test] = row;
    }
    matrix result = matrix_compact(rows, suite->test_count, faults.statement_count);
    free(rows);
    entries_close(&list);
    coverage_free_bits(&faults);
    coverage_free(&faults);
    return result;
}
