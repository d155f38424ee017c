/* Users' names in our output, and the numbers in their settings. */
#ifndef GEARS_INSPECT_COMMON_TEXT_H
#define GEARS_INSPECT_COMMON_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum {
    AS_PLAIN, /* for a terminal */
    AS_JSON,  /* between quotes, which are the caller's */
    AS_DOT    /* likewise */
} text_style;

/* Writes at most `most` characters, and returns how many. A byte that is not UTF-8 becomes U+FFFD,
 * and so does a control character, except in JSON. */
size_t gears_text_write(FILE *file, const char *text, text_style style, size_t most);

/* Reads the digits at `*text`, and moves past them. Returns false if there are none, or the number
 * is over `most`. */
bool gears_text_number(const char **text, uint64_t most, uint64_t *number);

/* Writes thousandths as "1.234", whatever the locale. */
typedef struct {
    char text[32];
} decimal;

decimal gears_text_thousandths(int64_t thousandths);

#endif
