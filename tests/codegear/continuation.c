#include "support/tasks.h"

typedef struct {
    long n;
    long *out;
    long below;
} sum_frame;

GEARS_CODE(add_own, sum_frame, f) {
    *f->out = f->n + f->below;
    return gears_exit(ctx);
}

GEARS_CODE(sum_to, sum_frame, f) {
    if (f->n == 0) {
        return gears_goto(ctx, &add_own);
    }
    return gears_call(ctx, &sum_to, &(sum_frame){.n = f->n - 1, .out = &f->below}, &add_own);
}

TEST(sub_chains_nest_a_million_deep_each_with_its_own_frame) {
    long sum = 0;
    REQUIRE_OK(gears_run(&sum_to, &(sum_frame){.n = 1000000, .out = &sum}));
    ck_assert_int_eq(sum, 500000500000);
}

GEARS_CODE(recurse_for_ever, gears_no_frame, frame) {
    REQUIRE_OK(gears_limit_heap(ctx, 1 << 20));
    return gears_call(ctx, &recurse_for_ever, NULL, &count_run);
}

TEST(endless_nesting_meets_the_limit) {
    REQUIRE_ERROR(gears_run(&recurse_for_ever, NULL), GEARS_ERROR_LIMIT, "limit");
    ck_assert_int_eq(runs, 0);
}

GEARS_CODE(leave_for_failure, gears_no_frame, frame) {
    return gears_exit_to(ctx, &fail_with);
}

GEARS_CODE(call_leaver, int, number) {
    return gears_call(ctx, &leave_for_failure, NULL, &count_run);
}

TEST(a_sub_chain_may_choose_another_continuation) {
    REQUIRE_ERROR(gears_run(&call_leaver, &(int){8}), GEARS_ERROR_FAILED, "error 8");
    REQUIRE_ERROR(gears_run(&leave_for_failure, NULL), GEARS_ERROR_INVALID, "no sub-chain");
    ck_assert_int_eq(runs, 0);
}
