/* Spawning and joining children that declare no gears. */
#include "task/task.h"

#include "support/tasks.h"
#include "support/watch.h"

typedef struct {
    int depth;
    int width;
    long *out;
    long parts[2];
} tree_frame;

GEARS_CODE(add_parts, tree_frame, f) {
    *f->out = 1 + f->parts[0] + f->parts[1];
    return gears_exit(ctx);
}

GEARS_CODE(count_nodes, tree_frame, f) {
    for (int index = 0; f->depth > 0 && index < f->width; index++) {
        gears_spawn(ctx, &count_nodes,
                    &(tree_frame){f->depth - 1, f->width, &f->parts[index], {0}});
    }
    return gears_join(ctx, &add_parts);
}

static long nodes_counted(size_t workers, int depth, int width) {
    long nodes = 0;
    start_runtime(workers);
    SUBMIT(.code = &count_nodes, .arguments = &(tree_frame){depth, width, &nodes, {0}});
    finish_runtime();
    return nodes;
}

TEST_EACH(a_tree_of_spawns_joins_every_child, 4) {
    ck_assert_int_eq(nodes_counted((size_t)1 << _i, 15, 2), 65535);
}

TEST(joins_nest_100000_deep_on_one_worker) {
    ck_assert_int_eq(nodes_counted(1, 100000, 1), 100001);
}

GEARS_CODE(spawn_four_at_gate, gears_no_frame, frame) {
    for (int index = 0; index < 4; index++) {
        gears_spawn(ctx, &wait_at_gate, NULL);
    }
    return gears_exit(ctx);
}

TEST(sleeping_workers_wake_and_steal) {
    start_runtime(4);
    test_sleep_ms(20);
    SUBMIT(.code = &spawn_four_at_gate);
    test_await(&at_gate, 4);
    REQUIRE_ERROR(gears_wait(scope, 0), GEARS_ERROR_TIMEOUT, NULL);
    gate = 1;
    finish_runtime();
}

GEARS_CODE(count_late, gears_no_frame, frame) {
    test_sleep_ms(10);
    return gears_goto(ctx, &count_run);
}

static void require_child_done(void *cleanups) {
    REQUIRE(runs == 1);
    count_cleanup(cleanups);
}

static atomic_int cleanups;

GEARS_CODE(leave_child_behind, bool, fails) {
    gears_defer(ctx, require_child_done, &cleanups);
    gears_spawn(ctx, &count_late, NULL);
    return *fails ? gears_fail(ctx, "early") : gears_exit(ctx);
}

TEST_EACH(exit_and_failure_join_before_the_cleanups, 2) {
    start_runtime(2);
    SUBMIT(.code = &leave_child_behind, .arguments = &(bool){_i});
    ck_assert_int_eq(gears_wait(scope, GEARS_FOREVER), _i ? GEARS_ERROR_FAILED : GEARS_OK);
    ck_assert_int_eq(cleanups, 1);
    stop_runtime();
}

GEARS_CODE(spawn_and_return, gears_no_frame, frame) {
    gears_spawn(ctx, &count_late, NULL);
    return gears_exit(ctx);
}

GEARS_CODE(after_sub_chain, gears_no_frame, frame) {
    REQUIRE(runs == 1);
    gears_spawn(ctx, &wait_at_gate, NULL);
    return gears_call(ctx, &count_run, NULL, &count_run);
}

GEARS_CODE(call_spawner, gears_no_frame, frame) {
    return gears_call(ctx, &spawn_and_return, NULL, &after_sub_chain);
}

TEST(a_sub_chain_joins_when_it_returns_only_if_it_spawned) {
    start_runtime(2);
    SUBMIT(.code = &call_spawner);
    test_await(&runs, 3);
    gate = 1;
    finish_runtime();
}

GEARS_CODE(spawn_nothing, int, ending) {
    gears_spawn(ctx, NULL, NULL);
    if (*ending == 0) {
        return gears_suspend(ctx, &count_run);
    }
    return *ending == 1 ? gears_join(ctx, &count_run) : gears_exit(ctx);
}

TEST_EACH(a_refused_spawn_fails_its_parent_at_a_suspension_join_or_exit, 3) {
    start_runtime(1);
    SUBMIT(.code = &spawn_nothing, .arguments = &_i);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "was refused");
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

/* It sets the counts as if nearly 2^31 children had come and gone. */
GEARS_CODE(spawn_past_the_count, gears_no_frame, frame) {
    task_of_context(ctx)->spawned = INT32_MAX - 5;
    task_of_context(ctx)->join_count = -(INT32_MAX - 5);
    for (int index = 0; index < 10; index++) {
        REQUIRE_OK(gears_spawn(ctx, &count_run, NULL));
    }
    return gears_exit(ctx);
}

TEST(a_task_may_spawn_for_ever_with_no_join) {
    start_runtime(2);
    SUBMIT(.code = &spawn_past_the_count);
    finish_runtime();
    ck_assert_int_eq(runs, 10);
}

static atomic_int stolen;

GEARS_CODE(note_theft, gears_no_frame, frame) {
    stolen++;
    return gears_exit(ctx);
}

/* The other worker is kept away while quick children come and go, so that this one closes its
 * deque. Then this one stays in a segment, and pops nothing. */
GEARS_CODE(spawn_and_then_stay, int, rounds) {
    if (--*rounds > 0) {
        gears_spawn(ctx, &count_run, NULL);
        return gears_join(ctx, &spawn_and_then_stay);
    }
    gears_spawn(ctx, &note_theft, NULL);
    gears_spawn(ctx, &note_theft, NULL);
    gate = 1;
    test_await(&stolen, 2);
    return gears_exit(ctx);
}

TEST_EACH(children_are_stolen_from_a_worker_that_has_long_had_no_thief, 2) {
    start_runtime(2);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    if (_i == 1) {
        watch_refuse_membarrier();
    }
    SUBMIT(.code = &spawn_and_then_stay, .arguments = &(int){20000});
    finish_runtime();
    ck_assert_int_eq(stolen, 2);
}
