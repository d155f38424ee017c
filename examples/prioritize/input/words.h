/* Helpers for text, and the words that people put in their tables. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_WORDS_H
#define EXAMPLES_PRIORITIZE_INPUT_WORDS_H

#include "common/program.h"

#include <assert.h>
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLE_LINES 50 /* that tell a file's format */
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ID_SEPARATORS " \t,;"
#define FIELD_SEPARATORS "\t,;|"
#define NAME_HEADINGS "test|tests|name|test name|test_name|testname|test case|testcase|test id|id"
#define TIME_HEADINGS "time|times|duration|seconds|elapsed|runtime|cost"
#define TOTAL_HEADINGS "total|totals|grand total|sum"

/* The pattern of a heading, which may end in a unit, as "Time (s)" does. */
#define HEADING(words) "^(" words ")( ?[[(][^)].*)?$"

/* `pattern` is a POSIX extended regular expression, and letter case does not matter. It must be a
 * literal, since it is compiled once and known by its address. */
static inline bool matches(const char *text, const char *pattern) {
    static const char *patterns[16];
    static regex_t compiled[16];
    size_t index = 0;
    while (patterns[index] && patterns[index] != pattern) {
        index++;
        assert(index < sizeof patterns / sizeof *patterns);
    }
    if (!patterns[index] &&
        regcomp(&compiled[index], pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB)) {
        program_fail(EXIT_RUN_FAILED, "there is not enough memory");
    }
    patterns[index] = pattern;
    return regexec(&compiled[index], text, 0, NULL, 0) == 0;
}

#endif
