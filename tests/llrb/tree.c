#include "llrb/tree.h"
#include "support/test.h"
#include "support/watch.h"

enum {
    KEYS = 200,
    SNAPSHOTS = 6
};

/* The model is an array by key, in which 0 is no entry. */
typedef struct {
    gears_tree *tree;
    size_t values[KEYS];
} version;

/* Keys are spread over all 64 bits, and include both ends. */
static uint64_t key_at(size_t index) {
    return index == KEYS - 1 ? UINT64_MAX : index * (UINT64_MAX / KEYS);
}

typedef struct {
    const version *expected;
    size_t next;
} walk;

static int visit_next(gears_node node, void *user) {
    walk *state = user;
    while (state->expected->values[state->next] == 0) {
        state->next++;
    }
    REQUIRE(node.key == key_at(state->next));
    REQUIRE(test_number(node.value) == state->expected->values[state->next++]);
    return 0;
}

static void require_range(const version *expected, size_t low, size_t high) {
    walk state = {expected, low};
    gears_tree_visit(expected->tree, key_at(low), key_at(high), visit_next, &state);
    REQUIRE(state.next <= high + 1 || state.next == low);
    for (size_t index = state.next; index <= high; index++) {
        REQUIRE(expected->values[index] == 0);
    }
}

static void require_match(const version *expected) {
    REQUIRE(gears_tree_is_valid(expected->tree));
    require_range(expected, 0, KEYS - 1);
    size_t count = 0;
    gears_node found = {0};
    for (size_t index = 0; index < KEYS; index++) {
        void *value = NULL;
        bool is_there = expected->values[index] != 0;
        REQUIRE(gears_tree_get(expected->tree, key_at(index), &value) == is_there);
        REQUIRE(test_number(value) == expected->values[index]);
        if (is_there && count++ == 0) {
            REQUIRE(gears_tree_min(expected->tree, &found) && found.key == key_at(index));
        }
        uint64_t last = is_there ? key_at(index) : found.key;
        REQUIRE(gears_tree_floor(expected->tree, key_at(index), &found) == (count > 0));
        REQUIRE(found.key == last);
    }
    gears_node max = {0};
    REQUIRE(gears_tree_max(expected->tree, &max) == (count > 0) && max.key == found.key);
    REQUIRE(gears_tree_count(expected->tree) == count);
}

/* Any error but a missing key leaves the model as it was, and is returned. */
static int change_at_random(version *current, uint64_t *seed, bool grows) {
    size_t index = test_random(seed, KEYS);
    size_t value = (test_random(seed, 8) > 0) == grows ? 1 + test_random(seed, 1000) : 0;
    int status = value ? gears_tree_put(current->tree, key_at(index), test_item(value))
                       : gears_tree_delete(current->tree, key_at(index));
    if (value == 0 && current->values[index] == 0) {
        REQUIRE(status == GEARS_ERROR_NOT_FOUND);
        return GEARS_OK;
    }
    if (status == GEARS_OK) {
        current->values[index] = value;
    }
    return status;
}

static void take_snapshot(version *current, version *snapshot) {
    gears_tree_destroy(snapshot->tree);
    *snapshot = *current;
    REQUIRE_OK(gears_tree_snapshot(current->tree, &snapshot->tree));
}

TEST_EACH(random_changes_match_the_model_and_leave_snapshots_alone, 4) {
    static version current;
    static version snapshots[SNAPSHOTS];
    uint64_t seed = (uint64_t)_i;
    REQUIRE_OK(gears_tree_create(&current.tree));
    for (size_t step = 0; step < 3000; step++) {
        REQUIRE_OK(change_at_random(&current, &seed, step / 750 % 2 == 0));
        require_match(&current);
        require_range(&current, test_random(&seed, KEYS), test_random(&seed, KEYS));
        version *snapshot = &snapshots[test_random(&seed, SNAPSHOTS)];
        if (snapshot->tree) {
            require_match(snapshot);
        }
        if (test_random(&seed, 1 + 10 * (uint64_t)_i) == 0) {
            take_snapshot(&current, snapshot);
        }
    }
    gears_tree_destroy(current.tree);
    for (size_t index = 0; index < SNAPSHOTS; index++) {
        require_match(&snapshots[index]);
        gears_tree_destroy(snapshots[index].tree);
    }
}

TEST(a_change_that_finds_no_memory_leaves_the_tree_as_it_was) {
    static version current;
    static version snapshot;
    uint64_t seed = 1;
    int refusals = 0;
    REQUIRE_OK(gears_tree_create(&current.tree));
    for (size_t step = 0; step < 2000; step++) {
        take_snapshot(&current, &snapshot);
        watch_fail_allocations((long)test_random(&seed, 12), 1);
        refusals += change_at_random(&current, &seed, step < 1000) == GEARS_ERROR_MEMORY;
        watch_stop_failing();
        require_match(&current);
    }
    ck_assert_int_gt(refusals, 100);
    gears_tree_destroy(snapshot.tree);
    gears_tree_destroy(current.tree);
}

static gears_tree *make_tree(size_t count) {
    gears_tree *tree = NULL;
    REQUIRE_OK(gears_tree_create(&tree));
    for (size_t key = 0; key < count; key++) {
        REQUIRE_OK(gears_tree_put(tree, key, NULL));
    }
    return tree;
}

TEST(a_snapshot_costs_one_block_and_what_only_it_holds_goes_with_it) {
    gears_tree *tree = make_tree(10000);
    gears_tree *snapshot = NULL;
    long before = watch_live_blocks();
    REQUIRE_OK(gears_tree_snapshot(tree, &snapshot));
    ck_assert_int_eq(watch_live_blocks(), before + 1);
    for (uint64_t key = 0; key < 10000; key++) {
        REQUIRE_OK(gears_tree_delete(tree, key));
    }
    ck_assert_uint_eq(gears_tree_count(snapshot), 10000);
    REQUIRE_ERROR(gears_tree_put(snapshot, 1, NULL), GEARS_ERROR_INVALID, "snapshot");
    gears_tree_destroy(snapshot);
    ck_assert_int_lt(watch_live_blocks(), 300);
    gears_tree_destroy(tree);
}

static int stop_at_five(gears_node node, void *visited) {
    ++*(int *)visited;
    return node.key == 5 ? 42 : 0;
}

TEST(a_visitor_can_stop_the_walk) {
    gears_tree *tree = make_tree(100);
    int visited = 0;
    ck_assert_int_eq(gears_tree_visit(tree, 2, 90, stop_at_five, &visited), 42);
    ck_assert_int_eq(visited, 4);
    gears_tree_destroy(tree);
}

TEST(the_checker_notices_a_broken_tree) {
    gears_tree *tree = make_tree(100);
    tree->root->right->red = true;
    REQUIRE(!gears_tree_is_valid(tree));
    tree->root->right->red = false;
    tree->root->key = 1000;
    REQUIRE(!gears_tree_is_valid(tree));
    gears_tree_destroy(tree);
}
