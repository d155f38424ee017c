#include "common/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MAX_CHARACTERS = 64
};

/* The bytes of a mark between thousands, or 0. Spreadsheets use the spaces that do not break. */
static size_t grouping_length(const char *text, char decimal_mark) {
    static const char *const marks[] = {".", ",", "'", " ", "\u00A0", "\u202F"};
    for (size_t index = 0; *text != decimal_mark && index < sizeof marks / sizeof *marks; index++) {
        size_t length = strlen(marks[index]);
        if (strncmp(text, marks[index], length) == 0 && strspn(text + length, DIGITS) == 3) {
            return length;
        }
    }
    return 0;
}

/* Copies a number in the form that strtod reads, if its marks fit this decimal one. */
static bool normalise(const char *text, char mark, char *plain) {
    size_t length = strspn(text, DIGITS);
    bool may_group = length >= 1 && length <= 3 && *text != '0';
    memcpy(plain, text, length);
    text += length;
    while (may_group && grouping_length(text, mark) > 0) {
        text += grouping_length(text, mark);
        memcpy(plain + length, text, 3);
        length += 3;
        text += 3;
    }
    if (*text == mark) {
        plain[length++] = '.';
        text++;
    }
    memcpy(plain + length, text, strlen(text) + 1);
    return !text[strspn(text, DIGITS "eE+-")] && (isdigit((unsigned char)*plain) || *plain == '.');
}

size_t minus_length(const char *text) {
    return strncmp(text, "\u2212", 3) == 0 ? 3 : *text == '-';
}

static bool read_with(const char *text, char mark, double *value) {
    size_t minus = minus_length(text);
    char plain[MAX_CHARACTERS + 1];
    if (strlen(text) > MAX_CHARACTERS || !normalise(text + minus + (*text == '+'), mark, plain)) {
        return false;
    }
    char *end = NULL;
    *value = strtod(plain, &end) * (minus ? -1 : 1);
    return end > plain && !*end;
}

void number_observe(decimal_marks *marks, const char *text) {
    if (!strchr(text, ',') && (marks->has_point || !strchr(text, '.'))) {
        return; /* the usual case, which has nothing new to tell */
    }
    double value = 0;
    bool fits_point = read_with(text, '.', &value);
    bool fits_comma = read_with(text, ',', &value);
    marks->has_point |= fits_point && !fits_comma;
    marks->has_comma |= fits_comma && !fits_point;
}

bool is_number(const char *text) {
    double value = 0;
    return read_with(text, '.', &value) || read_with(text, ',', &value);
}

static const char *why_no_number(const char *text) {
    if (!*text) {
        return "is missing";
    }
    bool has_unit = isdigit((unsigned char)*text) && isalpha((unsigned char)text[strlen(text) - 1]);
    return has_unit ? "has a unit; give it as a bare number" : "is not a number";
}

const char *number_parse(const char *text, decimal_marks marks, double *value) {
    double by_point = 0;
    double by_comma = 0;
    bool fits_point = read_with(text, '.', &by_point);
    bool fits_comma = read_with(text, ',', &by_comma);
    if (!fits_point && !fits_comma) {
        return why_no_number(text);
    }
    if (fits_point && fits_comma && by_point != by_comma) {
        bool has_comma = strchr(text, ',') != NULL;
        if (has_comma ? marks.has_point == marks.has_comma : marks.has_comma) {
            return "is ambiguous: its mark may be a decimal one, or part thousands; "
                   "write the numbers with a decimal point alone";
        }
        fits_point = !marks.has_comma;
    }
    *value = fits_point ? by_point : by_comma;
    return isfinite(*value) ? NULL : "is too large";
}
