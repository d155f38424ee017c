#include "chordal/input/layout.h"

#include "common/numbers.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_COLUMNS = 100000, /* of which some may be left out */
    SAMPLE_ROWS = 100
};

/* ---- Cells, rows and columns. */

bool is_missing(const char *cell) {
    return !*cell || is_one_of(cell, "NA|N/A|#N/A|NaN|<NA>|null|none|.|-|?");
}

/* Money and percentages are values that cannot be read, and no words. */
static bool is_word(const char *cell) {
    return !is_missing(cell) && !is_number(cell) && !strpbrk(cell, "$%") &&
           !strstr(cell, "\u20AC") && !strstr(cell, "\u00A3");
}

static size_t count_numbers(const table_row *row) {
    size_t count = 0;
    for (size_t column = 0; column < row->used; column++) {
        count += is_number(row->cells[column]);
    }
    return count;
}

/* As pandas' default headings do, and years. */
static bool counts_along(const table_row *row) {
    bool counts = count_numbers(row) == row->used;
    for (size_t column = 1; counts && column < row->used; column++) {
        counts = strtod(row->cells[column], NULL) == strtod(row->cells[column - 1], NULL) + 1;
    }
    return counts;
}

static bool is_from_pandas(const table_row *row) {
    return *row->cells[0] == '0' && counts_along(row);
}

/* The words less the numbers, in the first rows of a column. */
static int lead_of_words(const sheet *in, size_t column) {
    int lead = 0;
    for (size_t row = in->first; row < in->rows.count && row < in->first + SAMPLE_ROWS; row++) {
        const char *cell = cell_at(&in->rows.items[row], column);
        lead += is_number(cell) ? -1 : is_word(cell);
    }
    return lead;
}

bool holds_text(const sheet *in, size_t column) {
    return lead_of_words(in, column) > 0;
}

bool never_repeats(const sheet *in) {
    json_t *seen = json_object();
    for (size_t row = in->first; row < in->rows.count; row++) {
        json_object_set_new_nocheck(seen, in->rows.items[row].cells[0], json_null());
    }
    bool are_distinct = json_object_size(seen) == in->rows.count - in->first;
    json_decref(seen);
    return are_distinct;
}

/* ---- Reading ahead. */

static table_row current_row(const table_reader *table) {
    if (table->used > MAX_COLUMNS) {
        refuse_at(table->lines->at, "%zu columns are more than the limit of %d", table->used,
                  MAX_COLUMNS);
    }
    return (table_row){table->fields, table->used, table->count, table->lines->at.line,
                       table->used > 0 && *table->lines->text == '"'};
}

/* The text follows the pointers, in one block. */
static table_row copy_row(const table_reader *table) {
    table_row row = current_row(table);
    row.cells = program_allocate(row.used * sizeof(char *) + table->bytes.count, 1);
    char *text = memcpy(row.cells + row.used, table->bytes.items, table->bytes.count);
    for (size_t column = 0; column < row.used; column++) {
        row.cells[column] = text + (table->fields[column] - table->bytes.items);
    }
    return row;
}

static void read_ahead(sheet *in) {
    size_t most_rows = in->is_data ? SIZE_MAX : SAMPLE_ROWS;
    while (in->rows.count < most_rows && table_next(&in->table)) {
        if (!in->table.is_comment) {
            LIST_ADD(in->rows, copy_row(&in->table));
        } else if (in->rows.count == 0 || in->rows.items[in->rows.count - 1].used == 1) {
            free(in->comment.cells);
            in->comment = copy_row(&in->table);
        } else if (in->is_data && is_number(in->table.fields[in->table.used - 1])) {
            note_at(in->table.lines->at,
                    "this row is left out as a comment; if it is none, put its first "
                    "cell in quotes");
        }
    }
}

bool sheet_next(sheet *in, table_row *row) {
    if (in->first < in->rows.count) {
        *row = in->rows.items[in->first++];
        in->table.lines->at.line = row->line;
        return true;
    }
    while (table_next(&in->table) && in->table.is_comment) {
    }
    *row = current_row(&in->table);
    return row->used > 0;
}

void check_width(const sheet *in, const table_row *row) {
    if (row->used > in->width || (in->table.separator == ' ' && row->count < in->width)) {
        refuse_at(in->table.lines->at,
                  "this row has %zu cells, and the table has %zu columns; put a name in quotes if "
                  "it has the separator in it",
                  row->used, in->width);
    }
}

/* ---- Titles and the header. Each rule compares the row `top` with those from `first` on. */

static bool has_word_above_numbers(const sheet *in, const table_row *top) {
    for (size_t column = 0; column < top->used; column++) {
        if (is_word(top->cells[column]) && lead_of_words(in, column) < 0) {
            return true;
        }
    }
    return false;
}

/* Whether it is a header that is one short. R gives the rows' names no heading, and between spaces
 * pandas' empty one cannot be seen. There a title may be one short too, but names never repeat. */
static bool lacks_corner(const sheet *in, const table_row *top) {
    if (in->first == in->rows.count || top->count + 1 != top[1].used || !*top->cells[0] ||
        (count_numbers(top) == top->used && !is_from_pandas(top) && in->given.has_header != YES)) {
        return false;
    }
    return in->given.has_row_names
               ? in->given.has_row_names == YES
               : in->table.separator != ' ' || top[1].is_quoted || never_repeats(in);
}

/* Of a row with no numbers, in a list. */
static bool heads_the_ends(const sheet *in, const table_row *top) {
    return find_ends((const char *const *)top->cells, top->used, (size_t[2]){0}) ||
           (in->given.has_names != YES && is_word(top->cells[0]) && lead_of_words(in, 0) < 0);
}

/* A title has one cell; or it has text, and does not fit the table or has a header below it. In CSV
 * a wider row above numbers is the header still, and text below data's header is a faulty row. */
static bool is_title(const sheet *in, const table_row *top) {
    if (top->used == 1 || in->first == in->rows.count || count_numbers(top) == top->used) {
        return top->used == 1;
    }
    const table_row *next = top + 1;
    bool is_spaced = in->table.separator == ' ';
    bool is_above_text = count_numbers(next) == 0;
    if (top->used > in->table.width) {
        return is_spaced || is_above_text;
    }
    if (top->count < next->used) {
        return !lacks_corner(in, top) || (is_above_text && has_word_above_numbers(in, next));
    }
    return is_above_text && in->given.has_header != NO &&
           (in->is_data ? is_spaced && has_word_above_numbers(in, next) : heads_the_ends(in, next));
}

/* Returns the first row that is no title, or NULL. One line of text right above numbers needs no
 * note. */
static const table_row *pass_titles(sheet *in) {
    for (in->first = 1; in->first <= in->rows.count; in->first++) {
        const table_row *top = &in->rows.items[in->first - 1];
        if (is_title(in, top)) {
            continue;
        }
        if (in->first > 2 || (in->first == 2 &&
                              !(is_word(in->rows.items[0].cells[0]) && is_number(top->cells[0])))) {
            note_at(in->file,
                    "the lines up to %zu are taken as titles; if they are not, give "
                    "--header no, and each as many cells as the rows below",
                    top[-1].line);
        }
        return top;
    }
    return NULL;
}

/* "Source ID" and "to_node" name them too. */
bool find_ends(const char *const *headings, size_t count, size_t columns[2]) {
    static const char *const ends[] = {"^(source|from|src)([ _.]|$)", "^(target|to|dst)([ _.]|$)"};
    for (size_t end = 0; end < 2; end++) {
        columns[end] = 0;
        while (columns[end] < count && !matches(headings[columns[end]], ends[end])) {
            columns[end]++;
        }
    }
    return columns[0] < count && columns[1] < count;
}

static bool note_header(const sheet *in, const table_row *top, bool is_header) {
    const char *other =
        in->is_data ? "data, whose first column is the variable V1 unless you give --row-names yes"
                    : "an edge";
    const char *option = is_header ? "give --header no" : "give --header yes";
    note_at(line_of(in->file, top->line), "this is taken as %s; if it is not, %s",
            is_header ? "the header" : other, in->given.remedy ? in->given.remedy : option);
    return is_header;
}

/* Any two words or ids could be an edge, so only the default headings of pandas and R count, and
 * only above names: 0 1; and V1 V2 or the like, unless the next row looks so too. */
static bool is_header_of_edges(const sheet *in, const table_row *top) {
    if (!holds_text(in, 0)) {
        bool is_in_doubt = is_from_pandas(top) && top->line == 1 && in->table.separator != ' ';
        return is_in_doubt && note_header(in, top, false);
    }
    bool is_from_r = !in->given.has_names && matches(top->cells[0], "^[a-z_. ]+1$") &&
                     matches(top->cells[1], "^[a-z_. ]+2$") &&
                     strncmp(top->cells[0], top[1].cells[0], strlen(top->cells[0]) - 1) != 0;
    return (is_from_r || is_from_pandas(top)) && note_header(in, top, true);
}

/* The rules go from the sure to the doubtful. A header that the user speaks of may be NumPy's
 * comment, and the first row must not be lost to it. */
static bool is_header(const sheet *in, const table_row *top) {
    if (in->given.has_header) {
        return in->given.has_header == YES &&
               !(in->comment.used == top->used && count_numbers(top) > 0);
    }
    if (!*top->cells[0] || lacks_corner(in, top)) {
        return true;
    }
    if (count_numbers(top) == 0 && (in->is_data || heads_the_ends(in, top))) {
        return true;
    }
    if (has_word_above_numbers(in, top)) {
        return note_header(in, top, true);
    }
    if (!in->is_data) {
        return is_header_of_edges(in, top);
    }
    return in->comment.used != top->used &&
           note_header(in, top, is_word(top->cells[0]) || (top->used > 2 && counts_along(top)));
}

sheet sheet_open(line_reader *lines, table_layout given, bool is_data) {
    sheet in = {given, is_data, lines->file,
                .table = table_open(lines, true, is_data ? NULL : clean_edge_line)};
    read_ahead(&in);
    const table_row *top = pass_titles(&in);
    if (!top) {
        return in;
    }
    const table_row *header = is_header(&in, top) ? top : NULL;
    size_t corner = header && lacks_corner(&in, top);
    if (corner && !top[1].is_quoted && !given.has_row_names) {
        note_at(line_of(lines->file, top->line),
                "this is taken as a header that is one short, above the rows' names; "
                "if it is not, give --row-names no");
    }
    in.first -= !header;
    if (!header && given.has_header != NO && in.comment.used == top->used) {
        header = &in.comment;
    }
    in.header_line = header ? header->line : 0;
    in.width = top->used + corner;
    in.headings = arena_allocate(&in.memory, in.width, sizeof *in.headings);
    for (size_t column = 0; column < in.width; column++) {
        in.headings[column] = header && column >= corner ? header->cells[column - corner] : "";
    }
    return in;
}

void sheet_close(sheet *in) {
    EACH_ITEM (table_row, row, in->rows) {
        free(row->cells);
    }
    free(in->rows.items);
    free(in->comment.cells);
    arena_free(&in->memory);
    table_close(&in->table);
}
