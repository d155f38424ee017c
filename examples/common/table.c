#include "common/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    SAMPLE_ROWS = 20
};

/* A later one wins a tie, and all win over a comma, which may be a decimal mark in every row. */
static const char separators[] = "|;\t";

static size_t count_fields(const char *line, char separator) {
    size_t count = 1;
    bool is_quoted = false;
    for (line += strspn(line, " "); *line; line++) {
        is_quoted ^= *line == '"';
        count += *line == separator && !is_quoted && (separator != ' ' || !strchr(" ", line[1]));
    }
    return count;
}

/* As in 1,5 2,25: there are spaces, and each comma is the only one of a number. */
static bool has_decimal_commas(const char *line) {
    return matches(line, "[^ ] +[^ ]") && !matches(line, "(^|[^0-9]),|,([^0-9]|$)|,[^ ]*,");
}

/* Returns the next line that has any text, or NULL. NumPy's header is a comment, so one is kept if
 * it has the table's width. */
static char *next_line(table_reader *table) {
    for (char *text = NULL; (text = lines_next(table->lines));) {
        bool is_hint = table->lines->length == strlen("sep=;") && strncasecmp(text, "sep=", 4) == 0;
        if (table->clean_edge) {
            table->clean_edge(text);
        }
        if (is_hint || !text[strspn(text, " \t")]) {
            continue;
        }
        size_t hashes = table->is_loose ? strspn(text, table->clean_edge ? "#%" : "#") : 0;
        table->is_comment = hashes > 0 && strchr(" \t", text[hashes]);
        text += table->is_comment ? hashes : 0;
        if (!table->is_comment || count_fields(text, table->separator) == table->width) {
            return text;
        }
    }
    return NULL;
}

/* How a separator cuts the first rows. */
typedef struct {
    char separator;
    size_t width; /* the commonest number of fields above 1 */
    size_t votes; /* the rows that have it */
    size_t margin;
} trial;

static trial try_separator(table_reader *table, char separator) {
    trial found = {separator, .width = 1, .margin = SIZE_MAX};
    size_t counts[SAMPLE_ROWS];
    size_t rows = 0;
    table->lines->may_rewind = true;
    for (char *text = NULL; rows < SAMPLE_ROWS && (text = next_line(table));) {
        size_t empty = strspn(text, (char[]){separator, '\0'});
        found.margin = text[empty] && empty < found.margin ? empty : found.margin;
        bool is_whole = table->is_loose && separator == ',' && has_decimal_commas(text);
        counts[rows] = is_whole ? 1 : count_fields(text, separator);
        size_t votes = 0;
        for (size_t row = 0; row <= rows; row++) {
            votes += counts[row] == counts[rows];
        }
        if (counts[rows] > 1 && votes >= found.votes + !table->is_loose) {
            found.votes = votes;
            found.width = counts[rows];
        }
        rows++;
    }
    lines_rewind(table->lines);
    found.margin = found.margin < SIZE_MAX && separator != ' ' ? found.margin : 0;
    return found;
}

/* Spaces must win by far, since they also follow commas and stand in names. */
table_reader table_open(line_reader *lines, bool is_loose, edge_cleaner *clean_edge) {
    table_reader table = {lines, .is_loose = is_loose, .clean_edge = clean_edge};
    trial best = try_separator(&table, ',');
    for (const char *separator = separators; *separator; separator++) {
        trial next = try_separator(&table, *separator);
        best = next.votes > 0 && next.votes >= best.votes ? next : best;
    }
    trial spaced = table.is_loose ? try_separator(&table, ' ') : (trial){0};
    best = spaced.votes > 2 * best.votes ? spaced : best;
    table.separator = best.separator;
    table.margin = best.margin;
    table.width = best.width - (best.margin < best.width ? best.margin : 0);
    csv_init(&table.parser, CSV_STRICT | CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&table.parser, 1 << 16);
    return table;
}

void table_close(table_reader *table) {
    csv_free(&table->parser);
    free(table->bytes.items);
    free(table->fields);
}

static void end_field(void *text, size_t length, void *reader) {
    table_reader *table = reader;
    if (!text && csv_get_delim(&table->parser) == ' ') {
        return; /* within a run of spaces */
    }
    if (table->count == 0 && length == 0 && table->skipped < table->margin) {
        table->skipped++;
        return;
    }
    for (size_t index = 0; text && index < length; index++) {
        LIST_ADD(table->bytes, ((const char *)text)[index]);
    }
    LIST_ADD(table->bytes, '\0');
    table->count++;
}

static void end_row(int ending, void *reader) {
    (void)ending;
    ((table_reader *)reader)->is_whole = true;
}

static void parse(table_reader *table, const char *text, size_t length) {
    if (csv_parse(&table->parser, text, length, end_field, end_row, table) != length) {
        refuse_at(table->lines->at, "%s",
                  csv_error(&table->parser) == CSV_EPARSE
                      ? "a quote is out of place; put the field in quotes, and double its own"
                      : csv_strerror(csv_error(&table->parser)));
    }
}

/* Tabs become spaces. Within quotes, R and JSON put a backslash before a quote, and CSV a quote. */
static void make_spaced_csv(char *text) {
    char *end = text;
    for (bool is_quoted = false; *text; text++) {
        bool is_escape = is_quoted && *text == '\\' && (text[1] == '"' || text[1] == '\\');
        if (is_escape && *++text == '"') {
            *end++ = '"';
        }
        is_quoted ^= *text == '"' && !is_escape;
        *end++ = (char)(*text == '\t' ? ' ' : *text);
    }
    *end = '\0';
}

/* Among edges, a row of numbers may have another separator than the rest. */
static char separator_of(const table_reader *table, const char *text) {
    if (!table->clean_edge || strchr(text, table->separator) ||
        text[strspn(text, "0123456789 .e+-\t,;|")]) {
        return table->separator;
    }
    const char *mark = strpbrk(text, "\t,;|");
    return *(mark ? mark : " ");
}

/* A quoted field may go on over several lines. */
static bool read_row(table_reader *table) {
    line_reader *lines = table->lines;
    size_t first_line = 0;
    size_t row_bytes = 0;
    table->count = 0;
    table->bytes.count = 0;
    table->skipped = 0;
    table->is_whole = false;
    for (char *text = NULL;
         !table->is_whole && row_bytes <= MAX_LINE_BYTES && (text = next_line(table));) {
        first_line = first_line ? first_line : lines->at.line;
        row_bytes += lines->length;
        if (table->separator == ' ' && strpbrk(text, "\t\\")) {
            make_spaced_csv(text);
        }
        if (first_line == lines->at.line) {
            csv_set_delim(&table->parser, (unsigned char)separator_of(table, text));
        }
        parse(table, text, strlen(text));
        parse(table, "\n", 1);
    }
    if (first_line && !table->is_whole) {
        lines->at.line = first_line;
        refuse_at(lines->at, "a quote is never closed");
    }
    return table->is_whole;
}

bool table_next(table_reader *table) {
    table->used = 0;
    while (table->used == 0 && read_row(table)) {
        table->fields =
            program_grow(table->fields, &table->fields_capacity, table->count, sizeof(char *));
        char *field = table->bytes.items;
        for (size_t index = 0; index < table->count; index++) {
            char *next = field + strlen(field) + 1;
            table->fields[index] = trim(field);
            table->used = *table->fields[index] ? index + 1 : table->used;
            field = next;
        }
    }
    return table->used > 0;
}
