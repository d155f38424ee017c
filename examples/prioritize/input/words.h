/* Helpers for text, and the words that people put in their tables. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_WORDS_H
#define EXAMPLES_PRIORITIZE_INPUT_WORDS_H

#include "common/lines.h"
#include "common/program.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_HEADINGS "test|tests|name|test name|test_name|testname|test case|testcase|test id|id"
#define TIME_HEADINGS "time|times|duration|seconds|elapsed|runtime|cost"
#define TOTAL_HEADINGS "total|totals|grand total|sum"

/* As is_one_of, for a heading, which may end in a unit, as "Time (s)" does. */
static inline bool is_heading_of(const char *heading, const char *choices) {
    char word[32];
    size_t length = strcspn(heading, "([");
    if (length >= sizeof word || strncmp(heading + length, "()", 2) == 0) {
        return false;
    }
    length -= length > 0 && heading[length - 1] == ' ';
    memcpy(word, heading, length);
    word[length] = '\0';
    return is_one_of(word, choices);
}

/* As asprintf, but it exits if there is no memory. */
__attribute__((format(printf, 1, 2))) static inline char *format_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
    va_end(arguments);
    return text;
}

#endif
