/* The words that people put in their tables. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_WORDS_H
#define EXAMPLES_PRIORITIZE_INPUT_WORDS_H

#include <stdbool.h>
#include <string.h>

#define NAME_HEADINGS "test|tests|name|test name|test_name|testname|test case|testcase|test id|id"
#define TIME_HEADINGS "time|times|duration|seconds|elapsed|runtime|cost"
#define TOTAL_HEADINGS "total|totals|grand total"

/* `choices` are parted by bars. Letter case does not matter. */
static inline bool is_one_of(const char *word, const char *choices) {
    while (*choices) {
        size_t length = strcspn(choices, "|");
        if (strncasecmp(word, choices, length) == 0 && word[length] == '\0') {
            return true;
        }
        choices += length + (choices[length] != '\0');
    }
    return false;
}

#endif
