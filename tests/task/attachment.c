/* A failure carries an attachment wherever it goes, and releases it once. */
#include "support/tasks.h"
#include "support/watch.h"

#include <limits.h>

typedef struct {
    gears_attachment base;
    atomic_int reports;
    atomic_int releases;
} counted;

static void count_report(gears_attachment *attachment) {
    atomic_fetch_add(&((counted *)attachment)->reports, 1);
}

static void count_release(gears_attachment *attachment) {
    atomic_fetch_add(&((counted *)attachment)->releases, 1);
}

static counted first = {.base = {count_report, count_release}};
static counted second = {.base = {count_report, count_release}};

static bool has_counts(counted *subject, int reports, int releases) {
    return atomic_load(&subject->reports) == reports && atomic_load(&subject->releases) == releases;
}

GEARS_CODE(attach, counted *, subject) {
    return gears_fail_with(ctx, &(*subject)->base, "100% wrong");
}

#define ATTACHING(subject)                                                                         \
    .code = &attach, .arguments = (counted *[]) {                                                  \
        &(subject)                                                                                 \
    }

TEST(a_wait_reports_only_the_attachment_of_the_earliest_failure_and_then_releases_it) {
    start_runtime(2);
    SUBMIT(ATTACHING(first), .priority = GEARS_LOW);
    SUBMIT(ATTACHING(second));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "failed: 100% wrong");
    REQUIRE(has_counts(&first, 1, 1) && has_counts(&second, 0, 1));
    finish_runtime();
}

TEST(poison_keeps_it_until_the_gear_is_overwritten) {
    start_runtime(2);
    gears_gear *gear = make_number(0);
    SUBMIT(ATTACHING(first), GEARS_USES(gears_write(gear)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, NULL);
    require_poisoned(gear, "100% wrong");
    REQUIRE(has_counts(&first, 2, 0));
    SUBMIT(.code = &set_number, .arguments = &(int64_t){1}, GEARS_USES(gears_write(gear)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(has_counts(&first, 2, 1));
    finish_runtime();
}

GEARS_CODE(look_at_outcome, gears_outcome, outcome) {
    REQUIRE(outcome->attachment == &first.base && has_counts(&first, 0, 0));
    return gears_exit(ctx);
}

GEARS_CODE(try_child, gears_outcome, outcome) {
    SUBMIT_CHILD(ATTACHING(first));
    return gears_try_join(ctx, GEARS_FOREVER, outcome, &look_at_outcome);
}

TEST(the_outcome_of_a_join_has_it) {
    start_runtime(2);
    SUBMIT(.code = &try_child);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(has_counts(&first, 0, 1));
    finish_runtime();
}

GEARS_CODE(attach_twice_and_exit, gears_no_frame, frame) {
    REQUIRE_ERROR(gears_fail_with(ctx, NULL, ""), GEARS_ERROR_INVALID, "attachment");
    REQUIRE(gears_fail_with(ctx, &first.base, NULL) == GEARS_ERROR_FAILED);
    REQUIRE(gears_fail_with(ctx, &second.base, NULL) == GEARS_ERROR_FAILED);
    return gears_exit(ctx);
}

TEST(one_that_no_failure_takes_is_released_with_its_context) {
    REQUIRE_OK(gears_run(&attach_twice_and_exit, NULL));
    REQUIRE(has_counts(&first, 0, 1) && has_counts(&second, 0, 1));
}

GEARS_CODE(attach_with_no_memory, int, successes) {
    watch_fail_allocations(*successes, LONG_MAX);
    return gears_fail_with(ctx, &first.base, "wrong");
}

TEST_EACH(it_is_released_if_there_is_no_memory_for_it_or_for_the_failure, 2) {
    start_runtime(1);
    SUBMIT(.code = &attach_with_no_memory, .arguments = &_i);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_MEMORY, NULL);
    REQUIRE(watch_stop_failing() && has_counts(&first, 0, 1));
    finish_runtime();
}
