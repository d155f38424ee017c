/* On one worker: what runs first, and that nothing waits for ever. */
#include "support/tasks.h"
#include "support/watch.h"

static int64_t history;

GEARS_CODE(note, int64_t, digit) {
    history = 10 * history + *digit;
    return gears_exit(ctx);
}

TEST(higher_priorities_start_first) {
    start_runtime(1);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    for (int64_t digit = 1; digit <= 6; digit++) {
        SUBMIT(.code = &note, .arguments = &digit, .priority = (gears_priority)(digit % 3 - 1));
    }
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(history, 251436);
}

static void submit_ranked(gears_scope *to, int64_t digit, gears_priority priority,
                          uint64_t precedence) {
    RECORD(to, .code = &note, .arguments = &digit, .priority = priority, .precedence = precedence);
}

TEST_EACH(a_precedence_ranks_tasks_within_their_priority_also_in_a_graph, 2) {
    start_runtime(1);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    gears_scope *to = _i ? begin_recording() : scope;
    submit_ranked(to, 9, GEARS_LOW, 1);
    submit_ranked(to, 8, GEARS_LOW, UINT64_MAX);
    submit_ranked(to, 7, GEARS_NORMAL, 0);
    submit_ranked(to, 6, GEARS_NORMAL, 1);
    submit_ranked(to, 5, GEARS_NORMAL, 2);
    submit_ranked(to, 4, GEARS_NORMAL, UINT64_MAX);
    submit_ranked(to, 3, GEARS_HIGH, 0);
    submit_ranked(to, 2, GEARS_HIGH, 5);
    submit_ranked(to, 1, GEARS_HIGH, 6);
    gears_graph *graph = _i ? end_recording(to) : NULL;
    if (graph) {
        REQUIRE_OK(gears_replay(scope, graph));
        gears_graph_destroy(graph);
    }
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(history, 123456789);
}

typedef struct {
    gears_range range;
    int64_t digit;
} digit_frame;

GEARS_CODE(note_in_piece, digit_frame, f) {
    history = 10 * history + f->digit;
    return gears_exit(ctx);
}

TEST(the_pieces_of_a_loop_have_its_precedence) {
    start_runtime(1);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    submit_ranked(scope, 2, GEARS_NORMAL, 1);
    SUBMIT(.code = &note_in_piece, .arguments = &(digit_frame){{0, 3, 1}, 1}, .flags = GEARS_LOOP,
           .precedence = 2);
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(history, 1112);
}

TEST(a_task_of_release_1_0_has_no_precedence_whatever_follows_it) {
    start_runtime(1);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
    for (int64_t digit = 1; digit <= 3; digit++) {
        gears_task task = {.code = &note, .arguments = &digit, .precedence = (uint64_t)digit};
        REQUIRE_OK(gears_submit_sized(scope, &task, offsetof(gears_task, precedence)));
    }
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(history, 123);
}

enum {
    VICTIMS = 4
};

GEARS_CODE(nothing, gears_no_frame, frame) {
    return gears_exit(ctx);
}

GEARS_CODE(hop_on, gears_no_frame, frame) {
    return runs == VICTIMS ? gears_exit(ctx) : gears_goto(ctx, &hop_on);
}

GEARS_CODE(spawn_on, gears_no_frame, frame) {
    gears_spawn(ctx, &nothing, NULL);
    return runs == VICTIMS ? gears_exit(ctx) : gears_join(ctx, &spawn_on);
}

GEARS_CODE(await_on, gears_no_frame, frame) {
    return runs == VICTIMS ? gears_exit(ctx)
                           : gears_await(ctx, gears_read(gears_slot_gear(ctx, 0)), NULL, &await_on);
}

GEARS_CODE(submit_on, gears_no_frame, frame) {
    if (runs < VICTIMS) {
        SUBMIT(.code = &submit_on, GEARS_USES(gears_update(gears_slot_gear(ctx, 0))));
    }
    return gears_exit(ctx);
}

GEARS_CODE(submit_urgently_on, gears_no_frame, frame) {
    if (runs < VICTIMS) {
        SUBMIT(.code = &submit_urgently_on, .priority = GEARS_HIGH);
    }
    return gears_exit(ctx);
}

GEARS_CODE(submit_ever_higher, gears_no_frame, frame) {
    static uint64_t precedence;
    if (runs < VICTIMS) {
        precedence++;
        SUBMIT(.code = &submit_ever_higher, .priority = (gears_priority)history,
               .precedence = precedence);
    }
    return gears_exit(ctx);
}

/* A victim waits in each place that a task can: this worker's deque, and the three queues. */
GEARS_CODE(bury_victims, gears_code *, endless) {
    gears_spawn(ctx, &count_run, NULL);
    for (int priority = GEARS_LOW; priority <= GEARS_HIGH; priority++) {
        SUBMIT(.code = &count_run, .priority = (gears_priority)priority);
    }
    return gears_goto(ctx, *endless);
}

TEST_EACH(an_endless_chain_starves_nothing, 5) {
    gears_code *endless[] = {&hop_on, &spawn_on, &await_on, &submit_on, &submit_urgently_on};
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &bury_victims, .arguments = &endless[_i], GEARS_USES(gears_update(number)));
    finish_runtime();
    ck_assert_int_eq(runs, VICTIMS);
}

TEST_EACH(nor_does_a_stream_of_rising_precedence, 3) {
    start_runtime(1);
    history = _i - 1;
    SUBMIT(.code = &bury_victims, .arguments = &(gears_code *){&submit_ever_higher});
    finish_runtime();
    ck_assert_int_eq(runs, VICTIMS);
}

GEARS_CODE(skip_piece, gears_range, range) {
    return gears_exit(ctx);
}

GEARS_CODE(loop_on, gears_no_frame, frame) {
    SUBMIT_CHILD(.code = &skip_piece, .arguments = &(gears_range){0, 2000, 1}, .flags = GEARS_LOOP);
    if (runs < VICTIMS) {
        SUBMIT(.code = &loop_on, GEARS_USES(gears_update(gears_slot_gear(ctx, 0))));
    }
    return gears_exit(ctx);
}

TEST_EACH(nor_do_many_endless_chains, 3) {
    gears_code *endless[] = {&spawn_on, &submit_on, &loop_on};
    start_runtime(1);
    for (int chain = 0; chain < 20; chain++) {
        SUBMIT(.code = endless[_i], GEARS_USES(gears_update(make_number(0))));
    }
    test_sleep_ms(50);
    for (int victim = 0; victim < VICTIMS; victim++) {
        SUBMIT(.code = &count_run, .priority = victim % 2 ? GEARS_LOW : GEARS_NORMAL);
    }
    finish_runtime();
    ck_assert_int_eq(runs, VICTIMS);
}

GEARS_CODE(vast_tree, int, depth) {
    for (int child = 0; *depth > 0 && child < 2; child++) {
        gears_spawn(ctx, &vast_tree, &(int){*depth - 1});
    }
    return gears_exit(ctx);
}

/* A tree that is run from its oldest task unfolds by about its depth at each turn. */
TEST_EACH(turns_for_other_jobs_leave_trees_to_run_depth_first, 2) {
    const int trees = _i ? 5 : 1;
    start_runtime(1);
    for (int tree = 0; tree < trees; tree++) {
        SUBMIT(.code = &vast_tree, .arguments = &(int){50});
    }
    for (int round = 1; round <= 150; round++) {
        SUBMIT(.code = &count_run, .priority = (gears_priority)(round % 3 - 1));
        test_await(&runs, round);
        test_sleep_ms(1);
    }
    ck_assert_int_lt(watch_live_blocks(), 400 + 150L * trees);
    stop_runtime();
}

TEST(an_endless_chain_of_successors_does_not_bury_an_older_task) {
    start_runtime(1);
    gears_gear *chain = make_number(0);
    gears_gear *side = make_number(0);
    runs = VICTIMS - 2;
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(chain), gears_update(side)));
    SUBMIT(.code = &submit_on, GEARS_USES(gears_update(chain)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(side)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(side)));
    gate = 1;
    finish_runtime();
    ck_assert_int_eq(runs, VICTIMS);
}

TEST(endless_blocking_chains_on_every_thread_starve_nothing) {
    start_runtime(1);
    runs = VICTIMS - 1;
    for (int index = 0; index <= 64; index++) {
        SUBMIT(.code = index < 64 ? &hop_on : &count_run, .flags = GEARS_BLOCKING);
    }
    finish_runtime();
    ck_assert_int_eq(runs, VICTIMS);
}

/* ---- An early job of limited length, beside later ones that never end. */

enum {
    EARLY_STEPS = 200
};

/* It spins, so that the job lasts for several turns. */
GEARS_CODE(early_child, gears_no_frame, frame) {
    test_spin_ns(50000);
    runs++;
    return gears_exit(ctx);
}

GEARS_CODE(early_parent, bool, submits_tree) {
    for (int child = 0; child < EARLY_STEPS; child++) {
        gears_spawn(ctx, &early_child, NULL);
    }
    if (*submits_tree) {
        SUBMIT(.code = &vast_tree, .arguments = &(int){50});
    }
    return gears_exit(ctx);
}

GEARS_CODE(early_chain, int, hops_left) {
    if (--*hops_left > 0) {
        return gears_goto(ctx, &early_chain);
    }
    runs = EARLY_STEPS;
    return gears_exit(ctx);
}

GEARS_CODE(submitting_tree, int, depth) {
    if (*depth == 3) {
        SUBMIT(.code = &nothing);
    }
    for (int child = 0; *depth > 0 && child < 2; child++) {
        gears_spawn(ctx, &submitting_tree, &(int){*depth - 1});
    }
    return gears_exit(ctx);
}

static void start_held(void) {
    start_runtime(1);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 1);
}

/* A job that is starved makes the test time out. */
static void require_early_job_ends(void) {
    gate = 1;
    test_await(&runs, EARLY_STEPS);
    stop_runtime();
    ck_assert_int_eq(runs, EARLY_STEPS);
}

TEST(a_job_ends_beside_the_successors_of_a_later_task) {
    start_held();
    gears_gear *number = make_number(0);
    SUBMIT(.code = &early_parent, .arguments = &(bool){false});
    SUBMIT(.code = &nothing, GEARS_USES(gears_update(number)));
    for (int reader = 0; reader < 3; reader++) {
        SUBMIT(.code = &vast_tree, .arguments = &(int){50}, GEARS_USES(gears_read(number)));
    }
    require_early_job_ends();
}

TEST(a_job_ends_beside_a_later_one_that_submits_tasks) {
    start_held();
    SUBMIT(.code = &early_parent, .arguments = &(bool){false});
    SUBMIT(.code = &submitting_tree, .arguments = &(int){50});
    require_early_job_ends();
}

TEST(a_job_ends_beside_one_that_it_has_submitted) {
    start_held();
    SUBMIT(.code = &early_parent, .arguments = &(bool){true});
    require_early_job_ends();
}

TEST_EACH(a_tree_or_a_chain_that_yields_ends_beside_many_later_jobs, 2) {
    start_held();
    if (_i == 0) {
        SUBMIT(.code = &early_parent, .arguments = &(bool){false});
    } else {
        SUBMIT(.code = &early_chain, .arguments = &(int){10000});
    }
    for (int tree = 0; tree < 12; tree++) {
        SUBMIT(.code = &vast_tree, .arguments = &(int){50});
    }
    require_early_job_ends();
}
