/* Numbers as people and tools write them: -0.03, 0,03, 1,024.12, 1.024,12 and 3e-2. */
#ifndef EXAMPLES_COMMON_NUMBERS_H
#define EXAMPLES_COMMON_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>

/* The decimal marks that a file's numbers are seen to use. They tell what 1,024 means there. */
typedef struct {
    bool has_point;
    bool has_comma;
} decimal_marks;

void number_observe(decimal_marks *marks, const char *text);

/* The bytes of the hyphen or the minus sign that it starts with, or 0. */
size_t minus_length(const char *text);

/* Whether it is a number, be it ambiguous or not. */
bool is_number(const char *text);

/* Returns NULL, or why it is refused. */
const char *number_parse(const char *text, decimal_marks marks, double *value);

#endif
