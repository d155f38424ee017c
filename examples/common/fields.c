#include "common/fields.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GAPS " \t,;|\"()"

static const uint64_t most_bytes = UINT64_C(2) << 30;

void fields_open(field_reader *in, const char *path) {
    *in = (field_reader){.lines = lines_open(path, most_bytes)};
    lines_look_ahead(&in->lines);
}

void fields_close(field_reader *in) {
    if (in->is_table) {
        table_close(&in->table);
    }
    lines_close(&in->lines);
}

void fields_settle(field_reader *in, size_t line, bool is_table) {
    lines_rewind(&in->lines);
    if (is_table && !in->is_table) {
        in->table = table_open_loose(&in->lines);
    }
    in->is_table = is_table;
    lines_look_ahead(&in->lines); /* so that the caller may go on looking ahead from here */
    while (in->lines.number + 1 < line && lines_next(&in->lines)) {
    }
    fields_next(in);
    in->lines.may_rewind = false;
}

/* A spreadsheet's error, such as #N/A or #DIV/0!, is a faulty field. */
static bool is_comment(const char *text) {
    if (*text != '#') {
        return false;
    }
    char name[9];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, GAPS), text);
    return !is_one_of(name, "#N/A|#DIV/0!|#REF!|#VALUE!|#NAME?|#NUM!|#NULL!");
}

/* Text that is copied from a web page has no-break spaces. */
static void make_spaces_plain(char *text) {
    while ((text = strstr(text, "\xC2\xA0"))) {
        memset(text, ' ', 2);
    }
}

/* Matrix Market's banner looks like a comment. NetworkX ends a line with a dictionary. */
static void split(field_reader *in, char *text) {
    char *banner = text + strspn(text, GAPS "%");
    if (banner > text && strncasecmp(banner, "MatrixMarket", strlen("MatrixMarket")) == 0) {
        text = banner;
    }
    char *end = text + strcspn(text, "#%{");
    if (*end != '#' || is_comment(end)) {
        *end = '\0';
    }
    in->marks = 0;
    for (const char *next = text; *next; next++) {
        in->marks += *next == ',' || *next == ';' || *next == '\t';
    }
    char *rest = NULL;
    for (char *field = strtok_r(text, GAPS, &rest); field; field = strtok_r(NULL, GAPS, &rest)) {
        if (in->count < MAX_FIELDS) {
            in->fields[in->count] = field;
        }
        in->count += *field != '-' || !is_one_of(field, "--|->");
    }
}

static void read_line(field_reader *in) {
    while (in->count == 0 && lines_next(&in->lines)) {
        make_spaces_plain(in->lines.text);
        split(in, in->lines.text);
        if (in->count > 0 && strcasecmp(in->fields[0], "c") == 0) {
            in->count = 0;
        }
    }
}

static void read_cells(field_reader *in) {
    while (in->count == 0 && table_next(&in->table)) {
        bool is_left_out =
            in->table.is_comment || (!in->has_names && is_comment(in->table.fields[0]));
        in->count = is_left_out ? 0 : in->table.used;
    }
    for (size_t index = 0; index < in->count && index < MAX_FIELDS; index++) {
        in->fields[index] = in->table.fields[index];
    }
}

bool fields_next(field_reader *in) {
    in->count = 0;
    if (in->is_table) {
        read_cells(in);
    } else {
        read_line(in);
    }
    for (size_t index = in->count; index < MAX_FIELDS; index++) {
        in->fields[index] = "";
    }
    return in->count > 0;
}

uint64_t fields_number(const field_reader *in, size_t index, const char *what) {
    const char *text = in->fields[index];
    if (!*text) {
        lines_fail(&in->lines, "%s is missing", what);
    }
    char *end = NULL;
    errno = 0;
    long long whole = strtoll(text, &end, 10);
    bool fits = errno == 0;
    if (*end == '.' || *end == 'e' || *end == 'E') {
        double value = strtod(text, &end);
        fits = fabs(value) < 0x1p53;
        whole = fits && value == floor(value) ? (long long)value : -1;
    }
    if (*end || whole < 0 || !fits) {
        lines_fail(&in->lines, "%s, '%.40s', is %s", what, text,
                   *end || fits ? "not a whole number from 0 up" : "too large");
    }
    return (uint64_t)whole;
}

bool looks_like_number(const char *field) {
    return isdigit((unsigned char)field[*field == '-' || *field == '+']);
}
