/* The macros of resumable.h. tests/api/headers.py has the traps that compilers refuse. */
#include "support/tasks.h"

#include <gears/resumable.h>

GEARS_CODE(work, int, round) {
    runs += *round;
    return gears_exit(ctx);
}

typedef struct {
    gears_resume_point point;
    int round;
} clock_frame;

GEARS_CODE(tick, clock_frame, f) {
    GEARS_RESUMABLE(f->point) {
        for (f->round = 0; f->round < 10; f->round++) {
            gears_spawn(ctx, &work, &f->round);
            GEARS_WAIT(gears_join);
            GEARS_WAIT(gears_sleep, 1);
        }
    }
}

static int count_ticks(const gears_step *step, void *count) {
    *(atomic_int *)count += step->code == &tick && step->has_run;
    return GEARS_OK;
}

TEST(a_loop_goes_on_after_each_wait_and_each_stretch_is_a_step) {
    atomic_int steps = 0;
    start_runtime_with((gears_runtime_options){.hook = count_ticks, .hook_user = &steps});
    SUBMIT(.code = &tick);
    finish_runtime();
    REQUIRE(runs == 45 && steps == 21);
}

typedef struct {
    gears_resume_point point;
    int depth;
} walk_frame;

GEARS_CODE(count_leaves, walk_frame, f) {
    GEARS_RESUMABLE(f->point) {
        if (f->depth == 0) {
            runs++;
            break;
        }
        GEARS_WAIT(gears_call, &count_leaves, &(walk_frame){.point = 0, .depth = f->depth - 1});
        f->depth--;
        return gears_goto(ctx, &count_leaves);
    }
}

TEST(in_a_lone_context_it_calls_itself_starts_again_by_a_goto_and_exits_by_a_break) {
    REQUIRE_OK(gears_run(&count_leaves, &(walk_frame){.depth = 10}));
    ck_assert_int_eq(runs, 1024);
}

GEARS_CODE(wait_in_wide_switch, clock_frame, f) {
    GEARS_RESUMABLE(f->point) {
        switch ((int64_t)f->round) {
        default:
            GEARS_WAIT(gears_join);
            runs++;
        }
    }
}

TEST(a_wait_in_a_switch_that_the_compiler_lets_through_fails_with_its_line) {
    REQUIRE_ERROR(gears_run(&wait_in_wide_switch, NULL), GEARS_ERROR_FAILED, "no wait at line");
    ck_assert_int_eq(runs, 0);
}
