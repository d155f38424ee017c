#include "chordal/input/data_layout.h"

#include <stdlib.h>
#include <string.h>

#define MISSING "NA|N/A|#N/A|NaN|null|none|.|-|?"
#define SUMMARIES "total|totals|grand total|subtotal|sum|mean|average|median"
#define LATER_SUMMARIES "sd|std|stdev|std dev|min|max|count" /* alone, these may be names */
#define NUMBER_HEADINGS "id|index|row|Unnamed: 0"
#define NAME_HEADINGS NUMBER_HEADINGS "|name|names|sample|subject"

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
    program_note("%s:%zu: this is taken as %s; if it is not, give --header %s", table->lines->path,
                 table->lines->number,
                 is_header ? "the header" : "data, with columns V1, V2 and so on",
                 is_header ? "no" : "yes");
    return is_header;
}

void free_headings(char **headings, size_t count) {
    for (size_t column = 0; headings && column < count; column++) {
        free(headings[column]);
    }
    free(headings);
}

/* NumPy writes "# " before a header. */
static void take_top_row(data_reader *in) {
    const table_reader *table = &in->table;
    if (table->used > MAX_VARIABLES + 1) {
        lines_fail(&in->lines, "%zu columns are more than the limit of %d", table->used,
                   MAX_VARIABLES);
    }
    free_headings(in->headings, in->columns);
    in->columns = table->used;
    in->top_line = in->lines.number;
    in->has_header = in->given.has_header ? in->given.has_header == YES : looks_like_header(table);
    in->may_lack_corner = in->has_header && table->count == table->used && *table->fields[0];
    in->headings = program_allocate(in->columns + 1, sizeof(char *));
    for (size_t column = 0; column < in->columns; column++) {
        char number[32];
        snprintf(number, sizeof number, "V%zu", column + 1);
        const char *heading = table->fields[column];
        heading += column == 0 && strncmp(heading, "# ", 2) == 0 ? 2 : 0;
        in->headings[column] = program_copy_text(in->has_header ? heading : number);
    }
}

/* A title fills one cell, or fewer than the header below it. It ends at the first observation, and
 * returns false if there is none. */
static bool find_header(data_reader *in) {
    table_reader *table = &in->table;
    bool has_row = table_next(table);
    for (; has_row; has_row = table_next(table)) {
        if (!in->headings && (table->used == 1 || table->count + 1 < table->width)) {
            continue;
        }
        if (in->headings && (table->used <= in->columns || count_numbers(table) > 0)) {
            break;
        }
        take_top_row(in);
        if (!in->has_header) {
            break;
        }
    }
    if (!in->headings) {
        program_fail(EXIT_BAD_INPUT,
                     "%s: it has no table of two columns or more, parted by commas, "
                     "semicolons or tabs",
                     in->lines.path);
    }
    return has_row;
}

/* R leaves out the heading of the rows' names, which are text or numbers from 1. */
static void allow_for_corner(data_reader *in) {
    const char *first = in->table.fields[0];
    if (in->may_lack_corner && in->table.used == in->columns + 1 && in->given.has_row_names != NO &&
        (is_word(first) || strcmp(first, "1") == 0 || in->given.has_row_names == YES)) {
        program_note(
            "%s:%zu: the header is one short, so the first column is taken as the rows' names",
            in->lines.path, in->top_line);
        memmove(in->headings + 1, in->headings, in->columns++ * sizeof(char *));
        in->headings[0] = program_copy_text("");
    }
}

static void survey_first_cell(first_column *column, const char *cell, size_t row) {
    double value = strtod(cell, NULL);
    column->counts_up &= is_number(cell) && (row == 0 || value == column->last_value + 1);
    column->has_fraction |= is_number(cell) && strpbrk(cell, ".,");
    column->last_value = value;
    if (is_word(cell)) {
        column->words++;
        json_object_set_new_nocheck(column->distinct, cell, json_null());
    }
}

static void survey_row(data_reader *in) {
    const table_reader *table = &in->table;
    const char *first = table->fields[0];
    if (table->used > in->columns) {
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
    survey_first_cell(&in->first, first, in->rows++);
    for (size_t column = 0; column < table->used; column++) {
        number_observe(&in->marks, table->fields[column]);
    }
}

/* Text that repeats is a category, and no name. */
static bool looks_like_row_names(const data_reader *in) {
    const first_column *column = &in->first;
    const char *heading = in->headings[0];
    bool is_text =
        2 * column->words > in->rows && json_object_size(column->distinct) == column->words;
    if (!*heading || (is_one_of(heading, NUMBER_HEADINGS) && !column->has_fraction) ||
        (is_one_of(heading, NAME_HEADINGS) && is_text)) {
        return true;
    }
    if (is_text || (column->counts_up && in->rows > 4)) {
        program_note("%s: the column '%.200s' is taken as the rows' names; if it is not, give "
                     "--row-names no",
                     in->lines.path, heading);
        return true;
    }
    return false;
}

void survey_table(data_reader *in) {
    in->table = table_open(&in->lines);
    lines_look_ahead(&in->lines);
    in->first = (first_column){json_object(), .counts_up = true};
    if (find_header(in)) {
        allow_for_corner(in);
        do {
            survey_row(in);
        } while (table_next(&in->table));
    }
    in->has_row_names =
        in->given.has_row_names ? in->given.has_row_names == YES : looks_like_row_names(in);
    json_decref(in->first.distinct);
    lines_rewind(&in->lines);
}
