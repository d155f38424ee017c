/* A task takes its children's failure as a value. */
#include "support/tasks.h"

#include <gears/resumable.h>

typedef struct {
    gears_resume_point point;
    int variant;
    gears_outcome outcome;
    gears_gear *parts[2];
} parent_frame;

#define PARENT(segment)                                                                            \
    .code = &(segment), .arguments = &(parent_frame) {                                             \
        .variant = _i                                                                              \
    }

GEARS_CODE(retry, parent_frame, f) {
    gears_gear *answer = gears_slot_gear(ctx, 0);
    GEARS_RESUMABLE(f->point) {
        SUBMIT_CHILD(FAILING(1), GEARS_USES(gears_write(answer)));
        SUBMIT_CHILD(FAILING(2));
        SUBMIT_CHILD(DIGIT(5), GEARS_USES(gears_update(gears_slot_gear(ctx, 1))));
        GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_FAILED && strstr(f->outcome.message, "error 1"));
        SUBMIT_CHILD(DIGIT(1), GEARS_USES(gears_update(answer)));
        GEARS_WAIT(gears_try_join, HOUR_MS, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_SKIPPED && strstr(f->outcome.message, "error 1"));
        if (f->variant) {
            SUBMIT_CHILD(.code = &set_number, .arguments = &(int64_t){7},
                         GEARS_USES(gears_write(answer)));
        }
        GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_OK && *f->outcome.message == '\0');
    }
}

TEST_EACH(what_a_failed_child_wrote_is_poisoned_until_a_retry_and_nothing_else_is, 2) {
    start_runtime(2);
    gears_gear *answer = make_number(0);
    gears_gear *other = make_number(1);
    SUBMIT(PARENT(retry), GEARS_USES(gears_update(answer), gears_update(other)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_eq(read_number(other, 0), 15);
    if (_i) {
        ck_assert_int_eq(read_number(answer, 0), 7);
    } else {
        require_poisoned(answer, "error 1");
    }
    finish_runtime();
}

GEARS_CODE(fail_in_a_part, parent_frame, f) {
    gears_gear *whole = gears_slot_gear(ctx, 0);
    GEARS_RESUMABLE(f->point) {
        if (f->variant) {
            SUBMIT_CHILD(FAILING(1), GEARS_USES(gears_write(whole)));
        }
        REQUIRE_OK(gears_split(gears_scope_of(ctx), whole, 2, f->parts));
        SUBMIT_CHILD(FAILING(2), GEARS_USES(gears_write(f->parts[1])));
        GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
        for (int part = 0; f->variant && part < 2; part++) {
            SUBMIT_CHILD(.code = &set_number, .arguments = &(int64_t){7},
                         GEARS_USES(gears_write(f->parts[part])));
        }
    }
}

TEST_EACH(a_gear_that_the_parent_split_is_left_poisoned_exactly_if_a_part_is, 2) {
    start_runtime(2);
    gears_gear *whole = make_vector(2);
    SUBMIT(PARENT(fail_in_a_part), GEARS_USES(gears_update(whole)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    if (_i) {
        ck_assert_int_eq(read_number(whole, 1), 7);
    } else {
        require_poisoned(whole, "error 2");
    }
    finish_runtime();
}

GEARS_CODE(swallow_failure, parent_frame, f) {
    SUBMIT_CHILD(FAILING(5), GEARS_USES(gears_write(gears_slot_gear(ctx, 0))));
    return gears_try_join(ctx, GEARS_FOREVER, &f->outcome, &count_run);
}

GEARS_CODE(lend_a_part, parent_frame, f) {
    REQUIRE_OK(gears_split(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 2, f->parts));
    SUBMIT_CHILD(.code = &swallow_failure, GEARS_USES(gears_write(f->parts[0])));
    return gears_exit(ctx);
}

TEST(so_is_one_that_an_ancestor_split_which_saw_no_failure) {
    start_runtime(2);
    gears_gear *whole = make_vector(2);
    SUBMIT(.code = &lend_a_part, GEARS_USES(gears_update(whole)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    require_poisoned(whole, "error 5");
    finish_runtime();
}

GEARS_CODE(lose_a_contribution, parent_frame, f) {
    GEARS_RESUMABLE(f->point) {
        SUBMIT_CHILD(FAILING(3),
                     GEARS_USES(gears_reduce(gears_slot_gear(ctx, 0), GEARS_SUM(int64_t))));
        GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_FAILED);
    }
}

TEST_EACH(a_failed_contribution_poisons_the_result_although_the_parent_goes_on, 2) {
    start_runtime(2);
    gears_gear *total = make_number(0);
    SUBMIT(PARENT(lose_a_contribution),
           GEARS_USES(_i ? gears_reduce(total, GEARS_SUM(int64_t)) : gears_update(total)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), _i ? GEARS_ERROR_SKIPPED : GEARS_OK, NULL);
    require_poisoned(total, "error 3");
    finish_runtime();
}

GEARS_CODE(try_and_then_join, parent_frame, f) {
    GEARS_RESUMABLE(f->point) {
        GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
        if (f->variant) {
            gears_spawn(ctx, NULL, NULL);
            GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
        } else {
            SUBMIT_CHILD(FAILING(4));
            GEARS_WAIT(gears_join);
        }
        runs++;
    }
}

TEST_EACH(a_later_plain_join_and_a_refused_child_still_fail_the_task, 2) {
    start_runtime(2);
    SUBMIT(PARENT(try_and_then_join));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), _i ? GEARS_ERROR_INVALID : GEARS_ERROR_FAILED,
                  _i ? "was refused" : "error 4");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

GEARS_CODE(join_waiters, parent_frame, f) {
    GEARS_RESUMABLE(f->point) {
        SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_needs(1)));
        GEARS_WAIT(gears_try_join, f->variant ? HOUR_MS : 20, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_TIMEOUT && runs == 0);
        SUBMIT_CHILD(.code = &count_run);
    }
}

TEST(at_the_timeout_the_children_are_cancelled_and_until_then_there_is_no_stall) {
    start_runtime(2);
    SUBMIT(.code = &join_waiters);
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

TEST_EACH(the_tasks_own_cancellation_and_teardown_are_not_outcomes, 2) {
    start_runtime(2);
    SUBMIT(.code = &join_waiters, .arguments = &(parent_frame){.variant = 1});
    await_parked(1);
    if (_i) {
        REQUIRE_OK(gears_cancel(scope));
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, NULL);
    }
    stop_runtime();
    ck_assert_int_eq(runs, 0);
}

GEARS_CODE(race_with_timeout, parent_frame, f) {
    GEARS_RESUMABLE(f->point) {
        for (f->variant = 0; f->variant < 300; f->variant++) {
            SUBMIT_CHILD(NAP(0));
            GEARS_WAIT(gears_try_join, 0, &f->outcome);
            REQUIRE(f->outcome.status == GEARS_OK || f->outcome.status == GEARS_ERROR_TIMEOUT);
            at_gate += f->outcome.status == GEARS_OK;
        }
    }
}

TEST(a_join_that_races_with_its_timeout_succeeds_exactly_if_its_child_has) {
    start_runtime(4);
    for (int task = 0; task < 8; task++) {
        SUBMIT(.code = &race_with_timeout);
    }
    finish_runtime();
    ck_assert_int_eq(runs, at_gate);
}

GEARS_CODE(misuse, parent_frame, f) {
    return gears_try_join(ctx, 1, f->variant ? NULL : &f->outcome, NULL);
}

TEST_EACH(it_needs_a_task_a_next_and_a_place_for_the_outcome, 2) {
    start_runtime(1);
    REQUIRE_ERROR(gears_run(&misuse, NULL), GEARS_ERROR_INVALID, "gears_try_join");
    SUBMIT(PARENT(misuse));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  _i ? "outcome is NULL" : "segment is NULL");
    finish_runtime();
}
