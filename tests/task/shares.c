/* A loop's shares: dealing them, starting early, and running a short share as one task. */
#include "support/workers.h"

#include "support/mixing.h"

enum {
    PIECES = 32 /* of a loop that reduces, unless it is very short or very long */
};

/* ---- Dealing. */

static atomic_int visits[64];

GEARS_CODE(visit_range, gears_range, range) {
    for (size_t index = range->begin; index < range->end; index++) {
        visits[index]++;
    }
    return gears_exit(ctx);
}

TEST(the_share_of_a_worker_that_is_busy_is_run_by_another) {
    start_runtime(3);
    SUBMIT(.code = &wait_at_gate);
    SUBMIT(.code = &wait_at_gate);
    test_await(&at_gate, 2);
    gears_gear *order = make_number(0);
    SUBMIT(.code = &visit_range, .arguments = &(gears_range){.end = 64}, .flags = GEARS_LOOP,
           GEARS_USES(gears_update(order)));
    read_number(order, 0);
    for (size_t index = 0; index < 64; index++) {
        ck_assert_int_eq(visits[index], 1);
    }
    gate = 1;
    finish_runtime();
}

typedef struct {
    size_t length;
    int rounds_left;
} rounds_frame;

GEARS_CODE(loop_and_join, rounds_frame, f) {
    if (f->rounds_left-- == 0) {
        return gears_exit(ctx);
    }
    SUBMIT_CHILD(.code = &visit_range, .arguments = &(gears_range){.end = f->length},
                 .flags = GEARS_LOOP);
    return gears_join(ctx, &loop_and_join);
}

/* Most of the lengths give fewer shares than there are workers. */
TEST(loops_that_are_dealt_at_once_each_run_every_index_once) {
    const int rounds = 2000;
    const int longest = 7;
    start_runtime(5);
    for (int length = 1; length <= longest; length++) {
        SUBMIT(.code = &loop_and_join, .arguments = &(rounds_frame){(size_t)length, rounds});
    }
    finish_runtime();
    for (int index = 0; index <= longest; index++) {
        ck_assert_int_eq(visits[index], (int64_t)(longest - index) * rounds);
    }
}

GEARS_CODE(fail_piece, gears_range, range) {
    return gears_fail(ctx, "at %zu", range->begin);
}

TEST(a_loop_that_has_failed_is_not_in_the_way_of_the_next_deal) {
    start_runtime(2);
    SUBMIT(.code = &fail_piece, .arguments = &(gears_range){.end = 2}, .flags = GEARS_LOOP);
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "at 0");
    uint64_t number = runtime->sched.deal.number;
    SUBMIT(.code = &visit_range, .arguments = &(gears_range){.end = 2}, .flags = GEARS_LOOP);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_uint_gt(runtime->sched.deal.number, number);
    stop_runtime();
}

/* ---- Starting early. */

GEARS_CODE(submit_and_outlast, int, is_child) {
    gears_task loop = {&count_run, &(gears_range){0, 6, 1}, sizeof(gears_range),
                       .flags = GEARS_LOOP};
    REQUIRE_OK(gears_submit(*is_child ? gears_scope_of(ctx) : scope, &loop));
    REQUIRE(runtime->sched.deal.number > 0);
    test_await(&runs, 6);
    return gears_exit(ctx);
}

TEST_EACH(a_loop_that_a_segment_submits_is_dealt_at_once_and_need_not_wait_for_it, 2) {
    start_runtime(3);
    SUBMIT(.code = &submit_and_outlast, .arguments = &_i);
    finish_runtime();
    ck_assert_int_eq(runs, 6);
}

GEARS_CODE(submit_reader, gears_gear *, input) {
    gears_task loop = {&count_run, &(gears_range){.end = 6}, sizeof(gears_range),
                       .flags = GEARS_LOOP, GEARS_USES(gears_read(*input))};
    REQUIRE_OK(gears_submit(scope, &loop));
    return gears_exit(ctx);
}

TEST(but_it_is_skipped_if_its_input_is_poisoned) {
    start_runtime(2);
    gears_gear *input = make_number(0);
    SUBMIT(FAILING(7), GEARS_USES(gears_write(input)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "error 7");
    SUBMIT(.code = &submit_reader, .arguments = &input);
    REQUIRE(gears_wait(scope, GEARS_FOREVER) != GEARS_OK);
    ck_assert_int_eq(runs, 0);
    stop_runtime();
}

/* ---- Renewed pieces. */

typedef struct {
    gears_range range;
    int64_t mark;
} marked_frame;

GEARS_CODE(name_the_piece, marked_frame, f) {
    REQUIRE(f->mark == 5);
    f->mark = 0;
    for (size_t index = 0; index < gears_slot(ctx, 0)->array.columns; index++) {
        REQUIRE(numbers_in(ctx, 0)[index] == 0);
        numbers_in(ctx, 0)[index] = (int64_t)(f->range.begin * 10000 + f->range.end);
    }
    return gears_exit(ctx);
}

static int64_t mix_of_loop(size_t length, size_t values) {
    gears_gear *totals = make_vector(values);
    SUBMIT(.code = &name_the_piece, .arguments = &(marked_frame){{.end = length}, 5},
           .flags = GEARS_LOOP, GEARS_USES(gears_reduce(totals, &mixing)));
    return read_number(totals, values - 1);
}

/* Some lengths leave nodes empty. Accumulators of up to a cache line take a path of their own. */
TEST_EACH(a_short_loop_has_the_pieces_and_the_bits_of_a_long_one, 6) {
    static const size_t lengths[] = {1, 2, 3, 20, 32, 33, 47, 1000, 1 << 20};
    size_t values = _i % 2 ? 20 : 2;
    start_runtime(worker_counts[_i / 2]);
    for (size_t index = 0; index < sizeof lengths / sizeof *lengths; index++) {
        size_t length = lengths[index];
        gears_loop_note_time(gears_loop_history(runtime, &name_the_piece, length), INT32_MAX);
        int64_t as_long = mix_of_loop(length, values);
        REQUIRE_OK(make_history_short(&name_the_piece, length));
        ck_assert_int_eq(mix_of_loop(length, values), as_long);
    }
    finish_runtime();
}

static atomic_int cleanups;
static gears_context *first_context;

/* It leaves a cleanup, a gear and a child. */
GEARS_CODE(leave_much, gears_range, range) {
    first_context = range->begin == 0 ? ctx : first_context;
    REQUIRE(ctx == first_context && cleanups == (int)range->begin && runs == (int)range->begin);
    gears_gear *own = NULL;
    REQUIRE_OK(gears_defer(ctx, count_cleanup, &cleanups));
    REQUIRE_OK(gears_create(gears_scope_of(ctx), GEARS_VALUE(int64_t, &(int64_t){0}), &own));
    SUBMIT_CHILD(.code = &count_run, GEARS_USES(gears_update(own)));
    *numbers_in(ctx, 0) += 1;
    return gears_exit(ctx);
}

TEST(each_piece_ends_wholly_before_its_task_is_renewed) {
    start_runtime(1);
    gears_gear *total = make_number(0);
    REQUIRE_OK(make_history_short(&leave_much, PIECES));
    SUBMIT(.code = &leave_much, .arguments = &(gears_range){.end = PIECES}, .flags = GEARS_LOOP,
           GEARS_USES(gears_reduce(total, GEARS_SUM(int64_t))));
    ck_assert_int_eq(read_number(total, 0), PIECES);
    ck_assert_int_eq(cleanups, PIECES);
    finish_runtime();
}

GEARS_CODE(fail_from_5, gears_range, range) {
    return range->begin >= 5 ? gears_fail(ctx, "at %zu.", range->begin) : gears_exit(ctx);
}

TEST_EACH(a_renewed_piece_that_fails_poisons_the_result, 6) {
    start_runtime(worker_counts[_i / 2]);
    gears_gear *totals = make_vector(_i % 2 ? 20 : 2);
    REQUIRE_OK(make_history_short(&fail_from_5, PIECES));
    SUBMIT(.code = &fail_from_5, .arguments = &(gears_range){.end = PIECES}, .flags = GEARS_LOOP,
           GEARS_USES(gears_reduce(totals, &mixing)));
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_FAILED, "at 5.");
    require_poisoned(totals, "at 5.");
    stop_runtime();
}

GEARS_CODE(cancel_at_3, gears_range, range) {
    if (range->begin == 3) {
        REQUIRE_OK(gears_cancel(scope));
    }
    runs++;
    return gears_exit(ctx);
}

TEST(a_cancel_is_seen_between_renewed_pieces) {
    start_runtime(1);
    gears_gear *total = make_number(0);
    REQUIRE_OK(make_history_short(&cancel_at_3, PIECES));
    SUBMIT(.code = &cancel_at_3, .arguments = &(gears_range){.end = PIECES}, .flags = GEARS_LOOP,
           GEARS_USES(gears_reduce(total, &mixing)));
    ck_assert_int_eq(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_CANCELLED);
    ck_assert_int_eq(runs, 4);
    stop_runtime();
}
