/* The store: naming gears by key, and snapshots of the bindings. */
#include "support/tasks.h"
#include "support/watch.h"

TEST(a_key_is_resolved_at_submission) {
    start_runtime(2);
    gears_gear *first = make_number(1);
    gears_gear *second = make_number(2);
    gears_task task = {DIGIT(7), GEARS_USES(gears_use_key(UINT64_MAX, GEARS_UPDATE))};
    REQUIRE_ERROR(gears_submit(scope, &task), GEARS_ERROR_NOT_FOUND, "key 18446744073709551615");
    REQUIRE_OK(gears_bind(scope, UINT64_MAX, first));
    SUBMIT(.code = &wait_at_gate, GEARS_USES(gears_read(first)));
    REQUIRE_OK(gears_submit(scope, &task));
    REQUIRE_OK(gears_bind(scope, UINT64_MAX, second));
    gate = 1;
    ck_assert_int_eq(read_number(first, 0), 17);
    ck_assert_int_eq(read_number(second, 0), 2);
    gears_gear *found = NULL;
    REQUIRE_OK(gears_find(scope, UINT64_MAX, &found));
    ck_assert_ptr_eq(found, second);
    REQUIRE_OK(gears_unbind(scope, UINT64_MAX));
    REQUIRE_ERROR(gears_unbind(scope, UINT64_MAX), GEARS_ERROR_NOT_FOUND, "not bound");
    finish_runtime();
}

TEST(a_key_of_a_destroyed_gear_is_an_error) {
    start_runtime(1);
    gears_gear *whole = make_vector(2);
    gears_gear *slices[2];
    REQUIRE_OK(gears_split(scope, whole, 2, slices));
    REQUIRE_OK(gears_bind(scope, 1, slices[1]));
    REQUIRE_OK(gears_destroy(scope, whole));
    REQUIRE_ERROR(gears_acquire(scope, gears_use_key(1, GEARS_WRITE), 0, NULL), GEARS_ERROR_INVALID,
                  "has been destroyed");
    finish_runtime();
}

TEST(a_snapshot_freezes_bindings_not_contents_and_outlives_the_runtime) {
    start_runtime(1);
    gears_gear *number = make_number(1);
    gears_tree *snapshot = NULL;
    REQUIRE_OK(gears_bind(scope, 1, number));
    REQUIRE_OK(gears_snapshot(scope, &snapshot));
    REQUIRE_OK(gears_unbind(scope, 1));
    REQUIRE_OK(gears_bind(scope, 2, number));
    SUBMIT(DIGIT(2), GEARS_USES(gears_update(number)));
    void *bound = NULL;
    REQUIRE(gears_tree_get(snapshot, 1, &bound) && !gears_tree_get(snapshot, 2, NULL));
    ck_assert_int_eq(read_number(bound, 0), 12);
    finish_runtime();
    ck_assert_uint_eq(gears_tree_count(snapshot), 1);
    gears_tree_destroy(snapshot);
}

static int is_out_of_turn(gears_node node, void *expected) {
    return node.key != (*(uint64_t *)expected)++;
}

static void *read_snapshots(void *unused) {
    while (!gate) {
        gears_tree *snapshot = NULL;
        gears_node first = {0};
        REQUIRE_OK(gears_snapshot(scope, &snapshot));
        gears_tree_min(snapshot, &first);
        REQUIRE(gears_tree_visit(snapshot, 0, UINT64_MAX, is_out_of_turn, &first.key) == 0);
        gears_tree_destroy(snapshot);
        runs++;
    }
    return unused;
}

TEST(snapshots_are_read_while_a_writer_goes_on_and_nothing_piles_up) {
    start_runtime(1);
    gears_gear *number = make_number(0);
    pthread_t reader;
    pthread_create(&reader, NULL, read_snapshots, NULL);
    for (uint64_t key = 0; key < 50000 || runs < 100; key++) {
        REQUIRE_OK(gears_bind(scope, key, number));
        REQUIRE_OK(key < 100 ? GEARS_OK : gears_unbind(scope, key - 100));
        REQUIRE(watch_live_blocks() < 500);
    }
    gate = 1;
    pthread_join(reader, NULL);
    stop_runtime();
}
