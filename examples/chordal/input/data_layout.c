#include "chordal/input/data_layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MISSING "NA|N/A|#N/A|NaN|<NA>|null|none|.|-|?"
#define SUMMARIES "total|totals|grand total|subtotal|sum|mean|average|median"
#define LATER_SUMMARIES "sd|std|stdev|std dev|min|max|count" /* alone, these may be names */
#define ID_HEADINGS "^(index|row|id[ _.].*|(.*[ _.])?id|(patient|subject|sample|user)id)$"

enum {
    MAX_COLUMNS = 100000 /* of which some may be left out */
};

bool is_missing(const char *cell) {
    return !*cell || is_one_of(cell, MISSING);
}

/* Money and percentages are values that cannot be read, and no names. */
static bool is_word(const char *cell) {
    return !is_missing(cell) && !is_number(cell) && !strpbrk(cell, "$%") &&
           !strstr(cell, "\u20AC") && !strstr(cell, "\u00A3");
}

/* pandas' columns, or years. */
static bool counts_along(const table_reader *table) {
    for (size_t index = 1; index < table->used; index++) {
        if (strtod(table->fields[index], NULL) != strtod(table->fields[index - 1], NULL) + 1) {
            return false;
        }
    }
    return table->used > 2;
}

static size_t count_numbers(const table_reader *table) {
    size_t count = 0;
    for (size_t index = 0; index < table->used; index++) {
        count += is_number(table->fields[index]);
    }
    return count;
}

/* An empty corner, or text after the first cell, leaves no doubt. */
static bool looks_like_header(const table_reader *table) {
    bool has_numbers = count_numbers(table) > 0;
    for (size_t index = 0; index < table->used; index++) {
        if (index == 0 ? !*table->fields[0] || !has_numbers : is_word(table->fields[index])) {
            return true;
        }
    }
    bool is_header = is_word(table->fields[0]) || counts_along(table);
    note_header(table->lines, is_header, "data, with columns V1, V2 and so on");
    return is_header;
}

static void take_top_row(data_reader *in) {
    const table_reader *table = &in->table;
    if (table->used > MAX_COLUMNS) {
        lines_fail(&in->lines, "%zu columns are more than the limit of %d", table->used,
                   MAX_COLUMNS);
    }
    free_texts(in->headings, in->columns);
    in->columns = table->used;
    in->top_line = in->lines.number;
    in->has_header = in->given.has_header ? in->given.has_header == YES
                                          : table->is_comment || looks_like_header(table);
    in->may_lack_corner = in->has_header && table->count == table->used && *table->fields[0];
    in->headings = program_allocate(in->columns + 1, sizeof(char *));
    for (size_t column = 0; column < in->columns; column++) {
        char number[32];
        snprintf(number, sizeof number, "V%zu", column + 1);
        in->headings[column] = program_copy_text(in->has_header ? table->fields[column] : number);
    }
}

/* A title fills one cell, or has another width than the table, or has a header below it. NumPy's
 * header is a comment. It ends at the first observation, and returns false if there is none. */
static bool find_header(data_reader *in) {
    table_reader *table = &in->table;
    bool is_loose = false; /* whether the header so far may be a title of the table's width */
    bool has_row = table_next(table);
    for (; has_row; has_row = table_next(table)) {
        bool is_title = table->used == 1 || table->count + 1 < table->width ||
                        (table->separator == ' ' && table->count > table->width &&
                         count_numbers(table) < table->used - 1);
        if ((!in->headings && is_title) || (table->is_comment && in->given.has_header == NO)) {
            continue;
        }
        bool is_better =
            table->used > in->columns || (is_loose && is_word(table->fields[table->used - 1]));
        if (in->headings && !table->is_comment && (!is_better || count_numbers(table) > 0)) {
            break;
        }
        if (!in->headings || is_loose || !table->is_comment) {
            take_top_row(in);
            is_loose = table->is_comment || table->separator == ' ';
        }
        if (!in->has_header) {
            break;
        }
    }
    if (!in->headings) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it has no table of two columns or more, parted by commas, "
                     "semicolons, tabs or spaces",
                     in->lines.path);
    }
    return has_row;
}

/* R leaves out the heading of the rows' names, and between spaces pandas' cannot be seen. */
static void allow_for_corner(data_reader *in) {
    if (in->may_lack_corner && in->table.used == in->columns + 1 && in->given.has_row_names != NO) {
        program_note(
            "%s:%zu: the header is one short, so the first column is taken as the rows' names",
            in->lines.path, in->top_line);
        memmove(in->headings + 1, in->headings, in->columns++ * sizeof(char *));
        in->headings[0] = program_copy_text("");
    }
}

/* A comment that has the table's width is a row only if it has its numbers too. */
bool next_row(data_reader *in) {
    bool has_row = table_next(&in->table);
    while (has_row && in->table.is_comment && count_numbers(&in->table) + 1 < in->table.used) {
        has_row = table_next(&in->table);
    }
    return has_row;
}

/* A column that has been seen to be no index costs nothing more. */
static void survey_cell(column_survey *column, const char *cell, size_t row) {
    if (!column->has_jump || !column->has_fraction) {
        char *end = NULL;
        double value = strtod(cell, &end);
        bool is_value = end > cell && (!*end || *end == ',') && isfinite(value);
        column->has_jump |= !is_value || (row > 0 && value != column->last_value + 1);
        column->has_fall |= is_value && row > 0 && value <= column->last_value;
        column->has_fraction |= is_value && (value != floor(value) || *end == ',');
        column->last_value = value;
    }
}

static void survey_row(data_reader *in) {
    const table_reader *table = &in->table;
    const char *first = table->fields[0];
    /* Between spaces an empty cell cannot be seen, and would shift those after it. */
    if (table->used > in->columns || (table->separator == ' ' && table->count < in->columns)) {
        lines_fail(&in->lines, "this row has %zu cells, and the table has %zu columns by line %zu",
                   table->used, in->columns, in->top_line);
    }
    if (is_one_of(first, SUMMARIES) || (in->summary_line && is_one_of(first, LATER_SUMMARIES))) {
        program_note("%s:%zu: the row '%s' is left out", in->lines.path, in->lines.number, first);
        in->summary_line = in->summary_line ? in->summary_line : in->lines.number;
        return;
    }
    if (in->summary_line) {
        lines_fail(&in->lines, "this row follows a summary at line %zu; keep only the observations",
                   in->summary_line);
    }
    if (is_word(first) || (!in->has_header && table->separator == ' ' && *in->lines.text == '"')) {
        in->words++;
        json_object_set_new_nocheck(in->distinct, first, json_null());
    }
    for (size_t column = 0; column < table->used; column++) {
        number_observe(&in->marks, table->fields[column]);
        survey_cell(&in->surveys[column], table->fields[column], in->rows);
    }
    in->rows++;
}

/* Text that repeats is a category, and no name. R calls a column X if it had no heading. */
static bool looks_like_row_names(const data_reader *in, size_t column) {
    const column_survey *survey = &in->surveys[column];
    const char *heading = in->headings[column];
    bool is_first = column == 0;
    bool is_text =
        is_first && 2 * in->words > in->rows && json_object_size(in->distinct) == in->words;
    bool is_id = !survey->has_fraction && matches(heading, ID_HEADINGS);
    if (is_first && is_index_heading(heading)) {
        return true;
    }
    bool is_count = is_first && !survey->has_jump && in->rows > 4;
    bool is_old_index = (*heading && is_index_heading(heading)) ||
                        (!is_first && !in->is_variable[column - 1] && !survey->has_fall &&
                         matches(heading, "^X(\\.[0-9])?$"));
    if (is_text || is_count || (!survey->has_fraction && is_old_index) || is_id) {
        program_note("%s: the column '%.200s' is taken as the rows' names, and left out; if it is "
                     "a variable, give --row-names no or --columns",
                     in->lines.path, heading);
        return true;
    }
    return false;
}

/* Nothing is guessed of columns that the user chooses or leaves out. */
static void choose_variables(data_reader *in) {
    const char *const *headings = (const char *const *)in->headings;
    table_layout given = in->given;
    bool *excluded = find_columns(given.excluded, headings, in->columns, in->lines.path);
    excluded[0] |= given.has_row_names == YES;
    in->is_variable = find_columns(given.columns, headings, in->columns, in->lines.path);
    for (size_t column = 0; column < in->columns; column++) {
        if (excluded[column] || given.columns) {
            in->is_variable[column] &= !excluded[column];
        } else {
            in->is_variable[column] =
                given.has_row_names == NO || !looks_like_row_names(in, column);
        }
    }
    free(excluded);
}

void survey_table(data_reader *in) {
    refuse_other_formats(&in->lines);
    in->table = table_open_loose(&in->lines);
    lines_look_ahead(&in->lines);
    in->distinct = json_object();
    bool has_row = find_header(in);
    in->first_line = in->lines.number;
    allow_for_corner(in);
    in->surveys = program_allocate(in->columns, sizeof *in->surveys);
    for (; has_row; has_row = next_row(in)) {
        survey_row(in);
    }
    choose_variables(in);
    json_decref(in->distinct);
    free(in->surveys);
    lines_rewind(&in->lines);
}
