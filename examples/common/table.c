#include "common/table.h"

#include "common/program.h"

#include <stdlib.h>
#include <string.h>

enum {
    SAMPLE_ROWS = 20
};

/* A comma comes last, since it may also stand in every row as a decimal mark. */
static const char separators[] = "\t;|,";

static bool is_separator_hint(const line_reader *lines) {
    return lines->length == strlen("sep=;") && strncasecmp(lines->text, "sep=", 4) == 0;
}

static size_t count_fields(const char *line, char separator) {
    size_t count = 1;
    bool is_quoted = false;
    for (; *line; line++) {
        is_quoted ^= *line == '"';
        count += *line == separator && !is_quoted;
    }
    return count;
}

/* Returns how many of the first rows have the commonest number of fields, which it stores. */
static size_t try_separator(line_reader *lines, char separator, size_t *width) {
    size_t counts[SAMPLE_ROWS];
    size_t most_votes = 0;
    size_t rows = 0;
    lines_look_ahead(lines);
    while (rows < SAMPLE_ROWS && lines_next(lines)) {
        if (!*trim(lines->text) || is_separator_hint(lines)) {
            continue;
        }
        counts[rows] = count_fields(lines->text, separator);
        size_t votes = 0;
        for (size_t row = 0; row <= rows; row++) {
            votes += counts[row] == counts[rows];
        }
        if (counts[rows] > 1 && votes > most_votes) {
            most_votes = votes;
            *width = counts[rows];
        }
        rows++;
    }
    lines_rewind(lines);
    return most_votes;
}

static size_t find_margin(line_reader *lines, char separator) {
    size_t margin = SIZE_MAX;
    lines_look_ahead(lines);
    while (lines->number < SAMPLE_ROWS && lines_next(lines)) {
        size_t empty = strspn(lines->text, (char[]){separator, '\0'});
        if (empty < margin && empty < lines->length && !is_separator_hint(lines)) {
            margin = empty;
        }
    }
    lines_rewind(lines);
    return margin == SIZE_MAX ? 0 : margin;
}

table_reader table_open(line_reader *lines) {
    table_reader table = {.lines = lines, .width = 1};
    csv_init(&table.parser, CSV_STRICT);
    csv_set_blk_size(&table.parser, 1 << 16);
    size_t most_votes = 0;
    for (const char *separator = separators; *separator; separator++) {
        size_t width = 0;
        size_t votes = try_separator(lines, *separator, &width);
        if (votes > most_votes) {
            most_votes = votes;
            table.width = width;
            csv_set_delim(&table.parser, (unsigned char)*separator);
        }
    }
    table.margin = find_margin(lines, (char)csv_get_delim(&table.parser));
    table.width -= table.margin < table.width ? table.margin : 0;
    return table;
}

void table_close(table_reader *table) {
    csv_free(&table->parser);
    free(table->bytes);
    free(table->fields);
}

static void end_field(void *text, size_t length, void *reader) {
    table_reader *table = reader;
    if (table->count == 0 && length == 0 && table->skipped < table->margin) {
        table->skipped++;
        return;
    }
    table->bytes = program_grow(table->bytes, &table->bytes_capacity, table->length + length, 1);
    if (length > 0) {
        memcpy(table->bytes + table->length, text, length);
    }
    table->length += length;
    table->bytes[table->length++] = '\0';
    table->count++;
}

static void end_row(int ending, void *reader) {
    (void)ending;
    ((table_reader *)reader)->is_whole = true;
}

static void parse(table_reader *table, const char *text, size_t length) {
    if (csv_parse(&table->parser, text, length, end_field, end_row, table) != length) {
        lines_fail(table->lines, "%s",
                   csv_error(&table->parser) == CSV_EPARSE
                       ? "a quote is out of place; put the field in quotes, and double its own"
                       : csv_strerror(csv_error(&table->parser)));
    }
}

/* A quoted field may go on over several lines. */
static bool read_row(table_reader *table) {
    line_reader *lines = table->lines;
    size_t first_line = 0;
    size_t row_bytes = 0;
    table->count = 0;
    table->length = 0;
    table->skipped = 0;
    table->is_whole = false;
    while (!table->is_whole && row_bytes <= MAX_LINE_BYTES && lines_next(lines)) {
        if (is_separator_hint(lines) || strspn(lines->text, " \t") == lines->length) {
            continue;
        }
        first_line = first_line ? first_line : lines->number;
        row_bytes += lines->length;
        parse(table, lines->text, lines->length);
        parse(table, "\n", 1);
    }
    if (first_line && !table->is_whole) {
        lines->number = first_line;
        lines_fail(lines, "a quote is never closed");
    }
    return table->is_whole;
}

bool table_next(table_reader *table) {
    table->used = 0;
    while (table->used == 0 && read_row(table)) {
        table->fields =
            program_grow(table->fields, &table->fields_capacity, table->count, sizeof(char *));
        char *field = table->bytes;
        for (size_t index = 0; index < table->count; index++) {
            char *next = field + strlen(field) + 1;
            table->fields[index] = trim(field);
            table->used = *table->fields[index] ? index + 1 : table->used;
            field = next;
        }
    }
    return table->used > 0;
}
