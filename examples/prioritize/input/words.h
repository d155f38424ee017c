/* The separators and the words that people put in their tables. */
#ifndef EXAMPLES_PRIORITIZE_INPUT_WORDS_H
#define EXAMPLES_PRIORITIZE_INPUT_WORDS_H

#include "common/program.h"

#include <ctype.h>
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

#endif
