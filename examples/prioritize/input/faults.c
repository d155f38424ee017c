#include "prioritize/input/entries.h"

matrix read_faults(coverage *suite, char *path, coverage_format chosen) {
    coverage faults = read_coverage(&path, 1, "faults-format", chosen);
    entry_list list = {.file = {path, 0}};
    if (faults.statements.count == 0) {
        refuse_at(list.file, "no test reveals a fault, so there is no APFD");
    }
    /* Extra blank lines at the end do no harm, unless one at the start may be the extra one. */
    size_t count = faults.tests.count;
    while (!faults.has_names && count > suite->tests.count - suite->added_tests &&
           faults.tests.items[count - 1].chunks.count == 0 &&
           faults.tests.items[0].chunks.count > 0) {
        count--;
    }
    for (const test_record *row = faults.tests.items; row < faults.tests.items + count; row++) {
        entries_add(&list, faults.has_names ? row->name : NULL, "", row->at);
    }
    match_entries(suite, &list, NULL);
    test_record *rows = program_allocate(suite->tests.count, sizeof *rows);
    for (size_t index = 0; index < count; index++) {
        test_record row = faults.tests.items[index];
        if (!list.entries.items[index].is_matched) {
            refuse_at(row.at, "the coverage has no test named '%.200s'", row.name);
        }
        rows[list.entries.items[index].test] = row;
    }
    matrix result = matrix_compact(rows, suite->tests.count, faults.statements.count);
    free(rows);
    free(list.entries.items);
    arena_free(&list.texts);
    coverage_free_bits(&faults);
    coverage_free(&faults);
    return result;
}
