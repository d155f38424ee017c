/* A task cancels its children, and a piece stops its loop. */
#include "support/workers.h"

#include <gears/resumable.h>

typedef struct {
    gears_resume_point point;
    int variant;
    gears_outcome outcome;
} parent_frame;

static gears_token *tokens[2];
static atomic_int token_count;

GEARS_CODE(suspend, gears_no_frame, frame) {
    REQUIRE_OK(gears_token_create(ctx, NULL, 0, &tokens[token_count++]));
    return gears_suspend(ctx, &count_run);
}

/* It has three waiting descendants, of which two are suspended. */
GEARS_CODE(wait_in_three_ways, gears_no_frame, frame) {
    gears_spawn(ctx, &suspend, NULL);
    SUBMIT_CHILD(NAP(HOUR_MS));
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_needs(1)));
    return gears_exit(ctx);
}

GEARS_CODE(cancel_on_request, parent_frame, f) {
    GEARS_RESUMABLE(f->point) {
        gears_spawn(ctx, &wait_in_three_ways, NULL);
        GEARS_WAIT(gears_await, gears_needs(100 + (uint64_t)f->variant), NULL);
        REQUIRE_OK(gears_cancel_children(gears_scope_of(ctx)));
        REQUIRE(!gears_is_cancelled(ctx));
        SUBMIT_CHILD(.code = &count_run);
        GEARS_WAIT(gears_try_join, GEARS_FOREVER, &f->outcome);
        REQUIRE(f->outcome.status == GEARS_ERROR_CANCELLED);
        at_gate++;
        SUBMIT_CHILD(.code = &count_run);
    }
}

TEST(it_ends_the_waits_of_all_descendants_until_the_join_and_spares_the_siblings) {
    start_runtime(2);
    for (int variant = 0; variant < 2; variant++) {
        SUBMIT(.code = &cancel_on_request, .arguments = &(parent_frame){.variant = variant});
        await_parked(2 * (size_t)variant + 2);
    }
    keep_number(100, 0);
    test_await(&runs, 1);
    REQUIRE_ERROR(gears_resume(tokens[0], NULL), GEARS_ERROR_CANCELLED, NULL);
    REQUIRE_OK(gears_resume(tokens[1], NULL));
    keep_number(1, 0);
    test_await(&runs, 3);
    ck_assert_int_eq(at_gate, 1);
    keep_number(101, 0);
    finish_runtime();
    ck_assert_int_eq(runs, 4);
}

GEARS_CODE(cancel_a_writer, parent_frame, f) {
    GEARS_RESUMABLE(f->point) {
        SUBMIT_CHILD(DIGIT(1), GEARS_USES(gears_update(gears_slot_gear(ctx, 1))));
        GEARS_WAIT(gears_await, gears_read(gears_slot_gear(ctx, 1)), NULL);
        SUBMIT_CHILD(NAP(HOUR_MS), GEARS_USES(gears_write(gears_slot_gear(ctx, 0))));
        REQUIRE_OK(gears_cancel_children(gears_scope_of(ctx)));
        GEARS_WAIT(gears_await, gears_read(gears_slot_gear(ctx, f->variant == 2 ? 0 : 1)), NULL);
        if (f->variant == 1) {
            GEARS_WAIT(gears_join);
        }
        runs++;
    }
}

TEST_EACH(an_exit_or_a_plain_join_succeeds_and_only_what_was_not_written_is_poisoned, 2) {
    start_runtime(2);
    gears_gear *gears[] = {make_number(0), make_number(4)};
    SUBMIT(.code = &cancel_a_writer, .arguments = &(parent_frame){.variant = _i},
           GEARS_USES(gears_update(gears[0]), gears_update(gears[1])));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    require_poisoned(gears[0], "cancelled");
    REQUIRE(read_number(gears[1], 0) == 41 && runs == 1);
    finish_runtime();
}

TEST(to_await_what_a_cancelled_child_was_to_write_fails_the_task) {
    start_runtime(2);
    SUBMIT(.code = &cancel_a_writer, .arguments = &(parent_frame){.variant = 2},
           GEARS_USES(gears_update(make_number(0)), gears_update(make_number(0))));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SKIPPED, "cancelled");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

GEARS_CODE(cancel_and_fail, gears_scope *, parent) {
    REQUIRE_OK(gears_cancel_children(*parent));
    return gears_fail(ctx, "all the same");
}

GEARS_CODE(have_failing_canceller, gears_no_frame, frame) {
    SUBMIT_CHILD(NAP(HOUR_MS));
    gears_spawn(ctx, &cancel_and_fail, &(gears_scope *){gears_scope_of(ctx)});
    return gears_join(ctx, &count_run);
}

TEST(a_childs_real_failure_is_not_hidden) {
    start_runtime(2);
    SUBMIT(.code = &have_failing_canceller);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "all the same");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

GEARS_CODE(cancel_nobody, gears_no_frame, frame) {
    REQUIRE_OK(gears_cancel_children(gears_scope_of(ctx)));
    return gears_exit(ctx);
}

GEARS_CODE(have_idle_cancellers, gears_no_frame, frame) {
    gears_spawn(ctx, &cancel_nobody, NULL);
    gears_spawn(ctx, &cancel_nobody, NULL);
    return gears_join(ctx, &count_run);
}

TEST(the_fast_paths_are_open_again_once_each_canceller_has_ended) {
    start_runtime(1);
    SUBMIT(.code = &have_idle_cancellers);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(runs == 1 && !outer_has_cancellations(scope->outer));
    REQUIRE_ERROR(gears_cancel_children(scope), GEARS_ERROR_INVALID, "a task's scope");
    REQUIRE_ERROR(gears_cancel_children(NULL), GEARS_ERROR_INVALID, "NULL");
    finish_runtime();
}

typedef struct {
    gears_scope *top;
    int depth;
} level_frame;

/* To look at all its ancestors from each level would outlast the test. */
GEARS_CODE(descend, level_frame, f) {
    f->top = f->top ? f->top : gears_scope_of(ctx);
    if (f->depth == 0) {
        REQUIRE_OK(gears_cancel_children(f->top));
        return gears_exit(ctx);
    }
    gears_spawn(ctx, &descend, &(level_frame){f->top, f->depth - 1});
    SUBMIT_CHILD(NAP(HOUR_MS));
    return gears_join(ctx, &count_run);
}

TEST(a_deep_tree_is_cancelled_from_its_last_leaf_and_its_root_goes_on) {
    start_runtime(2);
    SUBMIT(.code = &descend, .arguments = &(level_frame){.depth = SANITIZED ? 10000 : 200000});
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

/* ---- Asking. */

GEARS_CODE(work_until_cancelled, int, result) {
    at_gate++;
    while (!gears_is_cancelled(ctx)) {
    }
    return *result ? *result : gears_exit(ctx);
}

GEARS_CODE(cancel_busy_child, int, result) {
    SUBMIT_CHILD(.code = &work_until_cancelled, .arguments = result,
                 GEARS_USES(gears_update(gears_slot_gear(ctx, 0))));
    test_await(&at_gate, 1);
    REQUIRE_OK(gears_cancel_children(gears_scope_of(ctx)));
    return gears_exit(ctx);
}

TEST_EACH(a_long_segment_that_is_told_ends_as_cancelled_whatever_it_returns, 4) {
    start_runtime(2);
    gears_gear *gear = make_number(0);
    SUBMIT(.code = _i / 2 ? &cancel_busy_child : &work_until_cancelled,
           .arguments = &(int){_i % 2 ? GEARS_ERROR_CANCELLED : 0}, GEARS_USES(gears_update(gear)));
    if (_i / 2 == 0) {
        test_await(&at_gate, 1);
        REQUIRE_OK(gears_cancel(scope));
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), _i / 2 ? GEARS_OK : GEARS_ERROR_CANCELLED,
                  NULL);
    require_poisoned(gear, "cancelled");
    finish_runtime();
}

/* ---- Stopping a loop. */

typedef struct {
    gears_range range;
    int stops_after;
} piece_frame;

GEARS_CODE(count_until_stopped, piece_frame, f) {
    ++*numbers_in(ctx, 0);
    if (++runs == f->stops_after) {
        REQUIRE_OK(gears_stop_loop(ctx));
        REQUIRE(gears_is_cancelled(ctx));
    }
    return gears_exit(ctx);
}

TEST_EACH(a_stopped_loop_succeeds_and_reduces_what_its_pieces_have_contributed, 8) {
    start_runtime(_i % 2 ? 4 : 1);
    gears_gear *total = make_vector(_i / 2 == 3 ? 1000 : 1);
    gears_gear *written = make_number(5);
    SUBMIT(.code = &count_until_stopped,
           .arguments = &(piece_frame){{0, UINT64_C(1) << 40, 1}, 100},
           .flags = GEARS_LOOP | (_i / 2 == 1 ? GEARS_BLOCKING : 0),
           .priority = _i / 2 == 2 ? GEARS_HIGH : GEARS_NORMAL,
           GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t)), gears_update(written)));
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_eq(read_number(total, 0), runs);
    ck_assert_int_eq(read_number(written, 0), 5);
    REQUIRE(_i == 0 ? runs == 100 : runs >= 100);
    finish_runtime();
}

TEST(a_short_loop_that_runs_its_pieces_in_one_task_stops_too_and_the_next_is_whole) {
    start_runtime(1);
    gears_gear *total = make_number(0);
    for (int loop = 0; loop < 2; loop++) {
        REQUIRE_OK(make_history_short(&count_until_stopped, 32));
        SUBMIT(.code = &count_until_stopped, .arguments = &(piece_frame){{.end = 32}, 3},
               .flags = GEARS_LOOP, GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
        ck_assert_int_eq(read_number(total, 0), loop == 0 ? 3 : 35);
    }
    finish_runtime();
}

GEARS_CODE(stop_no_loop, gears_no_frame, frame) {
    REQUIRE(!gears_is_cancelled(ctx));
    return gears_stop_loop(ctx);
}

TEST(only_a_piece_can_stop_a_loop) {
    start_runtime(1);
    REQUIRE_ERROR(gears_run(&stop_no_loop, NULL), GEARS_ERROR_INVALID, "a piece of a loop");
    SUBMIT(.code = &stop_no_loop);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "a piece of a loop");
    finish_runtime();
}
