#include "chordal/input/edge_list.h"

#include "common/program.h"

#include <string.h>

enum {
    MAX_TITLE_LINES = 20,
    MAX_COLUMNS = 4 /* two ids, a weight and a time; more would be some other table */
};

/* A line above the edges. */
typedef struct {
    size_t line;
    size_t width;
    size_t marks;
    size_t columns[2]; /* those whose headings name the ends, counting from 1; or 0 */
    bool has_number;
} title;

/* "Source ID" and "from_node" count too. */
static bool starts_with_one_of(const char *heading, const char *choices) {
    char word[8];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(heading, " _."), heading);
    return is_one_of(word, choices);
}

static title read_title(const field_reader *in) {
    static const char *const headings[] = {"source|from|src", "target|to|dst"};
    title found = {in->lines.number, in->count, in->marks,
                   .has_number = looks_like_number(in->fields[1])};
    for (size_t index = 0; index < in->count && index < MAX_FIELDS - 1; index++) {
        for (size_t end = 0; end < 2; end++) {
            if (!found.columns[end] && starts_with_one_of(in->fields[index], headings[end])) {
                found.columns[end] = index + 1;
            }
        }
    }
    return found;
}

static bool names_the_ends(title above) {
    return above.columns[0] && above.columns[1];
}

/* Both lines are cut by commas, semicolons or tabs. */
static bool form_a_table(title above, const field_reader *in) {
    return above.marks > 0 && in->marks >= above.marks;
}

static void take_columns(edge_list *list, size_t one, size_t other) {
    list->columns[0] = one;
    list->columns[1] = other;
}

static void note_columns(const edge_list *list) {
    program_note("%s: of its %zu columns, %zu and %zu are taken as the ids", list->in.lines.path,
                 list->width, list->columns[0] + 1, list->columns[1] + 1);
}

/* R numbers the rows in quotes, and gives that column no heading. */
static bool is_from_r(const field_reader *in) {
    return *in->lines.text == '"' && strcmp(in->fields[0], "1") == 0;
}

/* The rows' numbers may have an empty heading. The header is the current line. */
static void choose_cells(edge_list *list) {
    field_reader *in = &list->in;
    title header = read_title(in);
    size_t first =
        !*in->fields[0] || (is_one_of(in->fields[0], "id|edge id|index") && in->count > 2);
    fields_next(in);
    size_t shift = in->count == header.width + 1 && !first && is_from_r(in);
    list->width = header.width + shift;
    if (names_the_ends(header)) {
        take_columns(list, header.columns[0] - 1 + shift, header.columns[1] - 1 + shift);
    } else {
        take_columns(list, first + shift, first + shift + 1);
    }
    if (shift || (!names_the_ends(header) && header.width > first + 2)) {
        note_columns(list);
    }
}

/* Words between spaces are a header only if there is one for each column, or each but R's. */
static void choose_fields(edge_list *list, title above) {
    const field_reader *in = &list->in;
    list->width = in->count;
    size_t shift = in->count == above.width + 1 && is_from_r(in);
    if (names_the_ends(above) && above.columns[1] == above.columns[0] + 1 &&
        in->count == above.width + shift) {
        take_columns(list, above.columns[0] - 1 + shift, above.columns[0] + shift);
    } else if (in->count > MAX_COLUMNS) {
        lines_fail(&in->lines,
                   "this is no edge: it has %zu fields. Give two ids on each line, and "
                   "not a matrix or lists of neighbours",
                   in->count);
    } else if (in->count > 2) {
        note_columns(list);
    }
}

static void start_list(edge_list *list, title above) {
    field_reader *in = &list->in;
    if (above.has_number && above.width <= in->count + 1 && above.line + 1 == in->lines.number) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: this may be a title, or an edge whose first id is no whole number; "
                     "put # before a title",
                     in->lines.path, above.line);
    }
    bool is_table = form_a_table(above, in);
    fields_settle(in, is_table ? above.line : in->lines.number, is_table);
    if (is_table) {
        choose_cells(list);
    } else {
        choose_fields(list, above);
    }
}

static bool has_keyword(const field_reader *in, const char *keywords) {
    return is_one_of(in->fields[0], keywords) &&
           (looks_like_number(in->fields[1]) || looks_like_number(in->fields[2]) ||
            is_one_of(in->fields[1], "matrix"));
}

void edge_list_open(edge_list *list, const char *path, const char *keywords) {
    *list = (edge_list){.columns = {0, 1}};
    field_reader *in = &list->in;
    fields_open(in, path);
    title above = {0};
    size_t titles = 0;
    while (fields_next(in) && titles <= MAX_TITLE_LINES) {
        bool is_under_header = names_the_ends(above) && form_a_table(above, in);
        if (!is_under_header && has_keyword(in, keywords)) {
            fields_settle(in, in->lines.number, false);
            return;
        }
        if (is_under_header || looks_like_number(in->fields[0])) {
            if (titles > 1) {
                program_note("%s: the lines up to %zu are taken as titles or a header",
                             in->lines.path, above.line);
            }
            start_list(list, above);
            return;
        }
        above = read_title(in);
        titles++;
    }
    if (titles > 0) {
        lines_fail(&in->lines,
                   "no line up to here is an edge: ids must be whole numbers, not names");
    }
}

size_t edge_list_take(edge_list *list, uint64_t ids[2]) {
    field_reader *in = &list->in;
    for (size_t end = 0; end < 2; end++) {
        ids[end] = fields_number(in, list->columns[end], end ? "the second id" : "the first id");
    }
    if (in->is_table ? in->count > list->width : in->count != list->width) {
        lines_fail(&in->lines, "this line has %zu fields, and the %s has %zu", in->count,
                   in->is_table ? "header" : "first edge", list->width);
    }
    size_t line = in->lines.number;
    fields_next(in);
    return line;
}
