#include "chordal/input/edge_list.h"

#include "common/numbers.h"
#include "common/program.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLE_ROWS = 20,
    MAX_COLUMNS = 4 /* with no header: two ends, a weight and a time; more is some other table */
};

/* A line that may be a title, a header or the first edge. */
typedef struct {
    size_t line; /* 0 if there is none */
    size_t width;
    size_t marks;
    size_t ends[2]; /* the columns whose headings name them, counting from 1; or 0 */
    size_t indices; /* the columns at its start that number the rows */
    char opening;   /* its first byte: a quote from R, or a space for pandas' empty heading */
    bool has_corner;
    bool is_numbered; /* 0, 1 and so on, as pandas heads columns that have no names */
    bool numbers[MAX_FIELDS];
    char stem[32]; /* of two fields such as V1 and V2 */
} title;

/* The first rows under such a line. */
typedef struct {
    size_t count;
    size_t width;
    size_t numbers[MAX_FIELDS]; /* by column */
    char opening;
    bool is_hollow[2]; /* row i has 0 in column i; or in column i + 1 */
    bool counts_up;    /* the first column does, from 2 at most */
    bool has_stem;
} sample;

/* "Source ID" and "from_node" name the ends too. R calls a column X if it had no heading. */
static title read_title(const field_reader *in) {
    static const char *const ends[] = {"source|from|src", "target|to|dst"};
    title found = {in->lines.number, in->count, in->marks, .opening = *in->lines.text,
                   .has_corner = is_index_heading(in->fields[0])};
    for (size_t index = 0; index < in->count && index < MAX_FIELDS - 2; index++) {
        const char *field = in->fields[index];
        char word[8];
        snprintf(word, sizeof word, "%.*s", (int)strcspn(field, " _."), field);
        for (size_t end = 0; end < 2; end++) {
            found.ends[end] += !found.ends[end] && is_one_of(word, ends[end]) ? index + 1 : 0;
        }
        bool is_index = is_index_heading(field) || is_one_of(field, "id|index|edge id") ||
                        (index > 0 && strcmp(field, "X") == 0 && *in->fields[index + 1] != 'Y');
        found.indices +=
            is_index && in->is_table && found.indices == index && in->count > index + 2;
        found.numbers[index] = is_number(field);
    }
    const char *const *pair = in->fields + found.indices;
    size_t length = strcspn(pair[0], "1");
    if (strcmp(pair[0] + length, "1") == 0 && strncmp(pair[0], pair[1], length) == 0 &&
        strcmp(pair[1] + length, "2") == 0) {
        snprintf(found.stem, sizeof found.stem, "%.*s", (int)length, pair[0]);
    }
    found.is_numbered = strcmp(pair[0], "0") == 0 && strcmp(pair[1], "1") == 0;
    return found;
}

static bool names_the_ends(const title *top) {
    return top->ends[0] && top->ends[1];
}

static bool is_csv(const field_reader *in) {
    return in->is_table && in->table.separator != ' ';
}

/* ---- Where the list starts. The first lines are read as words, which suits ids however they are
 * parted. Names, and a header that has cells, need the file to be read again as a table. */

typedef struct {
    size_t line; /* of the header or else the first edge; 0 if only the table's width can tell */
    bool is_table;
    bool is_special;
} start;

/* Both lines are cut by commas, semicolons or tabs, or R or pandas wrote them. */
static bool form_a_table(const title *above, const field_reader *in) {
    return (above->marks > 0 && in->marks >= above->marks) || above->has_corner ||
           (above->opening == '"' && above->marks == 0 && *in->lines.text == '"');
}

/* The current line starts with two numbers. */
static start start_at_ids(edge_list *list, const title *above, size_t titles) {
    field_reader *in = &list->in;
    title own = read_title(in);
    if (own.is_numbered && strchr(",;", own.opening)) { /* pandas' header, after an empty cell */
        return (start){own.line, .is_table = true};
    }
    if (above->numbers[1] && above->width <= own.width + 1 && above->line + 1 == own.line &&
        !above->has_corner && !list->given.has_header) {
        program_fail(EXIT_BAD_INPUT,
                     "%s:%zu: this may be a title, or an edge with a name; put # before a title, "
                     "or give --names yes",
                     in->lines.path, above->line);
    }
    if (titles > 1) {
        program_note("%s: the lines up to %zu are taken as titles or a header; if they are edges, "
                     "give --names yes",
                     in->lines.path, above->line);
        list->given.has_names = NO;
    }
    bool is_table = form_a_table(above, in);
    if (titles > 0 && list->given.has_header != NO &&
        (is_table || own.width == above->width || own.width == above->width + 1)) {
        return (start){above->line, .is_table = is_table};
    }
    is_table =
        own.is_numbered && fields_next(in) && (in->count > own.width || !is_number(in->fields[0]));
    return (start){own.line, .is_table = is_table};
}

static start find_start(edge_list *list, bool (*is_special)(const field_reader *)) {
    field_reader *in = &list->in;
    title above = {0};
    for (size_t titles = 0; titles <= SAMPLE_ROWS && fields_next(in); titles++) {
        if (names_the_ends(&above) && form_a_table(&above, in)) {
            return (start){above.line, .is_table = true};
        }
        if (is_special && is_special(in)) {
            return (start){in->lines.number, list->given.has_names == YES, .is_special = true};
        }
        if (list->given.has_names != YES && is_number(in->fields[0])) {
            bool has_ids = is_number(in->fields[1]) || (in->count == 1 && titles == 0);
            return has_ids ? start_at_ids(list, &above, titles) : (start){.is_table = true};
        }
        above = read_title(in);
    }
    return (start){.is_table = true};
}

/* A header may be one short. */
static void pass_titles(field_reader *in) {
    const table_reader *table = &in->table;
    while (in->count > 0 && table->width > 1 &&
           (in->count == 1 || table->count > table->width || table->count + 1 < table->width)) {
        program_note("%s:%zu: this is taken as a title, and no edge; the rows have %zu fields",
                     in->lines.path, in->lines.number, table->width);
        fields_next(in);
    }
}

/* ---- Its header and its columns. */

static sample take_sample(field_reader *in, const title *top) {
    fields_next(in);
    size_t first = strtoul(in->fields[0], NULL, 10);
    sample rows = {.width = in->count ? in->count : top->width,
                   .opening = *in->lines.text,
                   .is_hollow = {true, true},
                   .counts_up = first <= 2};
    for (; rows.count < SAMPLE_ROWS && in->count > 0; rows.count++, fields_next(in)) {
        rows.counts_up &= is_number(in->fields[0]) && strtoul(in->fields[0], NULL, 10) == first++;
        for (size_t column = 0; column < MAX_FIELDS; column++) {
            const char *field = in->fields[column];
            rows.numbers[column] += is_number(field);
            rows.has_stem |= strncmp(field, top->stem, strlen(top->stem)) == 0;
            if (column == rows.count || column == rows.count + 1) {
                rows.is_hollow[column - rows.count] &= *field == '0' && strtod(field, NULL) == 0;
            }
        }
    }
    return rows;
}

/* Of numbers, only pandas' can be a header: above names, or above rows that have an index. Where
 * the vertices are known to be names, V1 and V2 may be two of them. */
static bool looks_like_header(const title *top, const sample *rows, bool are_names) {
    bool is_one_short = rows->width == top->width + 1;
    if (top->numbers[0] && top->numbers[1]) {
        return top->is_numbered && rows->count > 0 &&
               (rows->numbers[0] == 0 ||
                (is_one_short && (rows->counts_up || top->opening == ' ')));
    }
    bool is_header = names_the_ends(top) || top->has_corner || is_one_short ||
                     (!are_names && rows->count > 0 && !rows->has_stem);
    for (size_t column = 0; column < top->width && column < MAX_FIELDS - 2; column++) {
        is_header |= !top->numbers[column] && 2 * rows->numbers[column] > rows->count;
    }
    return is_header;
}

/* Whether the rows have names for which the header has no heading. Between spaces a short header
 * may also be a title, or leave out the weight. */
static bool lacks_corner(const field_reader *in, const title *top, const sample *rows) {
    return rows->width == top->width + 1 &&
           (is_csv(in) || rows->opening == '"' || (top->opening == ' ' && rows->opening != ' ') ||
            (rows->counts_up && (in->is_table || *top->stem || names_the_ends(top))));
}

/* The current line is the header or the first edge. */
static void take_given_columns(edge_list *list, size_t shift) {
    const char *headings[MAX_FIELDS];
    size_t count = list->width < MAX_FIELDS ? list->width : MAX_FIELDS;
    for (size_t column = 0; column < count; column++) {
        headings[column] =
            list->has_header && column >= shift ? list->in.fields[column - shift] : "";
    }
    bool *chosen = find_columns(list->given.columns, headings, count, list->in.lines.path);
    size_t found = 0;
    for (size_t column = 0; column < count; column++) {
        if (chosen[column]) {
            list->columns[found++ % 2] = column;
        }
    }
    free(chosen);
    if (found != 2) {
        program_fail(EXIT_BAD_INPUT, "--columns: an edge has 2 columns, and not %zu", found);
    }
}

/* The diagonal starts in the sample's second column if the rows have names, or there is no header.
 */
static void refuse_matrix(const edge_list *list, const title *top, const sample *rows) {
    for (size_t skip = !list->has_header && !top->is_numbered; skip < 2; skip++) {
        size_t below = list->width - skip;
        if (rows->is_hollow[skip] && rows->count + !list->has_header > 2 && list->width > 2 &&
            rows->count == (below < SAMPLE_ROWS ? below : SAMPLE_ROWS)) {
            lines_fail(&list->in.lines, "this looks like a matrix, and an adjacency matrix is not "
                                        "read; give two vertices on each line");
        }
    }
    if (!list->has_header && list->width > MAX_COLUMNS) {
        lines_fail(&list->in.lines,
                   "this is no edge: it has %zu fields. Give two vertices on each line, and not a "
                   "matrix or lists of neighbours; or give --columns",
                   list->width);
    }
}

/* Even with no header, R's names for the rows stand out by their quotes. */
static void choose_columns(edge_list *list, const title *top, const sample *rows) {
    const field_reader *in = &list->in;
    size_t shift = list->has_header && lacks_corner(in, top, rows);
    list->width = list->has_header && !is_csv(in) ? rows->width : top->width + shift;
    if (list->given.columns) {
        take_given_columns(list, shift);
        return;
    }
    bool is_named = list->has_header && names_the_ends(top) && list->width == top->width + shift;
    bool is_from_r = top->opening == '"' && rows->opening == '"';
    bool has_bare_names =
        is_from_r && !is_csv(in) && !top->marks && top->width > 2 && rows->counts_up;
    size_t first = list->has_header ? top->indices + shift : has_bare_names;
    for (size_t end = 0; end < 2; end++) {
        list->columns[end] = is_named ? top->ends[end] - 1 + shift : first + end;
    }
    if (!is_named) {
        refuse_matrix(list, top, rows);
    }
    if ((shift && !is_from_r) || (!is_named && list->width > (list->has_header ? first : 0) + 2)) {
        program_note("%s: of its %zu columns, %zu and %zu are taken as the vertices; if they are "
                     "not, give --columns",
                     in->lines.path, list->width, list->columns[0] + 1, list->columns[1] + 1);
    }
}

/* A few names among ids are faults, such as NA. */
static bool looks_like_names(const edge_list *list, const title *top, const sample *rows) {
    bool has_names = false;
    for (size_t end = 0; end < 2; end++) {
        size_t column = list->columns[end];
        size_t numbers = rows->numbers[column] + (!list->has_header && top->numbers[column]);
        has_names |= list->in.is_table && 2 * numbers < rows->count + !list->has_header;
    }
    return has_names;
}

static void read_layout(edge_list *list) {
    field_reader *in = &list->in;
    table_layout given = list->given;
    title top = read_title(in);
    sample rows = take_sample(in, &top);
    fields_settle(in, top.line, in->is_table);
    list->has_header = given.has_header ? given.has_header == YES
                                        : looks_like_header(&top, &rows, given.has_names == YES);
    choose_columns(list, &top, &rows);
    in->has_names = given.has_names ? given.has_names == YES : looks_like_names(list, &top, &rows);
    bool is_in_doubt = list->has_header
                           ? in->has_names && !names_the_ends(&top) && list->columns[0] == 0
                           : top.is_numbered && top.marks > 0 && top.line == 1;
    if (is_in_doubt && !given.has_header) {
        note_header(&in->lines, list->has_header, "an edge");
    }
    list->may_be_header = !list->has_header && !given.has_header && !is_in_doubt &&
                          (in->has_names || top.is_numbered);
    if (list->has_header) {
        fields_next(in);
    }
}

void edge_list_open(edge_list *list, const char *path, table_layout given,
                    bool (*is_special)(const field_reader *)) {
    *list = (edge_list){.given = given};
    field_reader *in = &list->in;
    fields_open(in, path);
    refuse_other_formats(&in->lines);
    start found = find_start(list, is_special);
    in->has_names = found.line == 0 || given.has_names == YES;
    fields_settle(in, found.line, found.is_table);
    if (found.is_special) {
        return;
    }
    lines_look_ahead(&in->lines);
    if (found.line == 0) {
        pass_titles(in);
    }
    if (in->count > 0) {
        read_layout(list);
    }
}

static bool is_decimal(const char *field) {
    char *end = NULL;
    return isfinite(strtod(field, &end)) && !*end;
}

const char *edge_list_vertex(edge_list *list, size_t end) {
    const field_reader *in = &list->in;
    const char *field = in->fields[list->columns[end]];
    size_t digits = strspn(field, "0123456789");
    bool is_plain = !field[digits] && digits < 19 && *field != '0'; /* the fast path */
    if (!*field || (!in->has_names && !is_plain && !is_decimal(field))) {
        lines_fail(&in->lines,
                   *field ? "the %s id, '%.40s', is not a whole number; if the vertices "
                            "have names, give --names yes"
                          : "the %s id is missing%s",
                   end ? "second" : "first", field);
    }
    if (end && (is_csv(in) ? in->count > list->width : in->count != list->width)) {
        lines_fail(&in->lines, "this line has %zu fields, and the %s has %zu%s", in->count,
                   is_csv(in) && list->has_header ? "header" : "first edge", list->width,
                   in->has_names ? "; put a name in quotes if it has the separator in it" : "");
    }
    if (in->has_names || is_plain) {
        return field;
    }
    snprintf(list->id, sizeof list->id, "%" PRIu64,
             fields_number(in, list->columns[end], end ? "the second id" : "the first id"));
    return list->id;
}
