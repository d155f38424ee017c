/* gears_replay_while on the cores. */
#include "support/tasks.h"

#include <gears/reduce.h>

GEARS_CODE(count_down, uint32_t, fails_at) {
    uint32_t *count = gears_slot(ctx, 0)->array.pointer;
    runs++;
    return --*count == *fails_at ? gears_fail(ctx, "at %u", *count) : gears_exit(ctx);
}

/* A round appends the digit 1 to the number, and takes 1 off the count. */
static gears_graph *record_round(gears_access number, gears_gear *count, uint32_t fails_at) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, DIGIT(1), GEARS_USES(number));
    RECORD(recorder, .code = &count_down, .arguments = &fails_at, GEARS_USES(gears_update(count)));
    return end_recording(recorder);
}

TEST(a_loop_ends_by_its_most_or_its_flag_and_outlives_its_graph) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(5);
    gears_graph *graph = record_round(gears_update(number), count, UINT32_MAX);
    const uint64_t mosts[] = {0, 2, UINT64_MAX};
    for (size_t index = 0; index < 3; index++) {
        REQUIRE_OK(gears_replay_while(scope, graph, count, mosts[index]));
        SUBMIT(DIGIT(7), GEARS_USES(gears_update(number)));
    }
    gears_graph_destroy(graph);
    ck_assert_int_eq(read_number(number, 0), 71171117);
    finish_runtime();
}

TEST(a_reduction_ends_with_each_round) {
    start_runtime(2);
    gears_gear *total = make_number(0);
    gears_gear *count = make_count(50);
    gears_access sum = gears_reduce(total, GEARS_SUM(int64_t));
    SUBMIT(DIGIT(7), GEARS_USES(sum));
    REQUIRE_OK(gears_replay_while(scope, record_round(sum, count, UINT32_MAX), count, 100));
    ck_assert_int_eq(read_number(total, 0), 57);
    finish_runtime();
}

TEST(a_failure_ends_the_loop_and_poisons_all_that_it_writes) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(10);
    REQUIRE_OK(gears_replay_while(scope, record_round(gears_update(number), count, 7), count, 100));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "at 7");
    ck_assert_int_eq(runs, 3);
    require_poisoned(number, "at 7");
    finish_runtime();
}

TEST(a_cancellation_ends_a_loop_that_is_running_and_one_that_waits) {
    start_runtime(2);
    gears_gear *total = make_number(0);
    gears_gear *other = make_number(0);
    gears_gear *count = make_count(UINT32_MAX);
    gears_access sum = gears_reduce(total, GEARS_SUM(int64_t));
    REQUIRE_OK(gears_replay_while(scope, record_round(sum, count, 0), count, UINT64_MAX));
    REQUIRE_OK(gears_replay_while(scope, record_round(gears_update(other), count, 0), count, 1));
    test_await(&runs, 3);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "cancel");
    require_poisoned(total, "cancel");
    require_poisoned(other, "cancel");
    finish_runtime();
}

GEARS_CODE(loop_as_child, gears_graph *, graph) {
    gears_replay_while(gears_scope_of(ctx), *graph, gears_slot_gear(ctx, 0), 100);
    return gears_exit(ctx);
}

TEST(a_task_may_loop_over_the_gears_that_it_has_declared) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(3);
    gears_graph *graph = record_round(gears_update(number), count, UINT32_MAX);
    SUBMIT(.code = &loop_as_child, .arguments = &graph,
           GEARS_USES(gears_update(count), gears_update(number)));
    ck_assert_int_eq(read_number(number, 0), 111);
    SUBMIT(.code = &loop_as_child, .arguments = &graph, GEARS_USES(gears_update(count)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "neither made nor");
    finish_runtime();
}

TEST(a_loop_is_refused_for_a_flag_that_cannot_end_it_and_for_what_refuses_a_replay) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_gear *count = make_count(3);
    gears_graph *graph = record_round(gears_update(number), count, 0);
    REQUIRE_ERROR(gears_replay_while(scope, NULL, count, 1), GEARS_ERROR_INVALID, "graph is NULL");
    REQUIRE_ERROR(gears_replay_while(scope, graph, NULL, 1), GEARS_ERROR_INVALID, "is NULL");
    REQUIRE_ERROR(gears_replay_while(scope, graph, make_count(1), 1), GEARS_ERROR_INVALID,
                  "does not write it");
    REQUIRE_ERROR(gears_replay_while(scope, graph, number, 1), GEARS_ERROR_INVALID, "32-bit");
    REQUIRE_ERROR(gears_replay_while(begin_recording(), graph, count, 1), GEARS_ERROR_INVALID,
                  "cannot be recorded");
    REQUIRE_OK(gears_destroy(scope, number));
    REQUIRE_ERROR(gears_replay_while(scope, graph, count, 1), GEARS_ERROR_INVALID, "destroyed");
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}
