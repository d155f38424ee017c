/* Creating, borrowing and destroying gears, and their release callbacks. */
#include <gears/cuda.h>

#include "support/tasks.h"

static atomic_int releases;

TEST(a_created_gear_has_a_copy_of_its_initial_contents) {
    start_runtime(1);
    int64_t values[2][3] = {{1, 2, 3}, {4, 5, 6}};
    gears_data *corner = GEARS_MATRIX(int64_t, values, 2, 2);
    corner->array.stride = 3;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_create(scope, corner, &gear));
    SUBMIT(DIGIT(0), GEARS_USES(gears_update(gear)));
    ck_assert_int_eq(read_number(gear, 4), 50);
    ck_assert_int_eq(values[1][1], 5);
    finish_runtime();
}

GEARS_CODE(put_node_in_tree, gears_no_frame, frame) {
    gears_node node = gears_slot(ctx, 1)->node;
    REQUIRE_OK(gears_tree_put(gears_slot(ctx, 0)->tree, node.key, node.value));
    return gears_exit(ctx);
}

TEST(gears_hold_the_other_kinds_of_data) {
    start_runtime(4);
    gears_data tree = {.kind = GEARS_TREE};
    gears_gear *shared = NULL;
    REQUIRE_OK(gears_tree_create(&tree.tree));
    REQUIRE_OK(gears_create(scope, &tree, &shared));
    for (uint64_t key = 0; key < 100; key++) {
        gears_gear *node = NULL;
        REQUIRE_OK(gears_create(scope, &(gears_data){GEARS_NODE, .node = {.key = key}}, &node));
        SUBMIT(.code = &put_node_in_tree, GEARS_USES(gears_update(shared), gears_read(node)));
        REQUIRE_OK(gears_destroy(scope, node));
    }
    finish_runtime();
    ck_assert_uint_eq(gears_tree_count(tree.tree), 100);
    gears_tree_destroy(tree.tree);
}

GEARS_CODE(queue_both_tasks, gears_no_frame, frame) {
    REQUIRE(gears_slot(ctx, 0)->kind == GEARS_QUEUE && gears_slot(ctx, 1)->kind == GEARS_TASK &&
            gears_slot(ctx, 2)->kind == GEARS_CUDA_TASK);
    REQUIRE_OK(gears_queue_put(gears_slot(ctx, 0)->queue, (void *)gears_slot(ctx, 1)->task));
    REQUIRE_OK(gears_queue_put(gears_slot(ctx, 0)->queue, (void *)gears_slot(ctx, 2)->cuda_task));
    return gears_exit(ctx);
}

TEST(a_queue_a_task_and_a_cuda_task_reach_their_slots_and_stay_the_callers) {
    start_runtime(1);
    const gears_task task = {.code = &count_run};
    const gears_cuda_task launch = {.kernel = "any"};
    gears_queue *queue = NULL;
    gears_gear *gears[3];
    REQUIRE_OK(gears_queue_create(&queue));
    REQUIRE_OK(gears_create(scope, &(gears_data){GEARS_QUEUE, .queue = queue}, &gears[0]));
    REQUIRE_OK(gears_create(scope, &(gears_data){GEARS_TASK, .task = &task}, &gears[1]));
    REQUIRE_OK(
        gears_create(scope, &(gears_data){GEARS_CUDA_TASK, .cuda_task = &launch}, &gears[2]));
    SUBMIT(.code = &queue_both_tasks,
           GEARS_USES(gears_update(gears[0]), gears_read(gears[1]), gears_read(gears[2])));
    finish_runtime();
    void *item = NULL;
    REQUIRE(gears_queue_get(queue, &item) && item == &task);
    REQUIRE(gears_queue_get(queue, &item) && item == &launch);
    gears_queue_destroy(queue);
}

TEST(destroying_is_ordered_and_then_releases_borrowed_memory) {
    start_runtime(2);
    int64_t value = 1;
    gears_gear *gear = NULL;
    REQUIRE_OK(
        gears_borrow(scope, GEARS_VECTOR(int64_t, &value, 1), count_cleanup, &releases, &gear));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(gear)));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(gear)));
    REQUIRE_OK(gears_destroy(scope, gear));
    ck_assert_int_eq(releases, 0);
    gate = 1;
    REQUIRE_OK(gears_wait(scope, GEARS_FOREVER));
    ck_assert_int_eq(releases, 1);
    ck_assert_int_eq(value, 12);
    stop_runtime();
    ck_assert_int_eq(releases, 1);
}

TEST(an_idle_gear_goes_at_once_and_the_rest_with_the_runtime) {
    start_runtime(1);
    int64_t value = 0;
    gears_gear *gear = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VALUE(int64_t, &value), count_cleanup, &releases, &gear));
    REQUIRE_OK(gears_destroy(scope, gear));
    ck_assert_int_eq(releases, 1);
    REQUIRE_OK(gears_borrow(scope, GEARS_VALUE(int64_t, &value), count_cleanup, &releases, &gear));
    stop_runtime();
    ck_assert_int_eq(releases, 2);
}

static int borrow(int64_t *values, size_t length) {
    gears_gear *gear = NULL;
    return gears_borrow(scope, GEARS_VECTOR(int64_t, values, length), count_cleanup, &releases,
                        &gear);
}

TEST(memory_that_overlaps_another_gear_is_refused) {
    start_runtime(1);
    int64_t values[30];
    REQUIRE_OK(borrow(values + 10, 10));
    REQUIRE_ERROR(borrow(values, 11), GEARS_ERROR_INVALID, "overlaps");
    REQUIRE_ERROR(borrow(values + 19, 5), GEARS_ERROR_INVALID, "overlaps");
    REQUIRE_ERROR(borrow(values + 12, 1), GEARS_ERROR_INVALID, "overlaps");
    REQUIRE_ERROR(borrow(values, 30), GEARS_ERROR_INVALID, "overlaps");
    REQUIRE_ERROR(borrow(gears_data_of(make_vector(4))->array.pointer, 1), GEARS_ERROR_INVALID,
                  "overlaps");
    REQUIRE_OK(borrow(values, 10));
    REQUIRE_OK(borrow(values + 20, 10));
    stop_runtime();
    ck_assert_int_eq(releases, 3);
}

TEST(data_that_makes_no_sense_is_refused) {
    start_runtime(1);
    gears_gear *gear = NULL;
    REQUIRE_ERROR(gears_create(scope, &(gears_data){0}, &gear), GEARS_ERROR_INVALID, "no kind");
    REQUIRE_ERROR(gears_create(scope, &(gears_data){.kind = GEARS_ARRAY}, &gear),
                  GEARS_ERROR_INVALID, "element size");
    REQUIRE_ERROR(gears_create(scope, GEARS_MATRIX(int64_t, NULL, SIZE_MAX / 4, 8), &gear),
                  GEARS_ERROR_LIMIT, "overflow");
    gears_data *nowhere = GEARS_VECTOR(int64_t, NULL, 1);
    nowhere->array.place = GEARS_PINNED + 1;
    REQUIRE_ERROR(gears_create(scope, nowhere, &gear), GEARS_ERROR_INVALID, "no place 2");
    REQUIRE_ERROR(gears_create(scope, GEARS_VECTOR(char, NULL, PTRDIFF_MAX), &gear),
                  GEARS_ERROR_MEMORY, "no memory for a gear of");
    REQUIRE_ERROR(borrow(NULL, 1), GEARS_ERROR_INVALID, "pointer");
    REQUIRE_OK(gears_create(scope, GEARS_VECTOR(int64_t, NULL, 0), &gear));
    stop_runtime();
}

static void submit_on_release(void *gear) {
    SUBMIT(.code = &count_run, GEARS_USES(gears_update(*(gears_gear **)gear)));
    count_cleanup(&releases);
}

TEST(what_a_release_callback_submits_as_the_runtime_ends_is_cancelled) {
    start_runtime(2);
    int value = 0;
    gears_gear *borrowed = NULL;
    gears_gear *later = NULL;
    REQUIRE_OK(gears_borrow(scope, GEARS_VALUE(int, &value), submit_on_release, &later, &borrowed));
    later = make_number(0);
    stop_runtime();
    REQUIRE(releases == 1 && runs == 0);
}

enum {
    LINKED_GEARS = SANITIZED ? 30000 : 300000
};

static gears_gear *linked[LINKED_GEARS];

static void destroy_next(void *next) {
    runs++;
    if ((gears_gear **)next < linked + LINKED_GEARS) {
        REQUIRE_OK(gears_destroy(scope, *(gears_gear **)next));
    }
}

GEARS_CODE(destroy_first, gears_no_frame, frame) {
    REQUIRE_OK(gears_destroy(scope, linked[0]));
    REQUIRE(runs == LINKED_GEARS);
    return gears_exit(ctx);
}

/* The first is destroyed by a thread, by a task, or with the runtime. */
TEST_EACH(release_callbacks_that_destroy_the_next_gear_use_constant_stack, 3) {
    static int values[LINKED_GEARS];
    start_runtime_with((gears_runtime_options){.workers = 1, .stack_size = 2 << 20});
    for (size_t index = 0; index < LINKED_GEARS; index++) {
        REQUIRE_OK(gears_borrow(scope, GEARS_VALUE(int, &values[index]), destroy_next,
                                &linked[index + 1], &linked[index]));
    }
    if (_i == 0) {
        REQUIRE_OK(gears_destroy(scope, linked[0]));
        ck_assert_int_eq(runs, LINKED_GEARS);
    } else if (_i == 1) {
        SUBMIT(.code = &destroy_first);
    }
    finish_runtime();
    ck_assert_int_eq(runs, LINKED_GEARS);
}
