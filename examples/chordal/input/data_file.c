/* A table of observations. */
#include "chordal/input/layout.h"
#include "common/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SUMMARIES "total|totals|grand total|subtotal|sum|mean|average|median"
#define LATER_SUMMARIES "sd|std|stdev|std dev|min|max|count" /* alone, these may be names */

/* Drops the last rows if they sum up the others. */
static void drop_summaries(sheet *in) {
    size_t end = in->first;
    while (end < in->rows.count && !is_one_of(in->rows.items[end].cells[0], SUMMARIES)) {
        end++;
    }
    for (const table_row *row = in->rows.items + end; row < in->rows.items + in->rows.count;
         row++) {
        if (!is_one_of(row->cells[0], SUMMARIES "|" LATER_SUMMARIES)) {
            refuse_at(line_of(in->file, row->line),
                      "this row follows a summary; keep only the observations");
        }
        note_at(line_of(in->file, row->line), "the row '%s' is left out", row->cells[0]);
        free(row->cells);
    }
    in->rows.count = end;
}

/* Returns a flag for each column. Nothing is guessed of those that the user chooses or excludes. */
static bool *choose_variables(sheet *in) {
    bool *chosen = find_columns(in, in->given.columns);
    bool *excluded = find_columns(in, in->given.excluded);
    excluded[0] |= in->given.has_row_names == YES;
    for (size_t column = 0; column < in->width; column++) {
        chosen[column] =
            !excluded[column] && (in->given.columns ? chosen[column] : !is_index(in, column));
    }
    return chosen;
}

static void take_names(const sheet *in, const bool *is_variable, observations *data) {
    location at = line_of(in->file, in->header_line);
    json_t *seen = json_object();
    data->names = arena_allocate(&data->memory, in->width, sizeof(char *));
    for (size_t column = 0; column < in->width; column++) {
        char number[32];
        snprintf(number, sizeof number, "V%zu", column + 1);
        const char *name = in->header_line ? in->headings[column] : number;
        if (!is_variable[column]) {
            continue;
        }
        data->names[data->variables++] = arena_keep(&data->memory, program_copy_text(name));
        if (!*name) {
            refuse_at(at, "column %zu has no name; --exclude leaves it out", column + 1);
        }
        if (json_object_get(seen, name)) {
            refuse_at(at, "two columns are called '%.200s'", name);
        }
        if (json_object_set_new(seen, name, json_null()) != 0) {
            refuse_at(at, "the name of column %zu is not UTF-8 text", column + 1);
        }
    }
    json_decref(seen);
}

static decimal_marks find_marks(const sheet *in) {
    decimal_marks marks = {0};
    for (const table_row *row = in->rows.items + in->first; row < in->rows.items + in->rows.count;
         row++) {
        for (size_t column = 0; column < row->used; column++) {
            number_observe(&marks, row->cells[column]);
        }
    }
    return marks;
}

/* Returns NAN if the cell is missing, and its row may be dropped. */
static double read_cell(const sheet *in, const char *cell, const char *name, decimal_marks marks) {
    double value = NAN;
    const char *cause = number_parse(cell, marks, &value);
    if (cause && !is_missing(cell)) {
        refuse_at(in->table.lines->at,
                  "column '%.200s' has %s'%.40s', which %s; --exclude leaves a column out", name,
                  is_number(cell) ? "" : "the text ", cell, cause);
    }
    if (cause && !in->given.drops_incomplete) {
        refuse_at(in->table.lines->at,
                  "the cell of column '%.200s' is missing; fill it in, or give --drop-incomplete "
                  "or --exclude",
                  name);
    }
    return value;
}

/* A row that is dropped is overwritten by the next, and at the end the variables close up. */
static void read_values(sheet *in, const bool *is_variable, observations *data) {
    size_t rows = in->rows.count - in->first;
    decimal_marks marks = find_marks(in);
    program_need_memory((double)rows * data->variables * sizeof(double));
    data->values = arena_allocate(&data->memory, rows * data->variables, sizeof(double));
    for (table_row row; sheet_next(in, &row);) {
        check_width(in, &row);
        bool is_complete = true;
        for (size_t column = 0, variable = 0; column < in->width; column++) {
            if (is_variable[column]) {
                double value = read_cell(in, cell_at(&row, column), data->names[variable], marks);
                data->values[variable++ * rows + data->rows] = value;
                is_complete &= !isnan(value);
            }
        }
        data->rows += is_complete;
    }
    for (size_t variable = 1; variable < data->variables; variable++) {
        memmove(data->values + variable * data->rows, data->values + variable * rows,
                data->rows * sizeof(double));
    }
    if (data->rows < rows) {
        note_at(in->file, "%zu of its %zu rows are incomplete, and left out", rows - data->rows,
                rows);
    }
}

static void check_size(size_t rows, uint32_t variables, location file) {
    if (variables > MAX_VARIABLES) {
        refuse_at(file, "%u variables are more than the limit of %d", variables, MAX_VARIABLES);
    }
    if (rows < 2 || variables < 2) {
        refuse_at(file, "it needs at least 2 rows of 2 variables, and has %zu of %u", rows,
                  variables);
    }
}

/* Observations are never square and symmetric. Mirror cells may have been rounded differently. */
static void refuse_symmetry(const observations *data, location file) {
    size_t size = data->variables;
    bool is_symmetric = data->rows == size;
    for (size_t cell = 0; is_symmetric && cell < size * size; cell++) {
        double mirror = data->values[cell % size * size + cell / size];
        is_symmetric =
            fabs(data->values[cell] - mirror) <= 1e-6 * fabs(mirror) + 1e-15 * fabs(*data->values);
    }
    if (is_symmetric) {
        refuse_at(file, "it is symmetric, as a correlation matrix or a covariance matrix is; give "
                        "the observations, a row for each");
    }
}

static void check_spread(const observations *data, location file) {
    for (size_t variable = 0; variable < data->variables; variable++) {
        const double *values = data->values + variable * data->rows;
        size_t row = 1;
        while (row < data->rows && values[row] == values[0]) {
            row++;
        }
        if (row == data->rows) {
            refuse_at(file, "column '%.200s' is constant: it is %g in every row",
                      data->names[variable], values[0]);
        }
    }
}

observations read_observations(const char *path, table_layout given) {
    line_reader lines = lines_open(path, 1 << 30);
    refuse_other_formats(&lines);
    sheet in = sheet_open(&lines, given, true);
    if (in.width == 0) {
        refuse_at(lines.file, "it has no table of two columns or more, parted by commas, "
                              "semicolons, tabs or spaces");
    }
    drop_summaries(&in);
    bool *is_variable = choose_variables(&in);
    observations data = {0};
    take_names(&in, is_variable, &data);
    check_size(in.rows.count - in.first, data.variables, in.file);
    read_values(&in, is_variable, &data);
    check_size(data.rows, data.variables, in.file);
    refuse_symmetry(&data, in.file);
    check_spread(&data, in.file);
    sheet_close(&in);
    lines_close(&lines);
    return data;
}
