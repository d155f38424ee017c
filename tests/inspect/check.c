#include "inspect/check/check.h"
#include "support/capture.h"
#include "support/tasks.h"

static void start_checked(void) {
    start_runtime_with((gears_runtime_options){.workers = 4, .flags = GEARS_RUNTIME_CHECK});
    capture_begin();
}

static gears_gear *borrow(const char *name, int64_t *values, size_t length) {
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_borrow(scope, gears_named(name, GEARS_VECTOR(int64_t, values, length)), NULL,
                            NULL, &gear));
    return gear;
}

/* It is returned once, and printed once. */
static void require_finding(const char *words) {
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, words);
    finish_runtime();
    const char *printed = capture_end();
    REQUIRE(strstr(printed, words) && strchr(printed, '\n')[1] == '\0');
}

static void require_silence(void) {
    finish_runtime();
    ck_assert_str_eq(capture_end(), "");
}

GEARS_CODE(scribble, int64_t *, target) {
    ++**target;
    return gears_exit(ctx);
}

#define SCRIBBLE(target)                                                                           \
    .code = &scribble, .arguments = &(int64_t *) {                                                 \
        target                                                                                     \
    }

TEST_EACH(a_write_to_read_only_data_is_found_until_it_is_declared, 2) {
    int64_t total = 0;
    start_checked();
    gears_gear *gear = borrow("total", &total, 1);
    for (int task = 0; task < 3; task++) {
        SUBMIT(.code = &count_run, GEARS_USES(gears_read(gear)));
        SUBMIT(SCRIBBLE(&total), GEARS_USES(_i ? gears_update(gear) : gears_read(gear)));
    }
    if (_i) {
        require_silence();
    } else {
        require_finding(
            "segment 'scribble' changed gear 'total', which 'scribble' declared read-only");
    }
}

TEST_EACH(a_missing_dependency_is_found_until_it_is_declared, 2) {
    int64_t values[2] = {0};
    start_checked();
    gears_gear *input = borrow("input", &values[0], 1);
    gears_gear *output = borrow("output", &values[1], 1);
    gears_access accesses[] = {gears_read(input), gears_update(output)};
    SUBMIT(SCRIBBLE(&values[1]), .accesses = accesses, .access_count = 1 + (size_t)_i);
    if (_i) {
        require_silence();
    } else {
        require_finding("segment 'scribble' changed gear 'output', which no running task declared");
    }
}

TEST(a_write_past_the_edge_of_a_tile_names_its_neighbour) {
    int64_t values[4][4] = {{0}};
    gears_gear *whole = NULL;
    gears_gear *tiles[4];
    start_checked();
    REQUIRE_OK(gears_borrow(scope, gears_named("grid", GEARS_MATRIX(int64_t, values, 4, 4)), NULL,
                            NULL, &whole));
    REQUIRE_OK(gears_tile(scope, whole, 2, 2, tiles));
    SUBMIT(SCRIBBLE(&values[3][1]), GEARS_USES(gears_update(tiles[2])));
    SUBMIT(SCRIBBLE(&values[3][2]), GEARS_USES(gears_update(tiles[2])));
    require_finding("changed gear 'grid[2:4, 2:4]', which no running task declared");
}

GEARS_CODE(lend_to_reader, int64_t *, target) {
    SUBMIT_CHILD(SCRIBBLE(*target), GEARS_USES(gears_read(gears_slot_gear(ctx, 0))));
    return gears_exit(ctx);
}

TEST(a_child_may_not_write_what_it_only_reads_though_its_parent_may) {
    int64_t value = 0;
    start_checked();
    SUBMIT(.code = &lend_to_reader, .arguments = &(int64_t *){&value},
           GEARS_USES(gears_update(borrow("lent", &value, 1))));
    require_finding("segment 'scribble' changed gear 'lent', which 'scribble' declared read-only");
}

GEARS_CODE(fill_range, gears_range, range) {
    for (size_t index = range->begin; index < range->end; index++) {
        numbers_in(ctx, 0)[index] = 1;
    }
    return gears_exit(ctx);
}

TEST_EACH(the_pieces_of_a_loop_have_its_rights, 2) {
    int64_t values[100] = {0};
    start_checked();
    gears_gear *gear = borrow("values", values, 100);
    SUBMIT(.code = &fill_range, .arguments = &(gears_range){0, 100, 10}, .flags = GEARS_LOOP,
           GEARS_USES(_i ? gears_write(gear) : gears_read(gear)));
    if (_i) {
        require_silence();
    } else {
        require_finding("segment 'fill_range' changed gear 'values', which 'fill_range' declared");
    }
}

GEARS_CODE(spoil_slot, gears_no_frame, frame) {
    ++*(int64_t *)gears_slot(ctx, 0)->user.pointer;
    return gears_exit(ctx);
}

TEST(the_value_of_a_promise_is_read_only) {
    start_checked();
    keep_number(9, 1);
    SUBMIT(.code = &spoil_slot, GEARS_USES(gears_needs(9)));
    require_finding("changed gear 'promise 9', which 'spoil_slot' declared read-only");
}

TEST_EACH(an_outside_thread_must_acquire_to_write, 3) {
    int64_t value = 0;
    start_checked();
    gears_gear *gear = borrow("value", &value, 1);
    if (_i > 0) {
        REQUIRE_OK(gears_acquire(scope, _i == 1 ? gears_read(gear) : gears_update(gear),
                                 GEARS_FOREVER, NULL));
    }
    value = 1;
    if (_i > 0) {
        REQUIRE_OK(gears_release(scope, gear));
    }
    SUBMIT(.code = &count_run, GEARS_USES(gears_read(gear)));
    if (_i == 2) {
        require_silence();
    } else {
        require_finding(
            _i ? "code outside any segment changed gear 'value', which 'gears_acquire' declared "
                 "read-only"
               : "code outside any segment changed gear 'value', which no running task");
    }
}

TEST(a_change_between_two_waits_is_found) {
    int64_t value = 0;
    start_checked();
    borrow("value", &value, 1);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    value = 1;
    require_finding("code outside any segment changed gear 'value'");
}

TEST(so_is_an_overrun_into_a_slice_that_has_no_contents_yet) {
    gears_gear *whole = NULL;
    gears_gear *halves[2];
    start_checked();
    REQUIRE_OK(gears_create(scope, gears_named("out", GEARS_VECTOR(int64_t, NULL, 2)), &whole));
    REQUIRE_OK(gears_split(scope, whole, 2, halves));
    SUBMIT(SCRIBBLE(gears_data_of(halves[1])->array.pointer), GEARS_USES(gears_write(halves[0])));
    require_finding("segment 'scribble' changed gear 'out[1:2]'");
}

TEST(a_finding_after_the_last_wait_comes_from_the_destruction) {
    start_checked();
    ++*(int64_t *)gears_data_of(make_number(0))->array.pointer;
    REQUIRE_ERROR(gears_runtime_destroy(runtime), GEARS_ERROR_INVALID, "changed gear");
    REQUIRE(strstr(capture_end(), "changed gear"));
}

GEARS_CODE(scribble_if_told, int64_t *, target) {
    if (*target) {
        ++**target;
    }
    return gears_exit(ctx);
}

TEST(with_no_budget_for_sweeps_a_wait_still_finds_the_change_and_lists_the_segments) {
    static int64_t values[1 << 16];
    start_checked();
    runtime->inspector->checker->budget = 0;
    borrow("large", values, 1 << 16);
    gears_gear *order = make_number(0);
    for (int task = 0; task < 4; task++) {
        SUBMIT(.code = &scribble_if_told, .arguments = &(int64_t *){task == 3 ? values : NULL},
               GEARS_USES(gears_update(order)));
        SUBMIT(.code = &count_run, GEARS_USES(gears_update(order)));
    }
    REQUIRE_ERROR(gears_wait(scope, GEARS_FOREVER), GEARS_ERROR_INVALID, "one of the segments");
    REQUIRE(strstr(gears_last_error(), "'scribble_if_told'") &&
            strstr(gears_last_error(), "'large'"));
    finish_runtime();
    capture_end();
}

/* ---- Views, reductions and commuting updates. */

static gears_gear *borrow_tiled(int64_t values[4][4], gears_gear *tiles[4]) {
    gears_gear *whole = NULL;
    REQUIRE_OK(gears_borrow(scope, gears_named("grid", GEARS_MATRIX(int64_t, values, 4, 4)), NULL,
                            NULL, &whole));
    REQUIRE_OK(gears_tile(scope, whole, 2, 2, tiles));
    return whole;
}

static gears_gear *view_of(gears_gear *array, gears_region region) {
    gears_gear *view = NULL;
    REQUIRE_OK(gears_view(scope, array, &region, &view));
    return view;
}

/* The view is the middle of the grid, and touches every tile. */
TEST_EACH(a_write_to_any_element_outside_a_view_is_found, 16) {
    int64_t values[4][4] = {{0}};
    gears_gear *tiles[4];
    int row = _i / 4;
    int column = _i % 4;
    start_checked();
    gears_gear *view = view_of(borrow_tiled(values, tiles), (gears_region){1, 1, 2, 2});
    SUBMIT(SCRIBBLE(&values[row][column]),
           GEARS_USES(gears_use(view, row % 2 ? GEARS_UPDATE : GEARS_WRITE)));
    if (row >= 1 && row <= 2 && column >= 1 && column <= 2) {
        require_silence();
    } else {
        require_finding("]' changed outside the view that task 'scribble' writes");
    }
}

TEST_EACH(a_second_view_allows_its_elements_only_if_it_is_written, 2) {
    int64_t values[4] = {0};
    start_checked();
    gears_gear *gear = borrow("values", values, 4);
    gears_gear *first = view_of(gear, (gears_region){0, 0, 1, 1});
    gears_gear *last = view_of(gear, (gears_region){0, 3, 1, 1});
    SUBMIT(SCRIBBLE(&values[3]),
           GEARS_USES(gears_update(first), _i ? gears_update(last) : gears_read(last)));
    if (_i) {
        require_silence();
    } else {
        require_finding("gear 'values' changed outside the view that task 'scribble' writes");
    }
}

GEARS_CODE(add_range, gears_range, range) {
    *numbers_in(ctx, 0) += (int64_t)(range->end - range->begin);
    return gears_exit(ctx);
}

#define ADDING(count, grain)                                                                       \
    .code = &add_range, .arguments = &(gears_range) {                                              \
        0, count, grain                                                                            \
    }

TEST(a_contribution_may_not_write_the_gear_itself) {
    int64_t total = 0;
    start_checked();
    SUBMIT(SCRIBBLE(&total),
           GEARS_USES(gears_reduce(borrow("total", &total, 1), GEARS_SUM(int64_t))));
    require_finding("segment 'scribble' changed gear 'total'");
}

GEARS_CODE(lend_to_contributors, gears_no_frame, frame) {
    gears_access sum = gears_reduce(gears_slot_gear(ctx, 0), GEARS_SUM(int64_t));
    SUBMIT_CHILD(ADDING(1, 0), GEARS_USES(sum));
    SUBMIT_CHILD(ADDING(9, 2), .flags = GEARS_LOOP, GEARS_USES(sum));
    return gears_exit(ctx);
}

TEST(reductions_commuting_updates_and_scratch_raise_no_alarm) {
    int64_t total = 0;
    start_checked();
    gears_gear *gear = borrow("total", &total, 1);
    gears_access accesses[] = {gears_reduce(gear, GEARS_SUM(int64_t)), gears_commute(gear)};
    for (int task = 0; task < 12; task++) {
        gears_access access = accesses[task / 3 % 2];
        SUBMIT(ADDING(1, 0), GEARS_USES(access));
        SUBMIT(ADDING(1, 0), GEARS_USES(gears_scratch(8)));
        SUBMIT(.code = &lend_to_contributors, GEARS_USES(access));
    }
    SUBMIT(ADDING(100, 7), .flags = GEARS_LOOP, GEARS_USES(accesses[0]));
    require_silence();
    ck_assert_int_eq(total, 12 * 11 + 100);
}

TEST_EACH(after_views_and_an_unsplit_only_a_real_fault_is_found, 2) {
    int64_t values[4][4] = {{0}};
    gears_gear *parts[4];
    start_checked();
    gears_gear *whole = borrow_tiled(values, parts);
    gears_gear *view = view_of(whole, (gears_region){1, 1, 2, 2});
    SUBMIT(SCRIBBLE(&values[0][0]), GEARS_USES(gears_update(parts[0]), gears_read(view)));
    SUBMIT(SCRIBBLE(&values[2][2]), GEARS_USES(gears_commute(view)));
    SUBMIT(.code = &count_run, GEARS_USES(gears_reduce(view, GEARS_SUM(int64_t))));
    REQUIRE_OK(gears_unsplit(scope, whole));
    SUBMIT(SCRIBBLE(&values[1][2]), GEARS_USES(gears_update(view)));
    REQUIRE_OK(gears_cut(scope, whole, 1, NULL, 3, (size_t[]){0, 3, 3}, parts));
    SUBMIT(SCRIBBLE(&values[0][3]), GEARS_USES(gears_update(parts[2])));
    REQUIRE_OK(gears_unsplit(scope, whole));
    SUBMIT(SCRIBBLE(&values[3][3]), GEARS_USES(_i ? gears_update(whole) : gears_read(whole)));
    if (_i) {
        require_silence();
    } else {
        require_finding("changed gear 'grid', which 'scribble' declared read-only");
    }
}

/* ---- Threads. */

TEST(a_blocking_task_can_still_wait_for_another) {
    start_checked();
    SUBMIT(.code = &wait_at_gate, .flags = GEARS_BLOCKING);
    test_await(&at_gate, 1);
    SUBMIT(.code = &count_run);
    test_await(&runs, 1);
    gate = 1;
    require_silence();
}
