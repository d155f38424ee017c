#include "prioritize/input/entries.h"

matrix read_faults(coverage *suite, char *path, const char *format_name) {
    coverage_format chosen = program_choice("faults-format", format_name, format_names);
    coverage faults = read_coverage(&path, 1, "faults-format", chosen);
    entry_list list = {.file = {path, 0}};
    obstack_specify_allocation(&list.texts, 0, 1, malloc, free);
    if (faults.statements.count == 0) {
        refuse_at(list.file, "no test reveals a fault, so there is no APFD");
    }
    /* Extra blank lines at the end do no harm, unless one at the start may be the extra one. */
    const test_record *given = faults.tests.items;
    size_t count = faults.tests.count;
    while (!faults.has_names && count > suite->tests.count - suite->added_tests &&
           given[count - 1].chunks.count == 0 && given[0].chunks.count > 0) {
        count--;
    }
    for (const test_record *row = given; row < given + count; row++) {
        entries_add(&list, faults.has_names ? row->name : NULL, "", row->at);
    }
    match_entries(suite, &list, NULL);
    EACH_ITEM (const entry, item, list.entries) {
        if (!item->is_matched) {
            refuse_at(item->at, "the coverage has no test named '%.200s'", item->name);
        }
    }
    test_record *rows = program_allocate(suite->tests.count, sizeof *rows);
    for (size_t index = 0; index < count; index++) {
        rows[list.entries.items[index].test] = given[index];
    }
    matrix result = matrix_compact(rows, suite->tests.count, faults.statements.count);
    free(rows);
    free(list.entries.items);
    obstack_free(&list.texts, NULL);
    coverage_free_bits(&faults);
    coverage_free(&faults);
    return result;
}
