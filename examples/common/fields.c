#include "common/fields.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GAPS " \t,;|\"()"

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

uint64_t whole_number(location at, const char *text, const char *what) {
    if (!*text) {
        refuse_at(at, "%s is missing", what);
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
        refuse_at(at, "%s, '%.40s', is %s", what, text,
                  *end || fits ? "not a whole number from 0 up" : "too large");
    }
    return (uint64_t)whole;
}

bool looks_like_number(const char *field) {
    return isdigit((unsigned char)field[*field == '-' || *field == '+']);
}

matrix_size read_matrix_size(field_reader *in) {
    if (!is_one_of(in->fields[2], "coordinate")) {
        refuse_at(in->lines.at, "only a matrix in coordinate form can be read");
    }
    fields_next(in);
    uint64_t rows = fields_number(in, 0, "the number of rows");
    uint64_t columns = fields_number(in, 1, "the number of columns");
    if (rows != columns) {
        refuse_at(in->lines.at, "the matrix is not square: it is %" PRIu64 " by %" PRIu64, rows,
                  columns);
    }
    return (matrix_size){rows, fields_number(in, 2, "the number of entries")};
}
