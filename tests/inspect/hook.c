#include "support/tasks.h"

#include <stdio.h>

static char seen[512];

static int note_step(const gears_step *step, void *user) {
    REQUIRE(user == seen);
    size_t used = strlen(seen);
    if (step->has_run) {
        const char *end = step->status == GEARS_OK ? "end" : "failure";
        snprintf(seen + used, sizeof seen - used, ">%s ", step->next ? step->next->name : end);
    } else {
        snprintf(seen + used, sizeof seen - used, "%d:%s", (int)step->task, step->code->name);
    }
    REQUIRE(gears_cancel(NULL) != GEARS_OK); /* it overwrites the error text */
    return GEARS_OK;
}

GEARS_CODE(last, gears_no_frame, frame) {
    return gears_exit(ctx);
}

GEARS_CODE(middle, gears_no_frame, frame) {
    return gears_goto(ctx, &last);
}

GEARS_CODE(parent, gears_no_frame, frame) {
    gears_spawn(ctx, &last, NULL);
    return gears_join(ctx, &middle);
}

static void start_with_hook(gears_hook *hook, size_t workers) {
    start_runtime_with(
        (gears_runtime_options){.workers = workers, .hook = hook, .hook_user = seen});
}

TEST(a_hook_sees_each_segment_before_and_after) {
    start_with_hook(note_step, 1);
    SUBMIT(.code = &parent);
    finish_runtime();
    ck_assert_str_eq(seen, "1:parent>middle 2:last>end 1:middle>last 1:last>end ");
}

TEST(so_does_that_of_a_lone_context) {
    gears_context *context = NULL;
    REQUIRE_OK(gears_context_create(
        &(gears_context_options){.code = &middle, .hook = note_step, .hook_user = seen}, &context));
    REQUIRE_OK(gears_context_run(context));
    gears_context_destroy(context);
    ck_assert_str_eq(seen, "1:middle>last 1:last>end ");
}

TEST(a_failure_keeps_its_message_whatever_the_hook_calls) {
    start_with_hook(note_step, 1);
    SUBMIT(FAILING(7));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 7");
    stop_runtime();
    ck_assert_str_eq(seen, "1:fail_with>failure ");
}

static int refuse_all(const gears_step *step, void *user) {
    (void)user;
    return gears_fail(step->ctx, "injected at %d", (int)*numbers_in(step->ctx, 0));
}

TEST(a_hook_can_fail_a_task_but_not_an_acquire_or_a_destroy) {
    start_with_hook(refuse_all, 2);
    gears_gear *number = make_number(5);
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED,
                  "'count_run' failed: injected at 5");
    REQUIRE(runs == 0 && read_number(number, 0) == 5);
    REQUIRE_OK(gears_destroy(scope, number));
    finish_runtime();
}

static atomic_int calls;

static int count_call(const gears_step *step, void *user) {
    (void)user;
    calls += step->code == &count_run;
    return GEARS_OK;
}

GEARS_CODE(spawn_many, gears_no_frame, frame) {
    for (int child = 0; child < 1000; child++) {
        gears_spawn(ctx, &count_run, NULL);
    }
    return gears_exit(ctx);
}

TEST(no_fast_path_bypasses_the_hook) {
    start_with_hook(count_call, 4);
    gears_scope *recorder = begin_recording();
    for (int task = 0; task < 1000; task++) {
        SUBMIT(.code = &count_run);
        RECORD(recorder, .code = &count_run);
    }
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    SUBMIT(.code = &spawn_many);
    SUBMIT(.code = &count_run, .flags = GEARS_BLOCKING);
    finish_runtime();
    REQUIRE(runs == 3001 && calls == 2 * runs);
}
