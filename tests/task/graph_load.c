/* Wide graphs, and many replays, need bounded memory. */
#include "support/tasks.h"
#include "support/watch.h"

#include <pthread.h>

GEARS_CODE(note_memory, gears_no_frame, frame) {
    REQUIRE(watch_live_blocks() < 5000);
    return gears_goto(ctx, &count_run);
}

TEST(a_wide_graph_has_few_tasks_at_a_time) {
    start_runtime(2);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    for (int task = 0; task <= 40000; task++) {
        RECORD(recorder, .code = &note_memory,
               GEARS_USES(gears_use(number, task == 20000 ? GEARS_UPDATE : GEARS_READ)));
    }
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    finish_runtime();
    ck_assert_int_eq(runs, 40001);
}

static void *open_gate_later(void *unused) {
    test_sleep_ms(50);
    gate = 1;
    return unused;
}

/* Eight are far fewer than the window, and their claims are far more. Stuck ones do not count, even
 * while something else runs. */
TEST_EACH(backpressure_applies_for_the_claims_of_its_replays, 2) {
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = 1000});
    gears_gear *whole = make_vector(1000);
    static gears_gear *parts[1000];
    REQUIRE_OK(gears_split(scope, whole, 1000, parts));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(whole)));
    gears_graph *graph = end_recording(recorder);
    SUBMIT(.code = &wait_at_gate, .accesses = &(gears_access){whole, 0, GEARS_READ},
           .access_count = !_i);
    SUBMIT(.code = &set_number, .accesses = (gears_access[]){gears_write(whole), gears_needs(1)},
           .access_count = 1 + (size_t)_i);
    pthread_t opener;
    REQUIRE(_i || pthread_create(&opener, NULL, open_gate_later, NULL) == 0);
    for (int replay = 0; replay < 8; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    REQUIRE(gate == !_i && (_i || pthread_join(opener, NULL) == 0));
    gate = 1;
    keep_number(1, 0);
    finish_runtime();
}

GEARS_CODE(require_none_ran, gears_no_frame, frame) {
    REQUIRE(runs == 0);
    return gears_exit(ctx);
}

TEST(in_a_wide_graph_high_priority_still_goes_first) {
    start_runtime(1);
    gears_scope *recorder = begin_recording();
    for (int task = 0; task < 1000; task++) {
        RECORD(recorder, .code = &count_run);
    }
    RECORD(recorder, .code = &require_none_ran, .priority = GEARS_HIGH);
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    finish_runtime();
}

static void *wait_until_gate(void *unused) {
    while (!gate) {
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
        sched_yield();
    }
    return unused;
}

TEST(a_replay_that_is_being_submitted_is_no_stall_to_another_thread) {
    start_runtime(1);
    gears_gear *whole = make_vector(2000);
    static gears_gear *parts[2000];
    REQUIRE_OK(gears_split(scope, whole, 2000, parts));
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_update(whole)));
    gears_graph *graph = end_recording(recorder);
    pthread_t waiter;
    REQUIRE(pthread_create(&waiter, NULL, wait_until_gate, NULL) == 0);
    for (int replay = 0; replay < 50; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
        test_sleep_ms(2);
    }
    gate = 1;
    pthread_join(waiter, NULL);
    finish_runtime();
}
