/* The columns of a sheet: those that are an index, those that the user names, and an edge's. */
#include "chordal/input/layout.h"

#include "common/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What pandas and R call an index that they have read back, and what people call one. In a list of
 * edges, a heading such as user_id is rather a vertex. */
#define INDEX_HEADINGS "^(unnamed:.*|level_0|\\.\\.\\.[12]|index|row|id|edge id)$"
#define ID_HEADINGS "^(id[ _.].*|.*[ _.]id|(patient|subject|sample|user)id)$"

#define MAX_EDGE_COLUMNS 4 /* with no header: two ends, a weight and a time */

typedef struct {
    bool is_whole; /* none of its numbers has a fraction */
    bool rises;
    bool counts_up;
} column_survey;

static column_survey survey_column(const sheet *in, size_t column) {
    column_survey found = {true, true, true};
    double last = 0;
    for (size_t row = in->first; row < in->rows.count; row++) {
        double value = NAN;
        number_parse(cell_at(&in->rows.items[row], column), (decimal_marks){0}, &value);
        found.is_whole &= isnan(value) || value == floor(value);
        found.rises &= row == in->first || value > last;
        found.counts_up &= row == in->first || value == last + 1;
        last = value;
    }
    return found;
}

/* R calls an index X when it reads it back, and quotes one that it writes with no header. In data,
 * text that repeats is a category. */
static bool looks_like_index(const sheet *in, size_t column) {
    const char *heading = in->headings[column];
    if (matches(heading, in->is_data ? INDEX_HEADINGS "|" ID_HEADINGS : INDEX_HEADINGS)) {
        return survey_column(in, column).is_whole;
    }
    if (column == 1 && !*in->headings[0] && in->width > 2 && strcmp(heading, "X") == 0 &&
        strcmp(in->headings[2], "Y") != 0) {
        column_survey holds = survey_column(in, column);
        return holds.is_whole && (holds.rises || holds_text(in, column));
    }
    if (column == 0 && in->first < in->rows.count && in->rows.items[in->first].is_quoted &&
        in->table.separator == ' ' && !in->header_line && survey_column(in, 0).counts_up) {
        return true;
    }
    return in->is_data && column == 0 &&
           (holds_text(in, 0) ? never_repeats(in)
                              : in->rows.count > in->first + 4 && survey_column(in, 0).counts_up);
}

/* No guess takes the last two columns of a list. */
bool is_index(const sheet *in, size_t column) {
    program_answer given = in->given.has_row_names;
    if (column == 0 && given != NO && (given == YES || (in->header_line && !*in->headings[0]))) {
        return true;
    }
    if (given == NO || (!in->is_data && column + 2 >= in->width) || !looks_like_index(in, column)) {
        return false;
    }
    note_at(in->file,
            "column %zu, '%.200s', is taken as the rows' names, and left out; if it is "
            "not, give --row-names no or --columns",
            column + 1, in->headings[column]);
    return true;
}

/* A heading goes before a number. */
static void find_item(const sheet *in, const char *item, bool *flags) {
    for (size_t column = 0; column < in->width; column++) {
        if (strcmp(item, in->headings[column]) == 0) {
            flags[column] = true;
            return;
        }
    }
    char *end = NULL;
    size_t first = strtoul(item, &end, 10);
    size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
    if (*end || first < 1 || last < first || last > in->width) {
        refuse_at(in->file, "it has no column '%.200s'; give a heading, or 1 to %zu", item,
                  in->width);
    }
    memset(flags + first - 1, true, last - first + 1);
}

bool *find_columns(sheet *in, const char *list) {
    bool *flags = arena_allocate(&in->memory, in->width, sizeof *flags);
    char *copy = program_copy_text(list ? list : "");
    char *rest = NULL;
    for (char *item = strtok_r(copy, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        find_item(in, trim(item), flags);
    }
    free(copy);
    return flags;
}

/* An adjacency matrix has zeros on its diagonal. A row above that may be pandas' header. */
static void refuse_matrix(const sheet *in, size_t indices) {
    size_t size = in->width - indices;
    size_t first = in->first + (in->rows.count - in->first == size + 1);
    bool is_matrix = in->rows.count > first + 2 && in->rows.count <= first + size;
    for (size_t row = first; is_matrix && row < in->rows.count; row++) {
        const char *cell = cell_at(&in->rows.items[row], indices + row - first);
        is_matrix = *cell == '0' && strtod(cell, NULL) == 0;
    }
    if (is_matrix || (!in->header_line && size > MAX_EDGE_COLUMNS)) {
        refuse_at(in->file,
                  "it looks like a matrix, or lists of neighbours. Give two vertices on "
                  "each line, and not a matrix such as an adjacency matrix; or give --columns");
    }
}

static void take_given_columns(sheet *in, size_t columns[2]) {
    bool *chosen = find_columns(in, in->given.columns);
    size_t found = 0;
    for (size_t column = 0; column < in->width; column++) {
        if (chosen[column]) {
            columns[found++ % 2] = column;
        }
    }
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
        note_at(in->file,
                "of its %zu columns, %zu and %zu are taken as the vertices; if they are "
                "not, %s",
                in->width, columns[0] + 1, columns[1] + 1,
                in->given.remedy ? in->given.remedy : "give --columns or --row-names");
    }
}

void find_edge_columns(sheet *in, size_t columns[2]) {
    if (in->given.columns) {
        take_given_columns(in, columns);
    } else if (!find_ends(in->headings, in->width, columns)) {
        take_first_columns(in, columns);
    }
}
