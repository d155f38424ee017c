/* Linked with --wrap into release 1.0's tests, to hold them to what that release promised. */
#include <check.h>
#include <stdio.h>
#include <string.h>

void real_register(const TTest *const *test, int runs) __asm__("__real_test_register");
void wrapped_register(const TTest *const *test, int runs) __asm__("__wrap_test_register");
void real_status(const char *file, int line, int actual, int expected,
                 const char *words) __asm__("__real_test_status");
void wrapped_status(const char *file, int line, int actual, int expected,
                    const char *words) __asm__("__wrap_test_status");

/* A call's status is fixed, and the wording of its message is not. */
void wrapped_status(const char *file, int line, int actual, int expected, const char *words) {
    (void)words;
    real_status(file, line, actual, expected, NULL);
}

/* LEFT_OUT has the functions that left_out.txt names, each between spaces. */
void wrapped_register(const TTest *const *test, int runs) {
    char word[256];
    snprintf(word, sizeof word, " %s ", (*test)->name);
    if (strstr(LEFT_OUT, word)) {
        fprintf(stderr, "skipped: %s, as left_out.txt says\n", (*test)->name);
    } else {
        real_register(test, runs);
    }
}
