/* Reading a symmetric matrix from a Matrix Market file. */
#include "cg/matrix.h"

#include "common/fields.h"
#include "common/program.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ENTRIES = 1 << 28 /* more than a file of the greatest size can list */
};

typedef struct {
    uint32_t row;
    uint32_t column;
    double value;
} entry;

typedef LIST_OF(entry) entry_list;

/* ---- The lines. */

/* Leaves the reader at the banner, past any title. Returns whether only one triangle is listed. */
static bool read_banner(field_reader *in) {
    while (fields_next(in) && !is_one_of(in->fields[0], "MatrixMarket") &&
           !looks_like_number(in->fields[0])) {
    }
    if (!is_one_of(in->fields[0], "MatrixMarket")) {
        refuse_at(in->lines.file, "it has no line '%%%%MatrixMarket matrix coordinate ...'");
    }
    if (is_one_of(in->fields[3], "pattern")) {
        refuse_at(in->lines.at, "a pattern has no values, so there is nothing to solve");
    }
    if (!is_one_of(in->fields[3], "real|double|integer")) {
        refuse_at(in->lines.at, "the values must be real or integer, not '%.40s'", in->fields[3]);
    }
    if (!is_one_of(in->fields[4], "symmetric|general")) {
        refuse_at(in->lines.at, "the matrix must be symmetric or general, not '%.40s'",
                  in->fields[4]);
    }
    return is_one_of(in->fields[4], "symmetric");
}

static uint32_t read_index(const field_reader *in, size_t field, const char *what, uint64_t rows) {
    uint64_t index = fields_number(in, field, what);
    if (index < 1 || index > rows) {
        refuse_at(in->lines.at, "%s is %" PRIu64 ", and they go from 1 to %" PRIu64, what, index,
                  rows);
    }
    return (uint32_t)index - 1;
}

/* Fortran writes 1.5D+03 for 1.5E+03. */
static double read_value(const field_reader *in, const char *text) {
    char *end = NULL;
    double value = strtod(text, &end);
    char copy[64];
    if ((*end == 'D' || *end == 'd') && strlen(text) < sizeof copy) {
        memcpy(copy, text, strlen(text) + 1);
        copy[end - text] = 'e';
        value = strtod(copy, &end);
    }
    if (*end || !isfinite(value)) {
        refuse_at(in->lines.at, "the value, '%.40s', is not a finite number", text);
    }
    return value;
}

static entry read_entry(const field_reader *in, uint64_t rows) {
    entry next = {read_index(in, 0, "the row", rows), read_index(in, 1, "the column", rows), 0};
    if (in->count != 3) {
        refuse_at(in->lines.at,
                  "an entry has a row, a column and a value, and this has %zu fields%s", in->count,
                  in->count == 4 ? "; if a comma is a decimal mark, write 1.5 for 1,5" : "");
    }
    next.value = read_value(in, in->fields[2]);
    return next;
}

static entry_list read_entries(field_reader *in, matrix_size size) {
    size_t header_line = in->lines.at.line;
    if (size.entries > MAX_ENTRIES) {
        refuse_at(in->lines.at, "%" PRIu64 " entries are more than the limit of %d", size.entries,
                  MAX_ENTRIES);
    }
    if (size.rows == 0 || size.entries < size.rows) {
        refuse_at(in->lines.at, "the matrix is empty, or has too few entries for its diagonal");
    }
    entry_list list = {0};
    while (fields_next(in)) {
        if (list.count == size.entries) {
            refuse_at(in->lines.at, "line %zu has %" PRIu64 " entries, and here is another",
                      header_line, size.entries);
        }
        LIST_ADD(list, read_entry(in, size.rows));
    }
    if (list.count < size.entries) {
        refuse_at(line_of(in->lines.file, header_line),
                  "the header has %" PRIu64 " entries, and the file lists %zu; is it cut short?",
                  size.entries, list.count);
    }
    return list;
}

/* ---- The matrix. */

static int compare_places(const void *one, const void *other) {
    const entry *a = one;
    const entry *b = other;
    return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->column, b->column);
}

/* Entries at one place add up, as those of an assembled matrix do. */
static void sort_and_add_up(entry_list *list) {
    qsort(list->items, list->count, sizeof(entry), compare_places);
    entry *kept = list->items;
    for (const entry *next = kept + 1; next < list->items + list->count; next++) {
        if (compare_places(kept, next) == 0) {
            kept->value += next->value;
        } else {
            *++kept = *next;
        }
    }
    list->count = (size_t)(kept - list->items) + 1;
}

static const entry *mirror_of(const entry_list *list, const entry *given) {
    return bsearch(&(entry){given->column, given->row, 0}, list->items, list->count, sizeof(entry),
                   compare_places);
}

/* Two mirror entries may have been rounded differently. */
static void check_symmetry(const entry_list *list, bool is_triangle, location file) {
    EACH_ITEM (const entry, given, *list) {
        const entry *mirror = given->row == given->column ? NULL : mirror_of(list, given);
        if (is_triangle && mirror) {
            refuse_at(file,
                      "(%u, %u) and its mirror are both listed: give one triangle, or write "
                      "'general' for 'symmetric'",
                      given->row + 1, given->column + 1);
        }
        double other = mirror ? mirror->value : 0;
        if (!is_triangle && given->row != given->column &&
            fabs(given->value - other) > 1e-12 * fabs(given->value)) {
            refuse_at(file, "the matrix is not symmetric: (%u, %u) is %.15g, and its mirror %.15g",
                      given->row + 1, given->column + 1, given->value, other);
        }
    }
}

static void add_mirrors(entry_list *list) {
    for (size_t index = list->count; index-- > 0;) {
        entry given = list->items[index];
        if (given.row != given.column) {
            LIST_ADD(*list, (entry){given.column, given.row, given.value});
        }
    }
    qsort(list->items, list->count, sizeof(entry), compare_places);
}

static sparse_matrix compress(const entry_list *list, size_t rows) {
    sparse_matrix matrix = matrix_allocate(rows, list->count);
    for (size_t index = 0; index < list->count; index++) {
        matrix.starts[list->items[index].row + 1]++;
        matrix.columns[index] = list->items[index].column;
        matrix.values[index] = list->items[index].value;
    }
    for (size_t row = 0; row < rows; row++) {
        matrix.starts[row + 1] += matrix.starts[row];
    }
    return matrix;
}

sparse_matrix matrix_read(const char *path) {
    field_reader in = {.lines = lines_open(path, MAX_GRAPH_BYTES)};
    bool is_triangle = read_banner(&in);
    matrix_size size = read_matrix_size(&in);
    entry_list list = read_entries(&in, size);
    sort_and_add_up(&list);
    check_symmetry(&list, is_triangle, in.lines.file);
    lines_close(&in.lines);
    if (is_triangle) {
        add_mirrors(&list);
    }
    sparse_matrix matrix = compress(&list, size.rows);
    free(list.items);
    return matrix;
}
