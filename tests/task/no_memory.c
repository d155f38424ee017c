/* Fails each allocation in turn over a program that uses every part of the runtime. The program
 * must then give the right answer or an error, and must neither hang nor leak. */
#include "support/tasks.h"
#include "support/watch.h"

#include <gears/segments.h>
#include <limits.h>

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

static int run_program(int64_t *values) {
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
    return gears_scope_close(scope);
}

/* Returns whether an allocation was failed. */
static bool run_with_failures(size_t workers, long successes, long failures, int *errors) {
    int64_t values[LENGTH] = {0};
    runs = 0;
    watch_fail_allocations(successes, failures);
    int status = gears_runtime_create(&(gears_runtime_options){.workers = workers}, &runtime);
    if (status == GEARS_OK) {
        status = run_program(values);
    }
    stop_runtime();
    REQUIRE(watch_live_blocks() == 0 && watch_live_threads() == 0 && cleanups == deferred);
    if (status == GEARS_OK) {
        REQUIRE(values[0] == 123 && values[LENGTH - 1] == 13 && runs == CHILDREN + 8);
    } else {
        REQUIRE_ERROR(status, GEARS_ERROR_MEMORY, "no memory");
        ++*errors;
    }
    return watch_stop_failing();
}

/* Either one allocation fails, or all from that one on. */
TEST_EACH(each_allocation_fails_in_turn, 4) {
    int errors = 0;
    long successes = 0;
    while (run_with_failures(1 + (size_t)_i / 2, successes, _i % 2 ? LONG_MAX : 1, &errors)) {
        successes++;
    }
    ck_assert_int_gt(errors, 100);
}
