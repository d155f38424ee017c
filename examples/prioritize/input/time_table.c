/* Times as CSV: a name and a time in each row, or any columns under a header that names those. */
#include "prioritize/input/times.h"

#include "common/numbers.h"
#include "common/table.h"
#include "prioritize/input/words.h"

#include <ctype.h>

typedef struct {
    size_t name;
    size_t time;
    size_t count;
    bool is_sure; /* headings name both */
} time_columns;

/* Returns SIZE_MAX unless there is just one. */
static size_t find_column(const table_reader *table, const char *headings) {
    size_t found = SIZE_MAX;
    size_t count = 0;
    for (size_t index = 0; index < table->used; index++) {
        if (is_heading_of(table->fields[index], headings)) {
            found = index;
            count++;
        }
    }
    return count == 1 ? found : SIZE_MAX;
}

/* With two columns the name comes first, unless a header says otherwise. */
static time_columns read_header(const table_reader *table) {
    size_t name = find_column(table, "test|name|test name|test_name");
    size_t time = find_column(table, TIME_HEADINGS);
    name = name != SIZE_MAX ? name : find_column(table, NAME_HEADINGS);
    bool is_sure = time != SIZE_MAX && name != SIZE_MAX;
    if (table->used == 2) {
        bool is_time_first = time == 0 || name == 1;
        return (time_columns){is_time_first, !is_time_first, 2, is_sure};
    }
    return (time_columns){name, time, table->used, is_sure};
}

static bool has_number(const table_reader *table) {
    for (size_t index = 0; index < table->used; index++) {
        if (is_number(table->fields[index]) ||
            (index > 0 && isdigit((unsigned char)*table->fields[index]))) {
            return true;
        }
    }
    return false;
}

static void add_row(time_list *list, const table_reader *table, time_columns columns) {
    if (columns.name == SIZE_MAX || columns.time == SIZE_MAX) {
        lines_fail(table->lines,
                   "there are %zu columns, so a header must call one 'name' and one 'time'",
                   columns.count);
    }
    if (table->used > columns.count || table->count <= columns.name ||
        table->count <= columns.time) {
        lines_fail(table->lines, "this row has %zu fields, and should have %zu", table->used,
                   columns.count);
    }
    time_list_add(list, table->fields[columns.name], table->fields[columns.time], table->lines);
}

/* The header is the last row of words above the numbers. A row that is taken for one by mistake is
 * missed later, as a test with no time. */
void read_time_table(time_list *list, line_reader *lines) {
    table_reader table = table_open(lines);
    time_columns columns = {0};
    while (table_next(&table)) {
        bool is_header = list->count == 0 && !columns.is_sure && !has_number(&table);
        bool is_title = !columns.count && !is_header && table.count != table.width;
        if (list->count == 0 && (table.used < 2 || is_title)) {
            continue;
        }
        if (is_header || !columns.count) {
            columns = read_header(&table);
        }
        if (!is_header) {
            add_row(list, &table, columns);
        }
    }
    table_close(&table);
}
