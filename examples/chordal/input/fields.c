#include "chordal/input/fields.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GAPS " \t,;|\"()[]"

static const uint64_t most_bytes = UINT64_C(2) << 30;

field_reader fields_open(const char *path) {
    return (field_reader){.lines = lines_open(path, most_bytes)};
}

/* Matrix Market's banner looks like a comment. NetworkX ends a line with a dictionary. */
static void split(field_reader *in, char *text) {
    char *banner = text + strspn(text, GAPS "%");
    if (banner > text && strncasecmp(banner, "MatrixMarket", strlen("MatrixMarket")) == 0) {
        text = banner;
    }
    text[strcspn(text, "#%{")] = '\0';
    char *rest = NULL;
    for (char *field = strtok_r(text, GAPS, &rest); field; field = strtok_r(NULL, GAPS, &rest)) {
        if (in->count < MAX_FIELDS) {
            in->fields[in->count] = field;
        }
        in->count += *field != '-' || !is_one_of(field, "--|->");
    }
}

bool fields_next(field_reader *in) {
    in->count = 0;
    while (in->count == 0 && lines_next(&in->lines)) {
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
