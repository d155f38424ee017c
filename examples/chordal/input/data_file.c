/* The file is read twice. The first time tells its size, its decimal mark, and whether the first
 * column has the rows' names. */
#include "chordal/input/data_file.h"

#include "common/numbers.h"
#include "common/program.h"
#include "common/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MISSING "NA|N/A|#N/A|NaN|null|none|.|-|?"
#define SUMMARIES "total|totals|sum|mean|average"
#define ROW_HEADINGS "id|index|row|Unnamed: 0"

typedef struct {
    line_reader lines;
    table_reader table;
    size_t top_line; /* the header's, or else the first observation's */
    bool has_header;
    char **headings; /* by column; it may be empty for the rows' names */
    size_t columns;
    size_t rows;
    decimal_marks marks;

    /* Of the first column. */
    size_t words;     /* the cells that are text */
    json_t *distinct; /* its cells, as keys */
    double last_value;
    bool counts_up;
    bool has_row_names;
} data_reader;

static bool is_missing(const char *cell) {
    return !*cell || is_one_of(cell, MISSING);
}

static bool is_word(const char *cell) {
    return !is_missing(cell) && !is_number(cell);
}

/* ---- The first reading. */

/* As pandas does, or as years or doses do after the heading of the rows' names. */
static bool numbers_the_columns(const table_reader *table) {
    bool has_corner = is_word(table->fields[0]);
    for (size_t index = 1 + has_corner; index < table->used; index++) {
        double before = strtod(table->fields[index - 1], NULL);
        double value = strtod(table->fields[index], NULL);
        if (value <= before || value != floor(value) || (!has_corner && value != before + 1)) {
            return false;
        }
    }
    return table->used > 2;
}

/* A header has a word after its first cell, or an empty corner. Any other answer is a guess. */
static bool is_header(const table_reader *table) {
    for (size_t index = 0; index < table->used; index++) {
        if (index == 0 ? !*table->fields[0] : is_word(table->fields[index])) {
            return true;
        }
    }
    bool is_one = numbers_the_columns(table);
    program_note("%s:%zu: %s", table->lines->path, table->lines->number,
                 is_one ? "these numbers are taken as the header"
                        : "there is no header, so the columns are called V1, V2 and so on");
    return is_one;
}

/* A title fills one cell, or is shorter than a header that lacks its corner. */
static void find_header(data_reader *in) {
    table_reader *table = &in->table;
    bool has_row = table_next(table);
    while (has_row && (table->used == 1 || table->count + 1 < table->width)) {
        has_row = table_next(table);
    }
    if (!has_row) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it has no table of two columns or more, parted by commas, "
                     "semicolons or tabs",
                     in->lines.path);
    }
    in->columns = table->used;
    if (in->columns > MAX_VARIABLES + 1) {
        lines_fail(&in->lines, "%zu columns are more than the limit of %d", in->columns,
                   MAX_VARIABLES);
    }
    in->top_line = in->lines.number;
    in->has_header = is_header(table);
    in->headings = program_allocate(in->columns + 1, sizeof(char *));
    for (size_t column = 0; column < in->columns; column++) {
        char number[32];
        snprintf(number, sizeof number, "V%zu", column + 1);
        in->headings[column] = program_copy_text(in->has_header ? table->fields[column] : number);
    }
}

/* R leaves out the heading of the rows' names, which are text or numbers from 1. */
static void allow_for_corner(data_reader *in) {
    const char *first = in->table.fields[0];
    if (in->rows == 0 && in->has_header && *in->headings[0] && in->table.used == in->columns + 1 &&
        (is_word(first) || strcmp(first, "1") == 0)) {
        memmove(in->headings + 1, in->headings, in->columns++ * sizeof(char *));
        in->headings[0] = program_copy_text("");
    }
}

static bool is_summary(const table_reader *table) {
    return is_one_of(table->fields[0], SUMMARIES);
}

static void survey_row(data_reader *in) {
    const table_reader *table = &in->table;
    const char *first = table->fields[0];
    allow_for_corner(in);
    if (table->used > in->columns) {
        lines_fail(&in->lines, "this row has %zu cells, and the table has %zu columns by line %zu",
                   table->used, in->columns, in->top_line);
    }
    if (is_summary(table)) {
        program_note("%s:%zu: the row '%s' is left out", in->lines.path, in->lines.number, first);
        return;
    }
    double value = strtod(first, NULL);
    in->counts_up &= is_number(first) && (in->rows == 0 || value == in->last_value + 1);
    in->last_value = value;
    in->words += is_word(first);
    if (is_word(first)) {
        json_object_set_new_nocheck(in->distinct, first, json_null());
    }
    for (size_t column = 0; column < table->used; column++) {
        number_observe(&in->marks, table->fields[column]);
    }
    in->rows++;
}

/* Text that repeats is a category, and no name. */
static void decide_on_row_names(data_reader *in) {
    const char *heading = in->headings[0];
    bool is_text = 2 * in->words > in->rows && json_object_size(in->distinct) == in->words;
    in->has_row_names = !*heading || is_text || is_one_of(heading, ROW_HEADINGS);
    if (!in->has_row_names && in->counts_up && in->rows > 4) {
        program_note("%s: the column '%.200s' counts up, so it is taken as the rows' names",
                     in->lines.path, heading);
        in->has_row_names = true;
    }
}

static void survey(data_reader *in) {
    in->table = table_open(&in->lines);
    lines_look_ahead(&in->lines);
    find_header(in);
    in->distinct = json_object();
    in->counts_up = true;
    if (!in->has_header) {
        survey_row(in);
    }
    while (table_next(&in->table)) {
        survey_row(in);
    }
    decide_on_row_names(in);
    json_decref(in->distinct);
    lines_rewind(&in->lines);
}

/* ---- The second. */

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
    for (size_t row = 0; table_next(&in->table);) {
        if (in->lines.number < in->top_line + in->has_header || is_summary(&in->table)) {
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

observations read_observations(const char *path) {
    data_reader in = {.lines = lines_open(path, 1 << 30)};
    survey(&in);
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
    for (size_t variable = 0; variable < data->variables; variable++) {
        free(data->names[variable]);
    }
    free(data->names);
    free(data->values);
}
