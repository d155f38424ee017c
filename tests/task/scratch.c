/* Scratch: memory that a task, or a piece of a loop, has for its own run. */
#include "support/tasks.h"
#include "support/watch.h"

#include <stdalign.h>

enum {
    BYTES = 1000,
    MOST_SLOTS = 32
};

static void mark(gears_context *ctx, size_t slot, size_t owner) {
    gears_array array = gears_slot(ctx, slot)->array;
    memset(array.pointer, (unsigned char)owner, array.columns);
}

static void require_mark(gears_context *ctx, size_t slot, size_t owner) {
    gears_array array = gears_slot(ctx, slot)->array;
    for (size_t index = 0; index < array.columns; index++) {
        REQUIRE(((unsigned char *)array.pointer)[index] == (unsigned char)owner);
    }
}

GEARS_CODE(check_shape, size_t, bytes) {
    const gears_data *data = gears_slot(ctx, 0);
    REQUIRE(data->kind == GEARS_ARRAY && data->array.element_size == 1);
    REQUIRE(data->array.rows == 1 && data->array.columns == *bytes);
    REQUIRE(data->array.pointer && (uintptr_t)data->array.pointer % alignof(max_align_t) == 0);
    mark(ctx, 0, 1);
    return gears_goto(ctx, &count_run);
}

/* Falling sizes get the larger blocks of earlier tasks. */
TEST(the_slot_is_an_aligned_vector_of_just_so_many_bytes) {
    start_runtime(1);
    size_t sizes[] = {(1 << 20) + 1, 1 << 20, 4097, 3000, 63, 7, 1, 0};
    for (size_t index = 0; index < 8; index++) {
        SUBMIT(.code = &check_shape, .arguments = &sizes[index],
               GEARS_USES(gears_scratch(sizes[index])));
        REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    }
    stop_runtime();
    ck_assert_int_eq(runs, 8);
}

GEARS_CODE(mark_each_slot, gears_no_frame, frame) {
    for (size_t slot = 1; slot <= MOST_SLOTS; slot++) {
        mark(ctx, slot, slot);
    }
    for (size_t slot = 1; slot <= MOST_SLOTS; slot++) {
        require_mark(ctx, slot, slot);
    }
    ++*numbers_in(ctx, 0);
    return gears_exit(ctx);
}

TEST(a_task_has_up_to_32_slots_of_one_size_and_they_are_not_merged) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    gears_access accesses[MOST_SLOTS + 2] = {gears_update(number)};
    for (size_t slot = 1; slot < MOST_SLOTS + 2; slot++) {
        accesses[slot] = gears_scratch(BYTES);
    }
    gears_task task = {.code = &mark_each_slot, .accesses = accesses};
    task.access_count = MOST_SLOTS + 1;
    REQUIRE_OK(gears_submit(scope, &task));
    task.access_count++;
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_LIMIT, "at most 32");
    ck_assert_int_eq(read_number(number, 0), 1);
    finish_runtime();
}

/* Checks its mark once a second task, or piece, has made its own. */
GEARS_CODE(mark_and_meet, gears_range, range) {
    mark(ctx, 0, range->begin);
    at_gate++;
    test_await(&at_gate, 2);
    require_mark(ctx, 0, range->begin);
    return gears_goto(ctx, &count_run);
}

/* Submitted one by one, or recorded and replayed. */
TEST_EACH(tasks_run_at_the_same_time_each_with_its_own, 2) {
    start_runtime(2);
    gears_scope *where = _i ? begin_recording() : scope;
    for (size_t owner = 1; owner <= 2; owner++) {
        gears_task task = {.code = &mark_and_meet,
                           .arguments = &(gears_range){.begin = owner},
                           .flags = GEARS_BLOCKING,
                           GEARS_USES(gears_scratch(BYTES))};
        REQUIRE_OK(gears_submit(where, &task));
    }
    REQUIRE_OK(_i ? gears_replay(scope, end_recording(where)) : GEARS_OK);
    finish_runtime();
    ck_assert_int_eq(runs, 2);
}

static atomic_int owners;

GEARS_CODE(check_mark, gears_range, range) {
    REQUIRE(gears_slot(ctx, 0)->array.columns == BYTES);
    require_mark(ctx, 0, range->begin);
    return gears_goto(ctx, &count_run);
}

/* Keeps its mark across a wait for promise 1. */
GEARS_CODE(mark_and_await, gears_range, range) {
    range->begin = (size_t)atomic_fetch_add(&owners, 1);
    mark(ctx, 0, range->begin);
    at_gate++;
    return gears_await(ctx, gears_needs(1), NULL, &check_mark);
}

TEST(replays_of_one_graph_at_once_each_have_their_own) {
    start_runtime(1);
    gears_scope *recorder = begin_recording();
    RECORD(recorder, .code = &mark_and_await, GEARS_USES(gears_scratch(BYTES)));
    gears_graph *graph = end_recording(recorder);
    for (int replay = 0; replay < 3; replay++) {
        REQUIRE_OK(gears_replay(scope, graph));
    }
    test_await(&at_gate, 3);
    keep_number(1, 0);
    finish_runtime();
    ck_assert_int_eq(runs, 3);
}

GEARS_CODE(mark_as_child, gears_no_frame, frame) {
    mark(ctx, 0, UINT8_MAX);
    return gears_exit(ctx);
}

GEARS_CODE(mark_and_join, gears_range, range) {
    mark(ctx, 0, range->begin);
    SUBMIT_CHILD(.code = &mark_as_child, GEARS_USES(gears_scratch(BYTES)));
    return gears_join(ctx, &check_mark);
}

TEST(a_parent_keeps_its_own_while_a_child_runs) {
    start_runtime(1);
    SUBMIT(.code = &mark_and_join, GEARS_USES(gears_scratch(BYTES)));
    finish_runtime();
    ck_assert_int_eq(runs, 1);
}

/* On one worker or four; submitted, or recorded and replayed. */
TEST_EACH(each_piece_of_a_loop_has_its_own, 4) {
    start_runtime(_i / 2 ? 4 : 1);
    gears_scope *where = _i % 2 ? begin_recording() : scope;
    gears_task loop = {.code = &mark_and_join,
                       .arguments = &(gears_range){0, 200, 1},
                       .flags = GEARS_LOOP,
                       GEARS_USES(gears_scratch(BYTES))};
    REQUIRE_OK(gears_submit(where, &loop));
    REQUIRE_OK(_i % 2 ? gears_replay(scope, end_recording(where)) : GEARS_OK);
    finish_runtime();
    ck_assert_int_eq(runs, 200);
}

/* ---- Its memory. */

static void *last_scratch;

GEARS_CODE(require_reuse, gears_no_frame, frame) {
    REQUIRE(!last_scratch || last_scratch == gears_slot(ctx, 0)->array.pointer);
    last_scratch = gears_slot(ctx, 0)->array.pointer;
    return gears_exit(ctx);
}

TEST(tasks_that_were_pending_together_use_one_block_in_turn) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_update(number)));
    for (int task = 0; task < 100; task++) {
        SUBMIT(.code = &require_reuse, GEARS_USES(gears_scratch(1 << 20), gears_read(number)));
    }
    gate = 1;
    finish_runtime();
}

/* A round that kept its scratch would leave a block. The pools' own growth is far less. */
static void require_no_growth(void (*run_round)(void)) {
    start_runtime(1);
    run_round();
    long blocks = watch_live_blocks();
    for (int round = 0; round < 3000; round++) {
        run_round();
    }
    ck_assert_int_lt(watch_live_blocks() - blocks, 1500);
    finish_runtime();
}

static void fail_a_task(void) {
    SUBMIT(FAILING(1), GEARS_USES(gears_scratch(BYTES)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 1");
}

TEST(a_task_that_fails_releases_it) {
    require_no_growth(fail_a_task);
}

GEARS_CODE(fail_piece, gears_range, range) {
    return range->begin == 2 ? gears_fail(ctx, "piece 2") : gears_exit(ctx);
}

static void fail_a_piece(void) {
    SUBMIT(.code = &fail_piece, .arguments = &(gears_range){0, 4, 1}, .flags = GEARS_LOOP,
           GEARS_USES(gears_scratch(BYTES)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "piece 2");
}

TEST(a_loop_that_fails_releases_it) {
    require_no_growth(fail_a_piece);
}

/* One task has started and waits for a promise, and the other never starts. */
static void cancel_two_tasks(void) {
    at_gate = 0;
    SUBMIT(.code = &mark_and_await, GEARS_USES(gears_scratch(BYTES)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_scratch(BYTES), gears_needs(1)));
    test_await(&at_gate, 1);
    REQUIRE_OK(gears_cancel(scope));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED, "cancel");
}

TEST(a_task_that_is_cancelled_releases_it) {
    require_no_growth(cancel_two_tasks);
    ck_assert_int_eq(runs, 0);
}

TEST(a_task_with_no_memory_for_it_fails_and_poisons_what_it_writes) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(number)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_update(number), gears_scratch(BYTES)));
    test_await(&at_gate, 1);
    watch_fail_allocations(0, 1);
    gate = 1;
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_MEMORY,
                  "'count_run' got no memory for the scratch in slot 1");
    REQUIRE_ERROR(gears_acquire(scope, gears_read(number), 0, NULL), GEARS_ERROR_SKIPPED,
                  "scratch");
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}

/* ---- Refusals. */

static int submit_with(gears_access access) {
    return gears_submit(scope, &(gears_task){.code = &count_run, GEARS_USES(access)});
}

TEST(a_size_that_overflows_a_handle_or_an_acquire_is_refused) {
    start_runtime(1);
    REQUIRE_ERROR(submit_with(gears_scratch(SIZE_MAX)), GEARS_ERROR_LIMIT,
                  "the scratch of access 0 overflows");
    REQUIRE_ERROR(submit_with(gears_use(make_number(0), GEARS_SCRATCH)), GEARS_ERROR_INVALID,
                  "a reduction has a handle, and scratch none");
    REQUIRE_ERROR(gears_acquire(scope, gears_scratch(BYTES), 0, NULL), GEARS_ERROR_INVALID,
                  "has no accumulator or scratch");
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}

GEARS_CODE(await_scratch, gears_no_frame, frame) {
    return gears_await(ctx, gears_scratch(BYTES), NULL, &count_run);
}

GEARS_CODE(lend_scratch, gears_no_frame, frame) {
    REQUIRE(!gears_slot_gear(ctx, 0));
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_update(gears_slot_gear(ctx, 0))));
    return gears_exit(ctx);
}

TEST(it_is_neither_awaited_nor_lent) {
    start_runtime(1);
    SUBMIT(.code = &await_scratch);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID,
                  "has no accumulator or scratch");
    SUBMIT(.code = &lend_scratch, GEARS_USES(gears_scratch(BYTES)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "NULL gear");
    finish_runtime();
    ck_assert_int_eq(runs, 0);
}
