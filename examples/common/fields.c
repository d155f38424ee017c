#include "common/fields.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GAPS " \t,;|\"()"

void fields_open(field_reader *in, const char *path) {
    *in = (field_reader){.lines = lines_open(path, MAX_GRAPH_BYTES)};
}

void fields_close(field_reader *in) {
    lines_close(&in->lines);
}

bool is_comment(const char *text) {
    if (*text != '#') {
        return false;
    }
    char name[9];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, GAPS), text);
    return !is_one_of(name, "#N/A|#DIV/0!|#REF!|#VALUE!|#NAME?|#NUM!|#NULL!");
}

/* Matrix Market's banner looks like a comment. */
static void split(field_reader *in, char *text) {
    char *banner = text + strspn(text, GAPS "%");
    if (banner > text && strncasecmp(banner, "MatrixMarket", strlen("MatrixMarket")) == 0) {
        text = banner;
    }
    char *end = text + strcspn(text, "#%");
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
        in->count++;
    }
}

bool fields_next(field_reader *in) {
    in->count = 0;
    while (in->count == 0 && lines_next(&in->lines)) {
        make_spaces_plain(in->lines.text);
        split(in, in->lines.text);
        if (in->count > 0 && strcasecmp(in->fields[0], "c") == 0) {
            in->count = 0;
        }
    }
    for (size_t index = in->count; index < MAX_FIELDS; index++) {
        in->fields[index] = "";
    }
    return in->count > 0;
}

uint64_t whole_number(const line_reader *at, const char *text, const char *what) {
    if (!*text) {
        lines_fail(at, "%s is missing", what);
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
        lines_fail(at, "%s, '%.40s', is %s", what, text,
                   *end || fits ? "not a whole number from 0 up" : "too large");
    }
    return (uint64_t)whole;
}

bool looks_like_number(const char *field) {
    return isdigit((unsigned char)field[*field == '-' || *field == '+']);
}
