#include "chordal/input/edge_list.h"

#include "common/fields.h"
#include "common/numbers.h"
#include "common/program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_COLUMNS = 4 /* with no header: two ends, a weight and a time; more is some other table */
};

/* An adjacency matrix has zeros on its diagonal. A row above that may be pandas' header. */
static void refuse_matrix(const sheet *in, size_t indices) {
    size_t size = in->width - indices;
    size_t first = in->first + (in->count - in->first == size + 1);
    bool is_matrix = in->count > first + 2 && in->count <= first + size;
    for (size_t row = first; is_matrix && row < in->count; row++) {
        const char *cell = cell_at(&in->rows[row], indices + row - first);
        is_matrix = *cell == '0' && strtod(cell, NULL) == 0;
    }
    if (is_matrix || (!in->header_line && size > MAX_COLUMNS)) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it looks like a matrix, or lists of neighbours. Give two vertices on "
                     "each line, and not a matrix such as an adjacency matrix; or give --columns",
                     in->table.lines->path);
    }
}

static void take_given_columns(const sheet *in, size_t columns[2]) {
    bool *chosen = find_columns(in, in->given.columns);
    size_t found = 0;
    for (size_t column = 0; column < in->width; column++) {
        if (chosen[column]) {
            columns[found++ % 2] = column;
        }
    }
    free(chosen);
    if (found != 2) {
        program_fail(EXIT_BAD_INPUT, "--columns: an edge has 2 columns, and not %zu", found);
    }
}

static void take_first_columns(const sheet *in, size_t columns[2]) {
    columns[0] = 0;
    while (is_index(in, columns[0])) {
        columns[0]++;
    }
    columns[1] = columns[0] + 1;
    refuse_matrix(in, columns[0]);
    if (in->width > columns[1] + 1) {
        program_note("%s: of its %zu columns, %zu and %zu are taken as the vertices; if they are "
                     "not, %s",
                     in->table.lines->path, in->width, columns[0] + 1, columns[1] + 1,
                     in->given.remedy ? in->given.remedy : "give --columns or --row-names");
    }
}

/* A few names among ids are faults, such as NA. Names that start with a digit may be faults too. */
static bool looks_like_names(const sheet *in, const size_t columns[2]) {
    bool has_names = holds_text(in, columns[0]) || holds_text(in, columns[1]);
    if (has_names && looks_like_number(cell_at(&in->rows[in->first], columns[0]))) {
        program_note("%s: the vertices are taken as names; if they are ids, give --names no",
                     in->table.lines->path);
    }
    return has_names;
}

edge_list edge_list_open(line_reader *lines, table_layout given) {
    edge_list list = {.in = sheet_open(lines, given, false)};
    const sheet *in = &list.in;
    if (in->width == 0) {
        return list;
    }
    if (given.columns) {
        take_given_columns(in, list.columns);
    } else if (!find_ends(in->headings, in->width, list.columns)) {
        take_first_columns(in, list.columns);
    }
    list.has_names = given.has_names ? given.has_names == YES : looks_like_names(in, list.columns);
    return list;
}

/* The rows of `moves` differ in length, so they have no layout. */
edge_list pair_list_open(line_reader *lines, bool has_names) {
    if (!matches(lines_peek(lines), "^(\\s*[#%][^\n]*\n)*\\s*(not\\s+)?[-+]\\s+\\S+[ \t]+\\S")) {
        return edge_list_open(lines,
                              (table_layout){.has_names = has_names ? YES : NO,
                                             .remedy = "head the pairs' columns 'from' and 'to'"});
    }
    edge_list list = {.in.table = table_open_loose(lines, clean_edge_line),
                      .has_names = has_names,
                      .has_signs = true};
    list.in.table.separator = ' ';
    return list;
}

/* An answer may have "not" before its sign, and "in clique ..." after its vertices. */
static void look_past_sign(edge_list *list, const table_row *row) {
    size_t sign = is_one_of(row->cells[0], "not");
    if (!is_one_of(cell_at(row, sign), "+|-")) {
        lines_fail(list->in.table.lines, "this line has no + or -, as the first pair has");
    }
    list->columns[0] = sign + 1;
    list->columns[1] = sign + 2;
    list->in.width = is_one_of(cell_at(row, sign + 3), "in") ? row->used : sign + 3;
}

static const char *read_end(edge_list *list, const char *cell, size_t end) {
    const line_reader *at = list->in.table.lines;
    const char *what = end ? "the second id" : "the first id";
    size_t digits = strspn(cell, "0123456789");
    if (*cell && (list->has_names || (!cell[digits] && digits < 19 && *cell != '0'))) {
        return cell; /* the fast path */
    }
    if (*cell && !is_number(cell)) {
        lines_fail(
            at, "%s, '%.40s', is not a whole number; if the vertices have names, give --names yes",
            what, cell);
    }
    snprintf(list->ids[end], sizeof list->ids[end], "%" PRIu64, whole_number(at, cell, what));
    return list->ids[end];
}

/* Among ids, a comment needs no space after its mark, and may be PACE's. */
static bool is_remark(const table_row *row) {
    const char *first = row->cells[0];
    return is_comment(first) || *first == '%' ||
           ((*first == 'c' || *first == 'C') && strchr(" ", first[1]) &&
            !is_number(cell_at(row, 1)));
}

bool edge_list_next(edge_list *list) {
    table_row row;
    do {
        if (!sheet_next(&list->in, &row)) {
            return false;
        }
    } while (!list->has_names && is_remark(&row));
    if (list->has_signs) {
        look_past_sign(list, &row);
    }
    for (size_t end = 0; end < 2; end++) {
        list->ends[end] = read_end(list, cell_at(&row, list->columns[end]), end);
    }
    check_width(&list->in, &row);
    return true;
}
