#include <gears/segments.h>

#include "support/tasks.h"

static int add_user_value(gears_context *ctx, void *frame) {
    (void)frame;
    runs += (int)test_number(gears_current_code(ctx)->user);
    return gears_exit(ctx);
}

static gears_code add_100 = {.name = "add_100", .run = add_user_value, .user = (void *)100};

GEARS_CODE(go_to_count, gears_no_frame, frame) {
    return gears_goto(ctx, &count_run);
}

TEST(a_replaced_entry_holds_for_its_table_alone) {
    gears_table *table = NULL;
    REQUIRE_OK(gears_table_create(&table));
    REQUIRE_OK(gears_table_replace(table, &count_run, &add_100));
    gears_context *context = NULL;
    REQUIRE_OK(gears_context_create(&(gears_context_options){.code = &go_to_count, .table = table},
                                    &context));
    REQUIRE_OK(gears_context_run(context));
    gears_context_destroy(context);
    ck_assert_int_eq(runs, 100);
    REQUIRE_OK(gears_run(&go_to_count, NULL));
    ck_assert_int_eq(runs, 101);

    start_runtime_with((gears_runtime_options){.table = table});
    SUBMIT(.code = &count_run);
    finish_runtime();
    ck_assert_int_eq(runs, 201);
    gears_table_destroy(table);
}

TEST(a_segment_with_a_reserved_member_set_is_refused) {
    gears_code code = {.name = "odd", .run = gears_tree_get_code.run, .reserved = {NULL, &code}};
    REQUIRE_ERROR(gears_run(&code, NULL), GEARS_ERROR_INVALID, "reserved members of segment 'odd'");
}

TEST(a_replacement_must_fit_the_frame) {
    gears_table *table = NULL;
    REQUIRE_OK(gears_table_create(&table));
    REQUIRE_ERROR(gears_table_replace(table, &count_run, &fail_with), GEARS_ERROR_INVALID, "frame");
    gears_table_destroy(table);
}

TEST(a_replacement_needs_a_table_and_two_segments) {
    gears_table *table = NULL;
    REQUIRE_OK(gears_table_create(&table));
    REQUIRE_ERROR(gears_table_replace(NULL, &count_run, &add_100), GEARS_ERROR_INVALID,
                  "the table or the replacement is NULL");
    REQUIRE_ERROR(gears_table_replace(table, &count_run, NULL), GEARS_ERROR_INVALID,
                  "the table or the replacement is NULL");
    REQUIRE_ERROR(gears_table_replace(table, NULL, &add_100), GEARS_ERROR_INVALID, "NULL");
    REQUIRE_ERROR(gears_table_replace(table, &count_run, &(gears_code){.name = "empty"}),
                  GEARS_ERROR_INVALID, "'empty' has no CPU function");
    gears_table_destroy(table);
}

TEST(segments_are_made_at_run_time_up_to_the_limit) {
    static gears_code codes[GEARS_MAX_CODES + 1];
    for (size_t index = 0; index <= GEARS_MAX_CODES; index++) {
        codes[index] = (gears_code){.run = add_user_value, .user = test_item(2)};
    }
    for (size_t index = 0; index < GEARS_MAX_CODES; index++) {
        REQUIRE_OK(gears_run(&codes[index], NULL));
    }
    REQUIRE_ERROR(gears_run(&codes[GEARS_MAX_CODES], NULL), GEARS_ERROR_LIMIT, "65535 segments");
    REQUIRE_OK(gears_run(&codes[0], NULL));
    ck_assert_int_eq(runs, 2L * (GEARS_MAX_CODES + 1));
}

TEST(a_segment_needs_a_function) {
    REQUIRE_ERROR(gears_run(NULL, NULL), GEARS_ERROR_INVALID, "NULL");
    REQUIRE_ERROR(gears_run(&(gears_code){.name = "empty"}, NULL), GEARS_ERROR_INVALID,
                  "'empty' has no CPU function");
}

TEST(a_copy_of_a_used_descriptor_is_another_segment) {
    REQUIRE_OK(gears_run(&add_100, NULL));
    gears_code copy = add_100;
    copy.user = test_item(5);
    REQUIRE_OK(gears_run(&copy, NULL));
    REQUIRE_OK(gears_run(&add_100, NULL));
    ck_assert_int_eq(runs, 205);
}

static void use_up_the_ids(void) {
    static gears_code codes[GEARS_MAX_CODES + 1];
    int status = GEARS_OK;
    for (size_t index = 0; status == GEARS_OK; index++) {
        codes[index] = (gears_code){.run = add_user_value};
        status = gears_run(&codes[index], NULL);
    }
    REQUIRE_ERROR(status, GEARS_ERROR_LIMIT, "gears_code_unregister");
}

GEARS_CODE(count_piece, gears_range, range) {
    runs += range->end > range->begin;
    return gears_exit(ctx);
}

GEARS_CODE(leave_a_child, gears_no_frame, frame) {
    gears_spawn(ctx, &count_piece, &(gears_range){0});
    return gears_exit(ctx);
}

GEARS_CODE(await_slot, gears_no_frame, frame) {
    return gears_await(ctx, gears_read(gears_slot_gear(ctx, 0)), NULL, &count_run);
}

GEARS_CODE(call_with_a_child, gears_no_frame, frame) {
    return gears_call(ctx, &leave_a_child, NULL, &await_slot);
}

TEST(the_librarys_own_segments_work_when_the_ids_are_used_up) {
    gears_code *ours[] = {&count_piece, &leave_a_child, &await_slot, &call_with_a_child,
                          &count_run};
    gears_table *table = NULL;
    REQUIRE_OK(gears_table_create(&table));
    for (size_t index = 0; index < sizeof ours / sizeof *ours; index++) {
        REQUIRE_OK(gears_table_replace(table, ours[index], ours[index]));
    }
    use_up_the_ids();
    start_runtime(2);
    gears_gear *vector = make_vector(4);
    gears_scope *recorder = begin_recording();
    for (int index = 0; index < 200; index++) {
        RECORD(recorder, .code = &count_run, GEARS_USES(gears_read(vector)));
    }
    REQUIRE_OK(gears_replay(scope, end_recording(recorder)));
    SUBMIT(.code = &call_with_a_child, GEARS_USES(gears_update(vector)));
    SUBMIT(.code = &count_piece, .flags = GEARS_LOOP, .arguments = &(gears_range){0, 9, 1});
    gears_time time = {0};
    SUBMIT(.code = &gears_time_start_code, .arguments = &(gears_time_frame){&time});
    REQUIRE_OK(gears_split(scope, vector, 2, (gears_gear *[2]){NULL}));
    REQUIRE_OK(gears_destroy(scope, vector));
    finish_runtime();
    ck_assert_int_eq(runs, 200 + 1 + 9);
    gears_table_destroy(table);
}

TEST(a_library_segment_can_be_replaced_and_copied) {
    gears_code copy = gears_time_stop_code;
    gears_time time = {0};
    gears_time_start(&time);
    gears_table *table = NULL;
    REQUIRE_OK(gears_table_create(&table));
    REQUIRE_OK(gears_table_replace(table, &gears_time_stop_code, &add_100));
    gears_code_unregister(&gears_time_stop_code);
    start_runtime_with((gears_runtime_options){.workers = 1, .table = table});
    SUBMIT(.code = &gears_time_stop_code);
    SUBMIT(.code = &copy, .arguments = &(gears_time_frame){&time});
    finish_runtime();
    REQUIRE(runs == 100 && time.elapsed_ns > 0);
    gears_table_destroy(table);
}

TEST(a_million_segments_come_and_go) {
    const int count = SANITIZED ? 100000 : 1000000;
    for (int index = 0; index < count; index++) {
        gears_code *code = malloc(sizeof *code);
        REQUIRE(code);
        *code = (gears_code){.run = add_user_value, .user = test_item((size_t)index % 2)};
        REQUIRE_OK(gears_run(code, NULL));
        gears_code_unregister(code);
        free(code);
    }
    ck_assert_int_eq(runs, count / 2);
}

TEST(an_id_that_is_given_back_leaves_nothing_in_any_table) {
    gears_table *table = NULL;
    REQUIRE_OK(gears_table_create(&table));
    gears_code first = {.run = add_user_value, .user = test_item(1)};
    gears_code second = {.run = add_user_value, .user = test_item(2)};
    REQUIRE_OK(gears_table_replace(table, &first, &add_100));
    use_up_the_ids();
    gears_code_unregister(&first);
    gears_code_unregister(&first);
    gears_code_unregister(NULL);
    start_runtime_with((gears_runtime_options){.workers = 1, .table = table});
    SUBMIT(.code = &second);
    REQUIRE_ERROR(gears_run(&first, NULL), GEARS_ERROR_LIMIT, NULL);
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_eq(runs, 2);
    gears_code_unregister(&second);
    SUBMIT(.code = &first);
    finish_runtime();
    ck_assert_int_eq(runs, 3);
    gears_table_destroy(table);
}
