/* What every test file uses. A file is one program and one Check suite, and each test runs in a
 * process of its own. After each, no block or thread of the library may be left. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <gears/gears.h>

#include <check.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#else
#include <stdatomic.h>
#endif

void test_register(const TTest *const *test, int runs);

/* Defines a test that is run `runs` times, with `_i` counting from 0. */
#define TEST_EACH(name, runs)                                                                      \
    static void name##_body(int _i __attribute__((unused)));                                       \
    START_TEST(name) {                                                                             \
        name##_body(_i);                                                                           \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_register(void) {                               \
        test_register(&(name), runs);                                                              \
    }                                                                                              \
    static void name##_body(int _i __attribute__((unused)))

#define TEST(name) TEST_EACH(name, 1)

/* Check's own assertions write to a file each time that they pass, which is too slow for a loop. */
__attribute__((noreturn)) void test_fail(const char *file, int line, const char *what);
void test_status(const char *file, int line, int actual, int expected, const char *words);

#define REQUIRE(...) ((__VA_ARGS__) ? (void)0 : test_fail(__FILE__, __LINE__, #__VA_ARGS__))
#define REQUIRE_OK(call) test_status(__FILE__, __LINE__, (call), GEARS_OK, NULL)

/* The call returns `status`, and its message holds `words`. */
#define REQUIRE_ERROR(call, status, words) test_status(__FILE__, __LINE__, (call), status, words)

/* For the tests that make calls fail: returns the status of one that does. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int status = (call);                                                                       \
        if (status != GEARS_OK) {                                                                  \
            return status;                                                                         \
        }                                                                                          \
    } while (0)

/* A program whose tests cannot run here defines this, and returns the reason. */
const char *test_skip_reason(void) __attribute__((weak));

/* A program defines this for what must happen once, after it is known not to be skipped. */
void test_set_up(void) __attribute__((weak));

/* A program that must do more at a failure than end the test defines this. */
void test_on_failure(const char *file, int line, const char *what) __attribute__((weak));

/* A seeded number below `bound`. */
uint64_t test_random(uint64_t *state, uint64_t bound);

void test_sleep_ms(int milliseconds);

/* Keeps the core for that long. */
void test_spin_ns(int64_t nanoseconds);

/* A small number as an item for a queue or a tree, and back. */
void *test_item(size_t number);

static inline size_t test_number(const void *item) {
    return (size_t)(uintptr_t)item;
}

#ifdef __cplusplus
}
#else
/* Blocks until a counter has reached a value. */
void test_await(atomic_int *counter, int value);
#endif

#endif
