/* Fails each allocation and system call in turn over programs that between them use every part of
 * the runtime. A program must then give the right answer or an error, and must neither hang nor
 * leak. */
#include "support/workers.h"

#include "support/watch.h"

#include <gears/resumable.h>
#include <gears/segments.h>
#include <limits.h>
#include <unistd.h>

enum {
    LENGTH = 32,
    CHILDREN = 300 /* more than a new deque holds */
};

static atomic_int deferred;
static atomic_int cleanups;

GEARS_CODE(keep_promise, void *, memory) {
    TRY(gears_keep(gears_scope_of(ctx), 100, "done", 4));
    return gears_exit(ctx);
}

GEARS_CODE(use_heap, void *, memory) {
    REQUIRE(*numbers_in(ctx, 0) == 12);
    return gears_call(ctx, &gears_allocate_code, &(gears_allocate_frame){1, 5000, memory},
                      &keep_promise);
}

GEARS_CODE(nest, void *, memory) {
    gears_gear *halves[2];
    gears_gear *own = NULL;
    deferred++;
    TRY(gears_defer(ctx, count_cleanup, &cleanups));
    TRY(gears_create(gears_scope_of(ctx), GEARS_VECTOR(int64_t, NULL, 1), &own));
    SUBMIT_CHILD(DIGIT(2), GEARS_USES(gears_update(gears_slot_gear(ctx, 0))));
    TRY(gears_split(gears_scope_of(ctx), gears_slot_gear(ctx, 0), 2, halves));
    SUBMIT_CHILD(.code = &set_number, .flags = GEARS_BLOCKING, GEARS_USES(gears_write(own)));
    for (int index = 0; index < CHILDREN; index++) {
        gears_spawn(ctx, &count_run, NULL);
    }
    return gears_await(ctx, gears_read(halves[0]), NULL, &use_heap);
}

GEARS_CODE(count_range, gears_range, range) {
    runs += (int)(range->end - range->begin);
    return gears_exit(ctx);
}

static int submit_graph(gears_gear *whole) {
    gears_gear *slices[LENGTH / 2];
    TRY(gears_submit(scope, &(gears_task){DIGIT(1), GEARS_USES(gears_update(whole))}));
    TRY(gears_split(scope, whole, LENGTH / 2, slices));
    TRY(gears_bind(scope, 1, slices[0]));
    TRY(gears_submit(scope,
                     &(gears_task){.code = &nest,
                                   GEARS_USES(gears_use_key(1, GEARS_UPDATE), gears_keeps(100))}));
    TRY(gears_submit(scope,
                     &(gears_task){DIGIT(3), GEARS_USES(gears_update(whole), gears_needs(100))}));
    return gears_submit(scope, &(gears_task){.code = &count_range,
                                             .arguments = &(gears_range){0, 8, 1},
                                             .priority = GEARS_LOW,
                                             .flags = GEARS_LOOP});
}

static int use_tasks(int64_t *values) {
    gears_gear *whole = NULL;
    gears_tree *snapshot = NULL;
    TRY(gears_scope_open(runtime, &scope));
    TRY(gears_borrow(scope, GEARS_VECTOR(int64_t, values, LENGTH), NULL, NULL, &whole));
    TRY(submit_graph(whole));
    TRY(gears_snapshot(scope, &snapshot));
    gears_tree_destroy(snapshot);
    TRY(gears_unbind(scope, 1));
    TRY(gears_wait(scope, GEARS_FOREVER));
    TRY(gears_acquire(scope, gears_read(whole), GEARS_FOREVER, NULL));
    TRY(gears_release(scope, whole));
    TRY(gears_destroy(scope, whole));
    TRY(gears_scope_close(scope));
    REQUIRE(values[0] == 123 && values[LENGTH - 1] == 13 && runs == CHILDREN + 8);
    return GEARS_OK;
}

/* ---- Reductions, commuting updates and scratch. */

enum {
    CONTRIBUTIONS = 70,
    PIECES = 8,
    /* What submit_sums adds to each element. */
    SUM = CONTRIBUTIONS + 2 * PIECES + 2
};

#define SUMS_INTO(gear) gears_reduce(gear, GEARS_SUM(int64_t))

GEARS_CODE(add_one, gears_range, range) {
    for (size_t index = 0; index < gears_slot(ctx, 0)->array.columns; index++) {
        numbers_in(ctx, 0)[index]++;
    }
    return gears_exit(ctx);
}

GEARS_CODE(add_through_children, gears_no_frame, frame) {
    SUBMIT_CHILD(.code = &add_one, GEARS_USES(SUMS_INTO(gears_slot_gear(ctx, 0))));
    SUBMIT_CHILD(.code = &add_one, GEARS_USES(SUMS_INTO(gears_slot_gear(ctx, 0))));
    return gears_exit(ctx);
}

/* Tasks, a loop and children contribute, with a read in between that ends the first reduction. */
static int submit_sums(gears_scope *where, gears_gear *total) {
    gears_task loop = {.code = &add_one,
                       .arguments = &(gears_range){0, PIECES, 1},
                       .flags = GEARS_LOOP,
                       GEARS_USES(SUMS_INTO(total), gears_scratch(100))};
    for (int index = 0; index < CONTRIBUTIONS; index++) {
        TRY(gears_submit(where, &(gears_task){.code = &add_one, GEARS_USES(SUMS_INTO(total))}));
    }
    TRY(gears_submit(where, &loop));
    TRY(gears_submit(where, &(gears_task){.code = &count_run, GEARS_USES(gears_read(total))}));
    TRY(gears_submit(where, &loop));
    return gears_submit(where,
                        &(gears_task){.code = &add_through_children, GEARS_USES(SUMS_INTO(total))});
}

/* Borrows the values, and cuts them into the first alone and the rest. */
static int borrow_in_two(int64_t *values, gears_gear **whole, gears_gear **parts) {
    scope = gears_runtime_scope(runtime);
    TRY(gears_borrow(scope, GEARS_VECTOR(int64_t, values, LENGTH), NULL, NULL, whole));
    return gears_cut(scope, *whole, 1, NULL, 2, (size_t[]){0, 1}, parts);
}

/* A loop combines small accumulators in another way than large ones, so there is one of each. */
static int reduce(int64_t *values) {
    gears_gear *whole = NULL;
    gears_gear *parts[2];
    TRY(borrow_in_two(values, &whole, parts));
    TRY(submit_sums(scope, parts[0]));
    TRY(submit_sums(scope, whole));
    TRY(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(values[0] == INT64_C(2) * SUM && values[LENGTH - 1] == SUM && runs == 2);
    return GEARS_OK;
}

static int replay_reductions(int64_t *values) {
    gears_gear *whole = NULL;
    gears_gear *parts[2];
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    TRY(borrow_in_two(values, &whole, parts));
    TRY(gears_record_begin(runtime, &recorder));
    submit_sums(recorder, parts[0]); /* gears_record_end returns a refusal */
    submit_sums(recorder, whole);
    TRY(gears_record_end(recorder, &graph));
    TRY(gears_submit(scope, &(gears_task){.code = &add_one, GEARS_USES(SUMS_INTO(parts[0]))}));
    TRY(gears_replay(scope, graph));
    TRY(gears_replay(scope, graph));
    TRY(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(values[0] == INT64_C(4) * SUM + 1 && values[LENGTH - 1] == INT64_C(2) * SUM &&
            runs == 4);
    return GEARS_OK;
}

/* Adds 8 to the first part and 4 to the second. */
static int submit_commuting(gears_scope *where, gears_gear *first, gears_gear *second) {
    for (int index = 0; index < 12; index++) {
        gears_task task = {.code = &add_one,
                           GEARS_USES(gears_commute(index % 3 ? first : second),
                                      gears_commute(index % 2 ? first : second),
                                      gears_scratch((size_t)100 << index))};
        TRY(gears_submit(where, &task));
    }
    return GEARS_OK;
}

GEARS_CODE(commute_in_children, gears_no_frame, frame) {
    TRY(submit_commuting(gears_scope_of(ctx), gears_slot_gear(ctx, 0), gears_slot_gear(ctx, 1)));
    return gears_exit(ctx);
}

static int commute_with_scratch(int64_t *values) {
    gears_gear *whole = NULL;
    gears_gear *parts[2];
    gears_scope *recorder = NULL;
    gears_graph *graph = NULL;
    TRY(borrow_in_two(values, &whole, parts));
    TRY(submit_commuting(scope, parts[0], parts[1]));
    TRY(gears_submit(scope,
                     &(gears_task){.code = &commute_in_children,
                                   GEARS_USES(gears_commute(parts[0]), gears_commute(parts[1]))}));
    TRY(gears_record_begin(runtime, &recorder));
    submit_commuting(recorder, parts[0], parts[1]);
    TRY(gears_record_end(recorder, &graph));
    TRY(gears_replay(scope, graph));
    TRY(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(values[0] == INT64_C(3) * 8 && values[LENGTH - 1] == INT64_C(3) * 4);
    return GEARS_OK;
}

/* ---- Cuts, joins and views. */

/* Appends 1 to the last element, 2 to all but the first, and then 3 to all. There are more parts
 * than a submission has room for without an allocation. */
static int cut_view_and_join(gears_scope *where, gears_gear *whole) {
    gears_gear *halves[2];
    gears_gear *elements[LENGTH - 1];
    gears_gear *view = NULL;
    TRY(gears_cut(where, whole, 1, NULL, 2, (size_t[]){0, 1}, halves));
    TRY(gears_split(where, halves[1], LENGTH - 1, elements));
    TRY(gears_view(where, whole, &(gears_region){0, 1, 1, LENGTH - 1}, &view));
    TRY(gears_submit(where,
                     &(gears_task){DIGIT(1), GEARS_USES(gears_update(elements[LENGTH - 2]))}));
    TRY(gears_submit(where, &(gears_task){DIGIT(2), GEARS_USES(gears_update(view))}));
    TRY(gears_destroy(where, view));
    TRY(gears_unsplit(where, whole));
    return gears_submit(where, &(gears_task){DIGIT(3), GEARS_USES(gears_update(whole))});
}

GEARS_CODE(reshape_in_children, gears_no_frame, frame) {
    TRY(cut_view_and_join(gears_scope_of(ctx), gears_slot_gear(ctx, 0)));
    return gears_exit(ctx);
}

/* The first join also ends a reduction. */
static int reshape(int64_t *values) {
    gears_gear *whole = NULL;
    gears_gear *parts[2];
    TRY(borrow_in_two(values, &whole, parts));
    TRY(gears_submit(scope, &(gears_task){.code = &add_one, GEARS_USES(SUMS_INTO(parts[0]))}));
    TRY(gears_unsplit(scope, whole));
    TRY(cut_view_and_join(scope, whole));
    TRY(gears_submit(scope,
                     &(gears_task){.code = &reshape_in_children, GEARS_USES(gears_update(whole))}));
    TRY(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(values[0] == 133 && values[1] == 2323 && values[LENGTH - 1] == 123123);
    return GEARS_OK;
}

/* ---- Loops whose shares are dealt. */

GEARS_CODE(fill_range, gears_range, range) {
    for (size_t index = range->begin; index < range->end; index++) {
        numbers_in(ctx, 0)[index] = 1;
    }
    return gears_exit(ctx);
}

/* An idle worker makes the task for its own share, and has no spare memory yet. */
static int loop_on_idle_workers(int64_t *values) {
    gears_gear *whole = NULL;
    scope = gears_runtime_scope(runtime);
    TRY(gears_borrow(scope, GEARS_VECTOR(int64_t, values, LENGTH), NULL, NULL, &whole));
    await_sleepers(gears_runtime_workers(runtime));
    TRY(gears_submit(scope, &(gears_task){&fill_range, &(gears_range){0, LENGTH, LENGTH / 2},
                                          .flags = GEARS_LOOP, GEARS_USES(gears_update(whole))}));
    TRY(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(values[0] == 1 && values[LENGTH - 1] == 1);
    return GEARS_OK;
}

GEARS_CODE(count_into_each, gears_range, range) {
    for (size_t index = 0; index < LENGTH; index++) {
        numbers_in(ctx, 0)[index] += (int64_t)(range->end - range->begin);
    }
    return gears_exit(ctx);
}

GEARS_CODE(start_short_loop, gears_gear *, counts) {
    SUBMIT_CHILD(&count_into_each, &(gears_range){.end = 40}, .flags = GEARS_LOOP,
                 GEARS_USES(gears_reduce(*counts, GEARS_SUM(int64_t))));
    return gears_exit(ctx);
}

/* The loop starts within the segment that submits it, and its pieces are renewed. */
static int short_loop_of_a_task(int64_t *values) {
    gears_gear *counts = NULL;
    scope = gears_runtime_scope(runtime);
    TRY(gears_borrow(scope, GEARS_VECTOR(int64_t, values, LENGTH), NULL, NULL, &counts));
    TRY(make_history_short(&count_into_each, 40));
    TRY(gears_submit(scope,
                     &(gears_task){&start_short_loop, &counts, GEARS_USES(gears_update(counts))}));
    TRY(gears_wait(scope, GEARS_FOREVER));
    REQUIRE(values[0] == 40 && values[LENGTH - 1] == 40);
    return GEARS_OK;
}

/* ---- Time, descriptors, cancelled children, and a host's event loop. */

typedef struct {
    gears_resume_point point;
    int descriptor;
    gears_outcome outcome;
} control_frame;

/* A child may have failed for lack of memory, in place of what was planned for it. */
#define EXPECT(wanted)                                                                             \
    if (f->outcome.status != (wanted)) {                                                           \
        return REFUSE(f->outcome.status, "%s", f->outcome.message);                                \
    }

GEARS_CODE(have_waiting_children, gears_no_frame, frame) {
    SUBMIT_CHILD(NAP(HOUR_MS));
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_needs(200)));
    return gears_exit(ctx);
}

GEARS_CODE(wait_in_every_way, control_frame, f) {
    GEARS_RESUMABLE(f->point) {
        GEARS_WAIT(gears_sleep, 0);
        GEARS_WAIT(gears_await_descriptor, f->descriptor, GEARS_WRITE, HOUR_MS, &f->outcome);
        EXPECT(GEARS_OK)
        GEARS_WAIT(gears_try_await, gears_needs(200), 0, NULL, &f->outcome);
        EXPECT(GEARS_ERROR_TIMEOUT)
        gears_spawn(ctx, &have_waiting_children, NULL);
        gears_spawn(ctx, &have_waiting_children, NULL);
        GEARS_WAIT(gears_try_join, 1, &f->outcome);
        EXPECT(GEARS_ERROR_TIMEOUT)
        runs++;
    }
}

static void count_outcome(const gears_outcome *outcome, void *counter) {
    (void)outcome;
    count_cleanup(counter);
}

static int pipe_ends[2];

static int serve_a_host(int64_t *values) {
    (void)values;
    int descriptor = -1;
    gears_scope *recorder = NULL;
    scope = gears_runtime_scope(runtime);
    TRY(gears_scope_descriptor(scope, &descriptor));
    TRY(gears_scope_set_nonblocking(scope, true));
    TRY(gears_record_begin(runtime, &recorder));
    deferred++;
    TRY(gears_record_defer(recorder, count_cleanup, &cleanups));
    TRY(gears_wait(scope, 0));
    TRY(gears_submit(scope,
                     &(gears_task){&wait_in_every_way, &(control_frame){.descriptor = pipe_ends[1]},
                                   .on_outcome = count_outcome, .user = &cleanups}));
    deferred++;
    REQUIRE(is_readable(descriptor, -1));
    TRY(gears_wait(scope, 0));
    REQUIRE(runs == 1);
    return GEARS_OK;
}

/* ---- Failing each allocation. */

/* Returns an error, or checks its answer. Its LENGTH values start at 0. */
typedef int program(int64_t *values);

/* Returns whether an allocation was failed. */
static bool run_with_failures(program *run, size_t workers, long successes, long failures,
                              int *errors) {
    int64_t values[LENGTH] = {0};
    runs = 0;
    watch_fail_allocations(successes, failures);
    int status = gears_runtime_create(&(gears_runtime_options){.workers = workers}, &runtime);
    if (status == GEARS_OK) {
        status = run(values);
    }
    stop_runtime();
    REQUIRE(watch_live_blocks() == 0 && watch_live_threads() == 0 && cleanups == deferred);
    if (status != GEARS_OK) {
        REQUIRE_ERROR(status, GEARS_ERROR_MEMORY, "no memory");
        ++*errors;
    }
    return watch_stop_failing();
}

/* The four variants: on one worker or two, either one allocation fails, or all from that one on.
 * Returns how many runs gave an error. */
static int fail_each_allocation(program *run, int variant) {
    size_t workers = 1 + (size_t)variant / 2;
    int errors = 0;
    long successes = 0;
    while (run_with_failures(run, workers, successes, variant % 2 ? LONG_MAX : 1, &errors)) {
        successes++;
    }
    return errors;
}

TEST_EACH(each_allocation_fails_in_turn, 4) {
    ck_assert_int_gt(fail_each_allocation(use_tasks, _i), 100);
}

TEST_EACH(each_allocation_of_reductions_fails_in_turn, 4) {
    ck_assert_int_gt(fail_each_allocation(reduce, _i), 20);
}

TEST_EACH(each_allocation_of_replayed_reductions_fails_in_turn, 4) {
    ck_assert_int_gt(fail_each_allocation(replay_reductions, _i), 20);
}

TEST_EACH(each_allocation_of_commuting_updates_and_scratch_fails_in_turn, 4) {
    ck_assert_int_gt(fail_each_allocation(commute_with_scratch, _i), 20);
}

TEST_EACH(each_allocation_of_cuts_joins_and_views_fails_in_turn, 4) {
    ck_assert_int_gt(fail_each_allocation(reshape, _i), 20);
}

TEST_EACH(each_allocation_of_a_dealt_loop_fails_in_turn, 4) {
    ck_assert_int_gt(fail_each_allocation(loop_on_idle_workers, _i), 5);
}

TEST_EACH(each_allocation_of_a_short_loop_that_reduces_fails_in_turn, 4) {
    ck_assert_int_gt(fail_each_allocation(short_loop_of_a_task, _i), 5);
}

TEST_EACH(each_allocation_of_timers_and_cancellations_fails_in_turn, 4) {
    REQUIRE(pipe(pipe_ends) == 0);
    ck_assert_int_gt(fail_each_allocation(serve_a_host, _i), 20);
}

/* The scope's descriptor, the timer thread's two and its clock's registration, and the two tries at
 * the pipe's. */
TEST(each_call_for_a_descriptor_fails_in_turn) {
    REQUIRE(pipe(pipe_ends) == 0);
    long open_before = watch_open_descriptors();
    long successes = -1;
    int status = GEARS_OK;
    do {
        runs = 0;
        start_runtime(2);
        watch_fail_descriptor_call(++successes);
        status = serve_a_host(NULL);
        REQUIRE_ERROR(status, watch_stop_failing() ? GEARS_ERROR_SYSTEM : GEARS_OK,
                      status == GEARS_OK ? NULL : "descriptor");
        stop_runtime();
        REQUIRE(watch_open_descriptors() == open_before && cleanups == deferred);
    } while (status != GEARS_OK);
    ck_assert_int_eq(successes, 6);
}

TEST(a_timer_thread_that_is_refused_fails_its_task_and_is_tried_again) {
    long open_before = watch_open_descriptors();
    start_runtime(1);
    watch_fail_threads(0);
    SUBMIT(NAP(0));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_SYSTEM, "gears-timer");
    REQUIRE(watch_open_descriptors() == open_before);
    watch_fail_threads(LONG_MAX);
    SUBMIT(NAP(0));
    finish_runtime();
    REQUIRE(runs == 1 && watch_open_descriptors() == open_before);
}
