/* Reductions: the tree along which contributions combine, and so the bits of the result. */
#include "support/mixing.h"
#include "support/watch.h"

#include <math.h>

/* ---- The tree. */

TEST_EACH(contributions_combine_in_pairs_by_their_order_of_submission, 3) {
    static const int64_t counts[] = {1, 2, 3, 5, 7, 15, 16, 17, 33, 255, 256, 257, 273, 4097};
    start_runtime(worker_counts[_i]);
    for (size_t index = 0; index < sizeof counts / sizeof *counts; index++) {
        gears_gear *total = make_number(EARLIER);
        contribute(scope, total, 1, counts[index]);
        ck_assert_int_eq(read_number(total, 0), mix(EARLIER, pairwise(1, counts[index])));
    }
    finish_runtime();
}

GEARS_CODE(set_and_count, int64_t, value) {
    *numbers_in(ctx, 0) = *value;
    return gears_goto(ctx, &count_run);
}

TEST(the_order_in_which_contributions_run_does_not_change_the_tree) {
    const int count = 37;
    start_runtime(1);
    gears_gear *total = make_number(EARLIER);
    for (int64_t value = 1; value <= count; value++) {
        SUBMIT(.code = &set_and_count, .arguments = &value,
               GEARS_USES(gears_reduce(total, &mixing), gears_needs((uint64_t)value)));
    }
    for (int step = 1; step <= count; step++) {
        keep_number((uint64_t)(step * 11 % count) + 1, 0);
        test_await(&runs, step);
    }
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, pairwise(1, count)));
    finish_runtime();
}

GEARS_CODE(name_the_piece, gears_range, range) {
    for (size_t index = 0; index < gears_slot(ctx, 0)->array.columns; index++) {
        numbers_in(ctx, 0)[index] = (int64_t)(range->begin * 10000 + range->end);
    }
    return gears_exit(ctx);
}

static int64_t by_halves(int64_t begin, int64_t end, int64_t grain) {
    if (end - begin <= grain) {
        return begin * 10000 + end;
    }
    int64_t middle = begin + (end - begin) / 2;
    return mix(by_halves(begin, middle, grain), by_halves(middle, end, grain));
}

/* Accumulators of up to a cache line take another path than larger ones. */
TEST_EACH(the_pieces_of_a_loop_combine_as_its_range_was_halved, 6) {
    static const gears_range ranges[] = {{0, 1, 1},  {0, 64, 1},   {3, 12, 4},
                                         {0, 33, 2}, {5, 1000, 7}, {0, 100, 100}};
    size_t last = _i % 2 ? 19 : 1;
    start_runtime(worker_counts[_i / 2]);
    for (size_t index = 0; index < sizeof ranges / sizeof *ranges; index++) {
        gears_range range = ranges[index];
        gears_gear *totals = make_vector(last + 1);
        SUBMIT(.code = &name_the_piece, .flags = GEARS_LOOP, .arguments = &range,
               GEARS_USES(gears_reduce(totals, &mixing)));
        int64_t tree = by_halves((int64_t)range.begin, (int64_t)range.end, (int64_t)range.grain);
        ck_assert_int_eq(read_number(totals, last), mix((int64_t)last, tree));
    }
    finish_runtime();
}

TEST(a_loop_is_one_contribution_among_those_of_tasks) {
    start_runtime(2);
    gears_gear *total = make_number(EARLIER);
    contribute(scope, total, 1, 1);
    SUBMIT(.code = &name_the_piece, .flags = GEARS_LOOP, .arguments = &(gears_range){0, 9, 2},
           GEARS_USES(gears_reduce(total, &mixing)));
    contribute(scope, total, 3, 4);
    int64_t tree = mix(mix(1, by_halves(0, 9, 2)), mix(3, 4));
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, tree));
    finish_runtime();
}

TEST(an_empty_loop_contributes_nothing) {
    start_runtime(2);
    gears_gear *total = make_number(EARLIER);
    SUBMIT(.code = &name_the_piece, .flags = GEARS_LOOP, .arguments = &(gears_range){4, 4, 0},
           GEARS_USES(gears_reduce(total, &mixing)));
    ck_assert_int_eq(read_number(total, 0), EARLIER);
    finish_runtime();
}

TEST_EACH(one_reduction_spans_replays_and_submitted_tasks, 3) {
    start_runtime(worker_counts[_i]);
    gears_gear *submitted = make_number(EARLIER);
    gears_gear *replayed = make_number(EARLIER);
    gears_scope *recorder = begin_recording();
    contribute(recorder, replayed, 1, 7);
    gears_graph *graph = end_recording(recorder);
    for (int round = 0; round < 40; round++) {
        contribute(scope, submitted, 1, 7);
        REQUIRE_OK(gears_replay(scope, graph));
        contribute(scope, submitted, 8, 7 + round % 3);
        contribute(scope, replayed, 8, 7 + round % 3);
    }
    ck_assert_int_eq(read_number(replayed, 0), read_number(submitted, 0));
    finish_runtime();
}

TEST_EACH(a_recorded_access_ends_a_reduction_that_began_before_the_replay, 3) {
    start_runtime(worker_counts[_i]);
    gears_gear *total = make_number(EARLIER);
    gears_scope *recorder = begin_recording();
    contribute(recorder, total, 4, 6);
    RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(total)));
    contribute(recorder, total, 1, 3);
    gears_graph *graph = end_recording(recorder);
    contribute(scope, total, 1, 3);
    int64_t expected = EARLIER;
    for (int round = 0; round < 5; round++) {
        REQUIRE_OK(gears_replay(scope, graph));
        expected = mix(expected, pairwise(1, 6));
    }
    ck_assert_int_eq(read_number(total, 0), mix(expected, pairwise(1, 3)));
    finish_runtime();
}

/* ---- Floating-point bits. */

/* The terms differ so much in size that almost any other order rounds differently. */
GEARS_CODE(add_terms, gears_range, range) {
    double *sum = gears_slot(ctx, 0)->array.pointer;
    for (size_t index = range->begin; index < range->end; index++) {
        *sum += (index % 2 ? -1.0 : 1.0) * (double)(1U << index * 7 % 31) / (double)(index + 3);
    }
    return gears_exit(ctx);
}

static void add_by_tasks(gears_scope *to, gears_access sum) {
    for (size_t index = 0; index < 300; index++) {
        gears_range range = {3 * index, 3 * index + 3, 0};
        gears_task task = {.code = &add_terms, .arguments = &range, GEARS_USES(sum)};
        REQUIRE_OK(gears_submit(to, &task));
    }
}

static void add_by_a_loop(gears_scope *to, gears_access sum) {
    REQUIRE_OK(gears_submit(to, &(gears_task){.code = &add_terms,
                                              .flags = GEARS_LOOP,
                                              .arguments = &(gears_range){0, 50001, 0},
                                              GEARS_USES(sum)}));
}

static uint64_t bits_of_sum(void (*add)(gears_scope *, gears_access), size_t workers,
                            bool is_replayed) {
    start_runtime(workers);
    double value = 0.1;
    gears_gear *sum = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VECTOR(double, &value, 1), NULL, NULL, &sum));
    gears_scope *recorder = begin_recording();
    add(recorder, gears_reduce(sum, GEARS_SUM(double)));
    gears_graph *graph = end_recording(recorder);
    for (int round = 0; round < 3; round++) {
        if (is_replayed) {
            REQUIRE_OK(gears_replay(scope, graph));
        } else {
            add(scope, gears_reduce(sum, GEARS_SUM(double)));
        }
    }
    finish_runtime();
    REQUIRE(fabs(value) > 1);
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TEST_EACH(a_sum_has_the_same_bits_on_any_number_of_workers_replayed_or_not, 2) {
    void (*add)(gears_scope *, gears_access) = _i ? add_by_a_loop : add_by_tasks;
    uint64_t expected = bits_of_sum(add, 1, false);
    for (size_t index = 0; index < 3; index++) {
        ck_assert_uint_eq(bits_of_sum(add, worker_counts[index], false), expected);
        ck_assert_uint_eq(bits_of_sum(add, worker_counts[index], true), expected);
    }
}

/* ---- Memory. */

/* The bound leaves room for caches, but not for one block kept for each 16 contributions. */
TEST(memory_follows_the_pending_contributions_even_behind_a_slow_one) {
    enum {
        WINDOW = 100,
        COUNT = 30000
    };
    start_runtime_with((gears_runtime_options){.workers = 2, .max_pending = WINDOW});
    gears_gear *total = make_number(EARLIER);
    long before = watch_live_blocks();
    SUBMIT(NUMBER(1), GEARS_USES(gears_reduce(total, &mixing), gears_needs(1)));
    for (int64_t value = 2; value <= COUNT; value++) {
        contribute(scope, total, value, value);
        REQUIRE(watch_live_blocks() - before < 10L * WINDOW);
    }
    keep_number(1, 0);
    ck_assert_int_eq(read_number(total, 0), mix(EARLIER, pairwise(1, COUNT)));
    finish_runtime();
}
