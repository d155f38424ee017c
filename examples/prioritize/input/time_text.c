/* Times as text: a number on each line, a name and a number on each line, or CSV. Words above the
 * first time are a title or a header. A row that is taken for one by mistake is missed later, as a
 * test with no time. */
#include "common/numbers.h"
#include "common/table.h"
#include "prioritize/input/entries.h"

/* Returns the next line that is neither blank nor a comment, or NULL. A column that a spreadsheet
 * saved may have quotes, and empty columns beside it. */
static char *next_value(line_reader *lines) {
    while (lines_next(lines)) {
        char *line = lines->text + strspn(lines->text, "\" \t");
        for (size_t end = strlen(line); end > 0 && strchr("\"" ID_SEPARATORS, line[end - 1]);) {
            line[--end] = '\0';
        }
        if (*line && *line != '#') {
            return line;
        }
    }
    return NULL;
}

/* Cuts "name: time" or "name time" after the name, and returns the time; or else NULL. */
static char *cut_pair(char *line) {
    char *time = line + strlen(line);
    while (time > line && !strchr(": ", time[-1])) {
        time--;
    }
    if (time - line < 2 || strchr(FIELD_SEPARATORS, time[-2]) || !is_number(time)) {
        return NULL;
    }
    time[-1] = '\0';
    char *colon = strrchr(trim(line), ':');
    if (colon && !colon[1]) {
        *colon = '\0';
    }
    return time;
}

static void read_lines(entry_list *list, line_reader *lines, bool has_names) {
    for (char *line = NULL; (line = next_value(lines));) {
        const char *time = has_names ? cut_pair(line) : line;
        if (time && (list->entries.count > 0 || has_names || strchr("0123456789+-.,", *time))) {
            entries_add(list, has_names ? trim(line) : NULL, time, lines->at);
        } else if (list->entries.count > 0) {
            refuse_at(lines->at, "'%.60s' is not a name and a time", line);
        } else {
            list->has_header = matches(line, HEADING(TIME_HEADINGS));
        }
    }
}

/* A column that the header does not name just once is SIZE_MAX. */
typedef struct {
    size_t name;
    size_t time;
    size_t count;
    bool is_sure; /* headings name both */
} time_columns;

static size_t find_column(const table_reader *table, const char *heading) {
    size_t found = 0;
    size_t count = 0;
    for (size_t index = 0; index < table->used; index++) {
        if (matches(table->fields[index], heading)) {
            found = index;
            count++;
        }
    }
    return count == 1 ? found : SIZE_MAX;
}

/* With two columns the name comes first, unless a header says otherwise. */
static time_columns find_columns(const table_reader *table) {
    size_t name = find_column(table, HEADING("test|name|test name|test_name")); /* before "id" */
    size_t time = find_column(table, HEADING(TIME_HEADINGS));
    name = name != SIZE_MAX ? name : find_column(table, HEADING(NAME_HEADINGS));
    bool is_sure = time != SIZE_MAX && name != SIZE_MAX;
    bool is_time_first = time == 0 || name == 1;
    return table->used == 2 ? (time_columns){is_time_first, !is_time_first, 2, is_sure}
                            : (time_columns){name, time, table->used, is_sure};
}

/* Goes to the first row of times, if there is one. The header is the last row of words above it. */
static time_columns read_header(table_reader *table) {
    time_columns columns = {0};
    while (table_next(table)) {
        bool is_row = columns.is_sure || is_number(table->fields[0]);
        for (size_t index = 1; index < table->used; index++) {
            const char *field = table->fields[index];
            is_row |= isdigit((unsigned char)*field) || is_number(field);
        }
        if (table->used > 1 && !is_row) {
            columns = find_columns(table);
        } else if (table->used > 1 && (columns.count > 0 || table->count == table->width)) {
            return columns.count > 0 ? columns : find_columns(table);
        }
    }
    return columns;
}

static void read_table(entry_list *list, line_reader *lines) {
    table_reader table = table_open(lines, false, NULL);
    for (time_columns columns = read_header(&table); table.used > 0; table_next(&table)) {
        if (columns.name == SIZE_MAX || columns.time == SIZE_MAX) {
            refuse_at(lines->at,
                      "there are %zu columns, so a header must call one 'name' and one 'time'",
                      columns.count);
        }
        if (table.used > columns.count || table.count <= columns.name ||
            table.count <= columns.time) {
            refuse_at(lines->at, "this row has %zu fields, and should have %zu", table.used,
                      columns.count);
        }
        entries_add(list, table.fields[columns.name], table.fields[columns.time], lines->at);
    }
    table_close(&table);
}

/* The first lines vote. Those such as "1,5" are rows if a header with a comma stands above them. */
void read_time_text(entry_list *list, line_reader *lines) {
    size_t numbers = 0;
    size_t pairs = 0;
    size_t rows = 0;
    lines->may_rewind = true;
    char *line = NULL;
    for (size_t sampled = 0; sampled < SAMPLE_LINES && (line = next_value(lines)); sampled++) {
        bool has_separator = strpbrk(line, FIELD_SEPARATORS) != NULL;
        if (is_number(line) && (!has_separator || rows <= numbers)) {
            numbers++;
        } else if (cut_pair(line)) {
            pairs++;
        } else {
            rows += has_separator;
        }
    }
    lines_rewind(lines);
    if (rows > numbers && rows >= pairs) {
        read_table(list, lines);
    } else {
        read_lines(list, lines, pairs > numbers);
    }
}
