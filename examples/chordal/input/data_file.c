#include "chordal/input/data_file.h"

#include "chordal/input/data_layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void take_names(data_reader *in, observations *data) {
    line_reader at = {.path = in->lines.path, .number = in->top_line};
    json_t *seen = json_object();
    data->names = program_allocate(in->columns, sizeof(char *));
    for (size_t column = 0; column < in->columns; column++) {
        const char *name = in->headings[column];
        if (!in->is_variable[column]) {
            continue;
        }
        data->names[data->variables++] = program_copy_text(name);
        if (!*name) {
            lines_fail(&at, "column %zu has no name", column + 1);
        }
        if (json_object_get(seen, name)) {
            lines_fail(&at, "two columns are called '%.200s'", name);
        }
        if (json_object_set_new(seen, name, json_null()) != 0) {
            lines_fail(&at, "the name of column %zu is not UTF-8 text", column + 1);
        }
    }
    json_decref(seen);
}

/* Returns false if the cell is missing, and its row may be dropped. */
static bool read_cell(const data_reader *in, size_t column, double *value) {
    const char *cell = column < in->table.count ? in->table.fields[column] : "";
    const char *cause = number_parse(cell, in->marks, value);
    if (cause && !is_missing(cell)) {
        lines_fail(&in->lines,
                   "column '%.200s' has %s'%.40s', which %s; --exclude leaves a column out",
                   in->headings[column], is_number(cell) ? "" : "the text ", cell, cause);
    }
    if (cause && !in->given.drops_incomplete) {
        lines_fail(&in->lines,
                   "the cell of column '%.200s' is missing; fill it in, or give --drop-incomplete "
                   "or --exclude",
                   in->headings[column]);
    }
    return !cause;
}

/* A row that is dropped is overwritten by the next, and at the end the variables close up. */
static void read_values(data_reader *in, observations *data) {
    program_need_memory((double)in->rows * data->variables * sizeof(double));
    data->values = program_allocate(in->rows * data->variables, sizeof(double));
    for (size_t row = 0; row < in->rows && next_row(in);) {
        if (in->lines.number < in->first_line) {
            continue;
        }
        bool is_complete = true;
        for (size_t column = 0, variable = 0; column < in->columns; column++) {
            if (in->is_variable[column]) {
                is_complete &=
                    read_cell(in, column, &data->values[variable++ * in->rows + data->rows]);
            }
        }
        data->rows += is_complete;
        row++;
    }
    for (size_t variable = 1; variable < data->variables; variable++) {
        memmove(data->values + variable * data->rows, data->values + variable * in->rows,
                data->rows * sizeof(double));
    }
    if (data->rows < in->rows) {
        program_note("%s: %zu of its %zu rows are incomplete, and left out", in->lines.path,
                     in->rows - data->rows, in->rows);
    }
}

static void check_size(size_t rows, uint32_t variables, const char *path) {
    if (variables > MAX_VARIABLES) {
        program_fail(EXIT_BAD_INPUT, "%s: %u variables are more than the limit of %d", path,
                     variables, MAX_VARIABLES);
    }
    if (rows < 2 || variables < 2) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it needs at least 2 rows of 2 variables, and has %zu of %u", path, rows,
                     variables);
    }
}

/* Observations are never square and symmetric. Mirror cells may have been rounded differently. */
static void refuse_symmetry(const observations *data, const char *path) {
    size_t size = data->variables;
    bool is_symmetric = data->rows == size;
    for (size_t cell = 0; is_symmetric && cell < size * size; cell++) {
        double mirror = data->values[cell % size * size + cell / size];
        is_symmetric =
            fabs(data->values[cell] - mirror) <= 1e-6 * fabs(mirror) + 1e-15 * fabs(*data->values);
    }
    if (is_symmetric) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it is symmetric, as a correlation matrix or a covariance matrix is; give "
                     "the observations, a row for each",
                     path);
    }
}

static void check_spread(const observations *data, const char *path) {
    for (size_t variable = 0; variable < data->variables; variable++) {
        const double *values = data->values + variable * data->rows;
        size_t row = 1;
        while (row < data->rows && values[row] == values[0]) {
            row++;
        }
        if (row == data->rows) {
            program_fail(EXIT_BAD_INPUT, "%s: column '%.200s' is constant: it is %g in every row",
                         path, data->names[variable], values[0]);
        }
    }
}

observations read_observations(const char *path, table_layout given) {
    data_reader in = {given, .lines = lines_open(path, 1 << 30)};
    survey_table(&in);
    observations data = {0};
    take_names(&in, &data);
    check_size(in.rows, data.variables, in.lines.path);
    read_values(&in, &data);
    check_size(data.rows, data.variables, in.lines.path);
    refuse_symmetry(&data, in.lines.path);
    check_spread(&data, in.lines.path);
    free_texts(in.headings, in.columns);
    free(in.is_variable);
    table_close(&in.table);
    lines_close(&in.lines);
    return data;
}

void observations_free(observations *data) {
    free_texts(data->names, data->variables);
    free(data->values);
}
