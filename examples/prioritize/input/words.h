/* The words that people put in their tables. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_WORDS_H
#define EXAMPLES_PRIORITIZE_INPUT_WORDS_H

#include "common/lines.h"

#include <string.h>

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

#endif
