#include "chordal/input/edge_list.h"

#include "common/program.h"

#include <string.h>

enum {
    MAX_TITLE_LINES = 20,
    MAX_COLUMNS = 4 /* two ids, a weight and a time; more would be some other table */
};

/* What the last line above the edges was. */
typedef struct {
    size_t line;
    size_t width;
    size_t columns[2]; /* those whose headings name the ends, counting from 1; or 0 */
    bool has_number;
} title;

static title read_title(const field_reader *in) {
    static const char *const headings[] = {"source|from|src", "target|to|dst"};
    title found = {in->lines.number, in->count, .has_number = looks_like_number(in->fields[1])};
    for (size_t index = 0; index < in->count && index < MAX_FIELDS - 1; index++) {
        for (size_t end = 0; end < 2; end++) {
            if (is_one_of(in->fields[index], headings[end])) {
                found.columns[end] = index + 1;
            }
        }
    }
    return found;
}

static bool is_header(title above) {
    return above.columns[0] && above.columns[1] && above.width <= MAX_FIELDS;
}

/* pandas and R number the rows in a column that has no heading. */
static void choose_columns(edge_list *list, title above) {
    const field_reader *in = &list->in;
    list->width = in->count;
    if (is_header(above)) {
        size_t shift = in->count == above.width + 1 && is_one_of(in->fields[0], "0|1");
        if (in->count > above.width + shift) {
            lines_fail(&in->lines, "this line has %zu fields, and the header has %zu", in->count,
                       above.width);
        }
        list->columns[0] = above.columns[0] - 1 + shift;
        list->columns[1] = above.columns[1] - 1 + shift;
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

static void check_title(const field_reader *in, title above) {
    if (above.has_number && above.width <= in->count + 1 && above.line + 1 == in->lines.number) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: this may be a title, or an edge whose first id is no whole number; "
                     "put # before a title",
                     in->lines.path, above.line);
    }
}

edge_list edge_list_open(const char *path, const char *keywords) {
    edge_list list = {.in = fields_open(path), .columns = {0, 1}};
    field_reader *in = &list.in;
    title above = {0};
    size_t titles = 0;
    while (fields_next(in) && titles <= MAX_TITLE_LINES) {
        if (looks_like_number(in->fields[0]) || (is_header(above) && in->count == above.width)) {
            check_title(in, above);
            choose_columns(&list, above);
            return list;
        }
        if (is_one_of(in->fields[0], keywords)) {
            return list;
        }
        above = read_title(in);
        titles++;
    }
    if (titles > 1) {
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
