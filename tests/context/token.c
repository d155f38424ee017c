#include "support/tasks.h"

static gears_token *token;

GEARS_CODE(add_result, int, result) {
    runs += *result;
    return gears_exit(ctx);
}

GEARS_CODE(wait_for_result, int, result) {
    bool resumes_first = *result;
    REQUIRE_OK(gears_token_create(ctx, result, sizeof *result, &token));
    REQUIRE_ERROR(gears_token_create(ctx, NULL, 0, &token), GEARS_ERROR_INVALID, "has a token");
    if (resumes_first) {
        REQUIRE_OK(gears_resume(token, &(int){7}));
    }
    return gears_suspend(ctx, &add_result);
}

static gears_context *make_suspended(void) {
    gears_context *context = NULL;
    REQUIRE_OK(gears_context_create(&(gears_context_options){.code = &wait_for_result}, &context));
    ck_assert_int_eq(gears_context_run(context), GEARS_SUSPENDED);
    return context;
}

TEST(a_lone_context_goes_on_only_once_it_is_resumed) {
    gears_context *context = make_suspended();
    ck_assert_int_eq(gears_context_run(context), GEARS_SUSPENDED);
    REQUIRE_OK(gears_resume(token, &(int){5}));
    REQUIRE_OK(gears_context_run(context));
    ck_assert_int_eq(runs, 5);
    gears_context_destroy(context);
}

TEST(the_resume_may_come_first) {
    REQUIRE_OK(gears_run(&wait_for_result, &(int){true}));
    ck_assert_int_eq(runs, 7);
}

TEST(a_resume_after_the_context_is_gone_is_an_error) {
    gears_context_destroy(make_suspended());
    REQUIRE_ERROR(gears_resume(token, &(int){5}), GEARS_ERROR_CANCELLED, "ended");
    ck_assert_int_eq(runs, 0);
}

TEST(gears_run_does_not_wait_for_a_token) {
    REQUIRE_ERROR(gears_run(&wait_for_result, NULL), GEARS_ERROR_INVALID, "waits for a token");
    REQUIRE_ERROR(gears_resume(token, NULL), GEARS_ERROR_CANCELLED, NULL);
}
