/* What a recording or a replay refuses, and how a replay fails, is cancelled and is stuck. */
#include "support/tasks.h"
#include "support/watch.h"

#include <limits.h>

static gears_graph *graph;

static void require_spoilt(gears_scope *recorder, const char *words) {
    REQUIRE(strstr(gears_last_error(), words));
    RECORD(recorder, .code = &count_run);
    REQUIRE_ERROR(gears_record_end(recorder, &graph), GEARS_ERROR_INVALID, words);
    REQUIRE(!graph);
}

#define REQUIRE_NOT_RECORDED(call, words)                                                          \
    do {                                                                                           \
        gears_scope *recorder = begin_recording();                                                 \
        REQUIRE((call) == GEARS_ERROR_INVALID);                                                    \
        require_spoilt(recorder, words);                                                           \
    } while (0)

static int record_access(gears_scope *recorder, gears_access access) {
    return gears_submit(recorder, &(gears_task){.code = &count_run, GEARS_USES(access)});
}

TEST(what_cannot_be_recorded_is_refused_by_name_and_spoils_the_recording) {
    start_runtime(1);
    gears_gear *gear = make_vector(2);
    gears_gear *made[2];
    gears_graph *other = end_recording(begin_recording());
    REQUIRE_OK(gears_bind(scope, 4, gear));
    REQUIRE_NOT_RECORDED(record_access(recorder, gears_use_key(4, GEARS_READ)),
                         "by key 4 cannot be");
    REQUIRE_NOT_RECORDED(record_access(recorder, gears_needs(5)), "promise 5 cannot be recorded");
    REQUIRE_NOT_RECORDED(record_access(recorder, gears_keeps(5)), "promise 5 cannot be recorded");
    REQUIRE_NOT_RECORDED(record_access(recorder, gears_read(NULL)), "NULL gear");
    REQUIRE_NOT_RECORDED(gears_create(recorder, GEARS_VALUE(int, NULL), made), "gears_create");
    REQUIRE_NOT_RECORDED(gears_split(recorder, gear, 2, made), "gears_split");
    REQUIRE_NOT_RECORDED(gears_destroy(recorder, gear), "gears_destroy cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_acquire(recorder, gears_read(gear), 0, NULL),
                         "gears_acquire cannot");
    REQUIRE_NOT_RECORDED(gears_wait(recorder, GEARS_FOREVER), "gears_wait cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_scope_close(recorder), "gears_scope_close cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_cancel(recorder), "gears_cancel cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_bind(recorder, 1, gear), "gears_bind cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_keep(recorder, 1, NULL, 0), "gears_keep cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_replay(recorder, other), "gears_replay cannot be recorded");
    REQUIRE_ERROR(gears_record_end(scope, &graph), GEARS_ERROR_INVALID,
                  "not one that is recording");
    REQUIRE_ERROR(gears_replay(scope, NULL), GEARS_ERROR_INVALID, "the graph is NULL");
    begin_recording(); /* the runtime frees one that is never ended */
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}

TEST(a_cut_a_join_or_a_new_view_fails_the_recording) {
    start_runtime(1);
    gears_gear *gear = make_vector(2);
    gears_gear *made[2];
    REQUIRE_NOT_RECORDED(gears_cut(recorder, gear, 1, NULL, 2, (size_t[]){0, 1}, made),
                         "gears_cut cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_unsplit(recorder, gear), "gears_unsplit cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_view(recorder, gear, &(gears_region){0, 0, 1, 1}, made),
                         "gears_view cannot be recorded");
    finish_runtime();
}

TEST(a_refused_borrow_fails_the_recording_and_releases_nothing) {
    start_runtime(1);
    gears_data *data = GEARS_VALUE(int, &(int){0});
    gears_gear *gear = NULL;
    REQUIRE_NOT_RECORDED(gears_borrow(recorder, data, count_cleanup, &runs, &gear),
                         "gears_borrow cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_borrow(recorder, NULL, count_cleanup, &runs, NULL),
                         "gears_borrow cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_borrow(recorder, GEARS_VALUE(int, NULL), NULL, NULL, &gear),
                         "gears_borrow cannot be recorded");
    finish_runtime();
    REQUIRE(!gear && runs == 0);
}

TEST(a_look_at_the_store_or_a_release_fails_the_recording) {
    start_runtime(1);
    gears_gear *gear = make_number(0);
    gears_tree *snapshot = NULL;
    REQUIRE_NOT_RECORDED(gears_release(recorder, gear), "gears_release cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_unbind(recorder, 1), "gears_unbind cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_find(recorder, 1, &gear), "gears_find cannot be recorded");
    REQUIRE_NOT_RECORDED(gears_snapshot(recorder, &snapshot), "gears_snapshot cannot be recorded");
    finish_runtime();
}

GEARS_CODE(record_own_gear, gears_no_frame, frame) {
    gears_gear *own = NULL;
    TRY(gears_create(gears_scope_of(ctx), GEARS_VALUE(int, NULL), &own));
    REQUIRE_NOT_RECORDED(record_access(recorder, gears_read(own)), "belongs to a task");
    return gears_goto(ctx, &count_run);
}

TEST(a_gear_that_ends_with_its_task_is_not_recorded) {
    start_runtime(1);
    SUBMIT(.code = &record_own_gear);
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

static gears_graph *record_one(gears_access access) {
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &count_run);
    REQUIRE_OK(record_access(recorder, access));
    return end_recording(recorder);
}

GEARS_CODE(replay_as_child, gears_no_frame, frame) {
    gears_replay(gears_scope_of(ctx), graph);
    return gears_exit(ctx);
}

TEST(a_replay_is_refused_whole_for_what_has_become_of_its_gears) {
    start_runtime(1);
    gears_gear *gear = make_vector(2);
    gears_gear *parts[2];
    graph = record_one(gears_update(gear));
    SUBMIT(.code = &replay_as_child);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "neither made nor declared");
    SUBMIT(.code = &replay_as_child, GEARS_USES(gears_read(gear)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "only read by the parent");
    gears_scope *recorder = begin_recording();
    REQUIRE_OK(record_access(recorder, gears_read(gear)));
    REQUIRE_OK(gears_split(scope, gear, 2, parts));
    REQUIRE_ERROR(gears_record_end(recorder, &(gears_graph *){NULL}), GEARS_ERROR_INVALID,
                  "split since");
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "split since it was recorded");
    graph = record_one(gears_read(parts[1]));
    REQUIRE_OK(gears_destroy(scope, gear));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "has been destroyed");
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 1), &gear));
    graph = record_one(gears_read(gear));
    REQUIRE_ERROR(gears_replay(scope, graph), GEARS_ERROR_INVALID, "has no contents");
    gears_runtime *other = NULL;
    REQUIRE_OK(gears_runtime_create(NULL, &other));
    REQUIRE_ERROR(gears_replay(gears_runtime_scope(other), graph), GEARS_ERROR_INVALID,
                  "another runtime");
    REQUIRE_OK(gears_runtime_destroy(other));
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}

TEST(a_failure_poisons_what_its_task_writes_and_the_rest_goes_on) {
    start_runtime(2);
    gears_gear *spoilt = make_number(0);
    gears_gear *mended = make_number(0);
    gears_gear *apart = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &set_number, GEARS_USES(gears_write(spoilt)));
    RECORD(recorder, FAILING(1), GEARS_USES(gears_update(spoilt)));
    RECORD(recorder, FAILING(2), GEARS_USES(gears_write(mended)));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(spoilt)));
    RECORD(recorder, .code = &set_number, .arguments = &(int64_t){6},
           GEARS_USES(gears_write(mended)));
    RECORD(recorder, DIGIT(3), GEARS_USES(gears_update(apart)));
    graph = end_recording(recorder);
    for (int replay = 0; replay < 2; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
        REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
        REQUIRE_ERROR(gears_acquire(scope, gears_read(spoilt), 0, NULL), GEARS_ERROR_SKIPPED,
                      "error 1");
    }
    REQUIRE(runs == 0 && read_number(mended, 0) == 6 && read_number(apart, 0) == 33);
    finish_runtime();
}

/* Either before the replay starts, or in the middle of it. */
TEST_EACH(a_cancellation_stops_the_tasks_that_have_not_started, 2) {
    start_runtime(1);
    gears_gear *done = make_number(0);
    gears_gear *undone = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_update(done)));
    RECORD(recorder, .code = &wait_at_gate, GEARS_USES(gears_read(done), gears_read(undone)));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_write(undone)));
    graph = end_recording(recorder);
    if (_i) {
        SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(done)));
    }
    REQUIRE_OK(gears_replay(scope, graph));
    test_await(&at_gate, 1);
    REQUIRE_OK(gears_cancel(scope));
    gate = 1;
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "cancel");
    REQUIRE_ERROR(gears_acquire(scope, gears_read(undone), 0, NULL), GEARS_ERROR_SKIPPED, "cancel");
    REQUIRE(_i ? gears_acquire(scope, gears_read(done), 0, NULL) == GEARS_ERROR_SKIPPED
               : read_number(done, 0) == 1);
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}

GEARS_CODE(await_promise, gears_no_frame, frame) {
    return gears_await(ctx, gears_needs(8), NULL, &count_run);
}

TEST(a_replay_that_cannot_end_is_reported_and_can_be_helped) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &await_promise, GEARS_USES(gears_update(number)));
    RECORD(recorder, DIGIT(1), GEARS_USES(gears_update(number)));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(number)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_STALLED,
                  "'await_promise' waits for promise 8");
    keep_number(8, 0);
    ck_assert_int_eq(read_number(number, 0), 12);
    finish_runtime();
}

/* Frames that no free list keeps, so that each task needs an allocation. */
static int replay_wide_tasks(gears_gear *number, int length) {
    static int64_t frame[200] = {1};
    gears_scope *recorder = NULL;
    TRY(gears_record_begin(runtime, &recorder));
    for (int task = 0; task < length; task++) {
        bool writes = task % 3 == 0;
        gears_submit(recorder, &(gears_task){.code = writes ? &set_number : &count_run,
                                             .arguments = frame,
                                             .argument_size = sizeof frame,
                                             GEARS_USES(gears_use(number, writes ? GEARS_UPDATE
                                                                                 : GEARS_READ))});
    }
    TRY(gears_record_end(recorder, &graph));
    TRY(gears_replay(scope, graph));
    return gears_wait(scope, GEARS_FOREVER);
}

TEST_EACH(each_allocation_fails_in_turn_once_or_for_good_and_the_graph_works_afterwards, 2) {
    int errors = 0;
    for (long successes = 0, has_failed = true; has_failed; successes++) {
        start_runtime(2);
        gears_gear *number = make_number(0);
        graph = NULL;
        watch_fail_allocations(successes, _i ? LONG_MAX : 1);
        int status = replay_wide_tasks(number, 21);
        has_failed = watch_stop_failing();
        REQUIRE_ERROR(status, status ? GEARS_ERROR_MEMORY : GEARS_OK, status ? "no memory" : NULL);
        errors += status != GEARS_OK;
        runs = 0;
        SUBMIT(.code = &set_number, GEARS_USES(gears_write(number)));
        REQUIRE_OK(graph ? gears_replay(scope, graph) : GEARS_OK);
        finish_runtime();
        ck_assert_int_eq(runs, graph ? 14 : 0);
    }
    ck_assert_int_gt(errors, 21);
}

GEARS_CODE(add_one, gears_range, range) {
    ++*numbers_in(ctx, 0);
    return gears_exit(ctx);
}

/* Each replay adds 7 to the view's first element. */
static int replay_sums_on_view(gears_gear *view) {
    gears_access sum = gears_reduce(view, GEARS_SUM(int64_t));
    gears_scope *recorder = NULL;
    TRY(gears_record_begin(runtime, &recorder));
    gears_submit(recorder, &(gears_task){.code = &add_one, GEARS_USES(sum)});
    gears_submit(recorder, &(gears_task){.code = &add_one,
                                         .arguments = &(gears_range){0, 4, 1},
                                         .flags = GEARS_LOOP,
                                         GEARS_USES(sum, gears_scratch(1000))});
    gears_submit(recorder, &(gears_task){.code = &add_one, GEARS_USES(gears_commute(view))});
    gears_submit(recorder, &(gears_task){.code = &add_one, GEARS_USES(sum)});
    TRY(gears_record_end(recorder, &graph));
    TRY(gears_replay(scope, graph));
    return gears_wait(scope, GEARS_FOREVER);
}

TEST_EACH(a_graph_that_reduces_into_a_view_works_after_each_allocation_has_failed, 2) {
    int errors = 0;
    for (long successes = 0, has_failed = true; has_failed; successes++) {
        start_runtime(2);
        gears_gear *whole = make_vector(4);
        gears_gear *view = NULL;
        REQUIRE_OK(gears_split(scope, whole, 2, (gears_gear *[2]){NULL}));
        REQUIRE_OK(gears_view(scope, whole, &(gears_region){0, 0, 1, 3}, &view));
        graph = NULL;
        watch_fail_allocations(successes, _i ? LONG_MAX : 1);
        int status = replay_sums_on_view(view);
        has_failed = watch_stop_failing();
        REQUIRE_ERROR(status, status ? GEARS_ERROR_MEMORY : GEARS_OK, status ? "no memory" : NULL);
        REQUIRE(status != GEARS_OK || read_number(whole, 0) == 7);
        errors += status != GEARS_OK;
        SUBMIT(.code = &set_number, GEARS_USES(gears_write(whole)));
        REQUIRE_OK(graph ? gears_replay(scope, graph) : GEARS_OK);
        REQUIRE(read_number(whole, 0) == (graph ? 7 : 0));
        finish_runtime();
    }
    ck_assert_int_gt(errors, 10);
}

TEST(a_node_with_no_memory_for_its_task_poisons_what_it_writes) {
    start_runtime(1);
    static int64_t frame[200];
    gears_gear *number = make_number(0);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &wait_at_gate, GEARS_USES(gears_read(number)));
    RECORD(recorder, .code = &set_number, .arguments = frame, .argument_size = sizeof frame,
           GEARS_USES(gears_write(number)));
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(number)));
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    test_await(&at_gate, 1);
    watch_fail_allocations(0, 1);
    gate = 1;
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_MEMORY,
                  "recorded task 'set_number'");
    ck_assert_int_eq(runs, 0);
    finish_runtime();
}
