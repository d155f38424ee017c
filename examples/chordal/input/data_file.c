#include "chordal/input/data_file.h"

#include "chordal/input/data_layout.h"

#include <stdlib.h>
#include <string.h>

static void check_names(const data_reader *in, const observations *data) {
    line_reader at = {.path = in->lines.path, .number = in->top_line};
    json_t *seen = json_object();
    for (size_t variable = 0; variable < data->variables; variable++) {
        const char *name = data->names[variable];
        size_t column = variable + in->has_row_names + 1;
        if (!*name) {
            lines_fail(&at, "column %zu has no name", column);
        }
        if (json_object_get(seen, name)) {
            lines_fail(&at, "two columns are called '%.200s'", name);
        }
        if (json_object_set_new(seen, name, json_null()) != 0) {
            lines_fail(&at, "the name of column %zu is not UTF-8 text", column);
        }
    }
    json_decref(seen);
}

static double read_cell(const data_reader *in, size_t column, const char *name) {
    const char *cell = column < in->table.count ? in->table.fields[column] : "";
    double value = 0;
    const char *cause = number_parse(cell, in->marks, &value);
    if (cause && is_missing(cell)) {
        lines_fail(&in->lines,
                   "the cell of column '%.200s' is missing; fill it in, or leave out "
                   "its row or its column",
                   name);
    }
    if (cause) {
        lines_fail(&in->lines, "column '%.200s' has %s'%.40s', which %s", name,
                   is_number(cell) ? "" : "the text ", cell, cause);
    }
    return value;
}

static void read_values(data_reader *in, const observations *data) {
    for (size_t row = 0; row < data->rows && table_next(&in->table);) {
        if (in->lines.number < in->top_line + in->has_header) {
            continue;
        }
        for (size_t variable = 0; variable < data->variables; variable++) {
            data->values[variable * data->rows + row] =
                read_cell(in, variable + in->has_row_names, data->names[variable]);
        }
        row++;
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
    observations data = {(uint32_t)(in.columns - in.has_row_names), in.rows, .names = in.headings};
    if (in.has_row_names) {
        free(data.names[0]);
        memmove(data.names, data.names + 1, data.variables * sizeof(char *));
    }
    if (data.rows < 2 || data.variables < 2 || data.variables > MAX_VARIABLES) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it needs at least 2 rows of 2 to %d variables, and has %zu "
                     "of %u",
                     in.lines.path, MAX_VARIABLES, data.rows, data.variables);
    }
    check_names(&in, &data);
    program_need_memory((double)data.rows * data.variables * sizeof(double));
    data.values = program_allocate(data.rows * data.variables, sizeof(double));
    read_values(&in, &data);
    check_spread(&data, in.lines.path);
    table_close(&in.table);
    lines_close(&in.lines);
    return data;
}

void observations_free(observations *data) {
    free_headings(data->names, data->variables);
    free(data->values);
}
