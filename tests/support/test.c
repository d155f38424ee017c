#include "support/test.h"

#include "support/watch.h"

#include <stdio.h>
#include <unistd.h>

enum {
    MAX_TESTS = 64,
    TIMEOUT_SECONDS = 120,
    EXIT_SKIPPED = 77
};

static struct {
    const TTest *const *test;
    int runs;
} registered[MAX_TESTS];
static size_t registered_count;

void test_register(const TTest *const *test, int runs) {
    if (registered_count == MAX_TESTS) {
        abort();
    }
    registered[registered_count].test = test;
    registered[registered_count++].runs = runs;
}

void test_fail(const char *file, int line, const char *what) {
    if (test_on_failure) {
        test_on_failure(file, line, what);
    }
    _ck_assert_failed(file, line, "failed", "%s", what);
    abort();
}

void test_status(const char *file, int line, int actual, int expected, const char *words) {
    if (actual == expected && (!words || strstr(gears_last_error(), words))) {
        return;
    }
    char what[1024];
    snprintf(what, sizeof what, "expected %s '%s', and got %s '%s'", gears_status_text(expected),
             words ? words : "", gears_status_text(actual), actual ? gears_last_error() : "");
    test_fail(file, line, what);
}

/* Knuth's MMIX generator, whose high bits are the good ones. */
uint64_t test_random(uint64_t *state, uint64_t bound) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state >> 32) % bound;
}

void test_spin_ns(int64_t nanoseconds) {
    gears_time time = {0};
    while (time.elapsed_ns < nanoseconds) {
        gears_time_start(&time);
        gears_time_stop(&time);
    }
}

void test_sleep_ms(int milliseconds) {
    usleep(1000 * (useconds_t)milliseconds);
}

void *test_item(size_t number) {
    return (void *)number; /* NOLINT(performance-no-int-to-ptr): it is never followed */
}

void test_await(atomic_int *counter, int value) {
    while (atomic_load(counter) < value) {
        usleep(50);
    }
}

static void require_nothing_left(void) {
    ck_assert_int_eq(watch_live_blocks(), 0);
    ck_assert_int_eq(watch_live_threads(), 0);
}

int main(int argc, char **argv) {
    const char *reason = test_skip_reason ? test_skip_reason() : NULL;
    if (reason) {
        printf("skipped: %s\n", reason);
        return EXIT_SKIPPED;
    }
    if (test_set_up) {
        test_set_up();
    }
    TCase *cases = tcase_create("all");
    tcase_set_timeout(cases, TIMEOUT_SECONDS);
    tcase_add_checked_fixture(cases, NULL, require_nothing_left);
    for (size_t index = 0; index < registered_count; index++) {
        const TTest *test = *registered[index].test;
        if (argc < 2 || strstr(test->name, argv[1])) {
            tcase_add_loop_test(cases, test, 0, registered[index].runs);
        }
    }
    Suite *suite = suite_create(argv[0]);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
