#include "chordal/input/edge_list.h"

#include "common/program.h"

#include <string.h>

enum {
    MAX_TITLE_LINES = 20,
    MAX_COLUMNS = 4 /* two ids, a weight and a time; more would be some other table */
};

/* The ids' columns are counted from the end: that of the row numbers may have no heading. */
typedef struct {
    size_t from_end[2];
} header;

static header read_header(const field_reader *in) {
    static const char *const headings[] = {"source|from|src", "target|to|dst"};
    header found = {{0}};
    for (size_t index = 0; index < in->count && in->count <= MAX_FIELDS; index++) {
        for (size_t end = 0; end < 2; end++) {
            if (is_one_of(in->fields[index], headings[end])) {
                found.from_end[end] = in->count - index;
            }
        }
    }
    return found;
}

static void choose_columns(edge_list *list, header names) {
    const field_reader *in = &list->in;
    list->width = in->count;
    if (names.from_end[0] && names.from_end[1] && names.from_end[0] <= in->count &&
        names.from_end[1] <= in->count && in->count <= MAX_FIELDS) {
        list->columns[0] = in->count - names.from_end[0];
        list->columns[1] = in->count - names.from_end[1];
    } else if (in->count > MAX_COLUMNS) {
        lines_fail(&in->lines,
                   "this is no edge: it has %zu fields. Give two ids on each line, and "
                   "not a matrix or lists of neighbours",
                   in->count);
    } else if (in->count > 2) {
        program_note("%s: the first two of its %zu columns are taken as the ids", in->lines.path,
                     in->count);
    }
}

static bool has_digit_field(const field_reader *in) {
    return looks_like_number(in->fields[0]) || looks_like_number(in->fields[1]);
}

edge_list edge_list_open(const char *path, const char *keywords) {
    edge_list list = {.in = fields_open(path), .columns = {0, 1}};
    field_reader *in = &list.in;
    header names = {{0}};
    size_t titles = 0;
    while (fields_next(in) && !is_one_of(in->fields[0], keywords) && titles <= MAX_TITLE_LINES) {
        if (looks_like_number(in->fields[0])) {
            choose_columns(&list, names);
            return list;
        }
        if (has_digit_field(in)) {
            program_note("%s:%zu: this line is taken as a title", in->lines.path, in->lines.number);
        }
        names = read_header(in);
        titles++;
    }
    if (titles > MAX_TITLE_LINES || (in->count == 0 && titles > 1)) {
        lines_fail(&in->lines,
                   "no line up to here is an edge: ids must be whole numbers, not names");
    }
    return list;
}

size_t edge_list_take(edge_list *list, uint64_t ids[2]) {
    field_reader *in = &list->in;
    for (size_t end = 0; end < 2; end++) {
        ids[end] = fields_number(in, list->columns[end], end ? "the second id" : "the first id");
    }
    if (in->count != list->width) {
        lines_fail(&in->lines, "this line has %zu fields, and the first edge has %zu", in->count,
                   list->width);
    }
    size_t line = in->lines.number;
    fields_next(in);
    return line;
}
