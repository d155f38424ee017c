/* The check's findings about the types of frames. */
#include "support/capture.h"
#include "support/tasks.h"

typedef struct {
    gears_code *next;
    gears_code *last;
} base_frame;

typedef struct {
    base_frame base;
    int more;
} derived_frame;

typedef struct {
    double x;
    double y;
} point_frame;

typedef struct {
    int counts[8];
} counts_frame;

GEARS_CODE(in_base, base_frame, f) {
    gears_code *next = f->next;
    *f = (base_frame){f->last, &count_run};
    return gears_goto(ctx, next);
}

GEARS_CODE(in_derived, derived_frame, f) {
    return gears_goto(ctx, &in_base);
}

GEARS_CODE(in_point, point_frame, f) {
    return gears_exit(ctx);
}

GEARS_CODE(in_counts, counts_frame, f) {
    return f->counts[0] ? gears_join(ctx, &in_point) : gears_goto(ctx, &in_point);
}

GEARS_CODE(call_point, counts_frame, f) {
    return gears_call(ctx, &in_point, NULL, &count_run);
}

typedef union {
    counts_frame counts;
    int64_t has_returned;
} wide_frame;

GEARS_DECLARE(in_wide, wide_frame);

GEARS_CODE(back_to_wide, counts_frame, f) {
    f->counts[0] = 1;
    return gears_goto(ctx, &in_wide);
}

GEARS_DEFINE(in_wide, wide_frame, f) {
    return f->has_returned ? gears_exit(ctx) : gears_goto(ctx, &back_to_wide);
}

static void start_checked(void) {
    start_runtime_with((gears_runtime_options){.workers = 2, .flags = GEARS_RUNTIME_CHECK});
    capture_begin();
}

TEST_EACH(a_type_that_cannot_lie_in_the_frame_is_a_finding, 2) {
    const char *words = "'in_counts', whose frame is 'counts_frame', goes on to 'in_point', which "
                        "takes it for 'point_frame': the types are unrelated";
    start_checked();
    SUBMIT(.code = &in_counts, .arguments = &(counts_frame){{_i}});
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, words);
    finish_runtime();
    REQUIRE(strstr(capture_end(), words));
}

TEST(another_type_of_the_same_size_is_printed_once_and_fails_nothing) {
    start_checked();
    SUBMIT(.code = &in_base, .arguments = &(base_frame){&in_point, NULL});
    SUBMIT(.code = &in_base, .arguments = &(base_frame){&in_point, NULL});
    finish_runtime();
    const char *printed = capture_end();
    REQUIRE(
        strstr(printed, "'base_frame', goes on to 'in_point', which takes it for 'point_frame'"));
    REQUIRE(strchr(printed, '\n')[1] == '\0');
}

TEST(a_frame_that_extends_another_a_sub_chain_and_no_frame_raise_no_alarm) {
    start_checked();
    SUBMIT(.code = &in_derived, .arguments = &(derived_frame){{&in_base, &in_derived}, 0});
    SUBMIT(.code = &in_wide);
    SUBMIT(.code = &call_point);
    SUBMIT(.code = &in_counts, .argument_size = 2 * sizeof(counts_frame));
    finish_runtime();
    ck_assert_str_eq(capture_end(), "");
    ck_assert_int_eq(runs, 2);
}
