/* Everything that reads a tree without changing it. */
#include "llrb/tree.h"

static bool report(const tree_node *found, gears_node *node) {
    if (found && node) {
        *node = (gears_node){.key = found->key, .value = found->value};
    }
    return found != NULL;
}

bool gears_tree_get(const gears_tree *tree, uint64_t key, void **value) {
    const tree_node *node = tree->root;
    while (node && node->key != key) {
        node = key < node->key ? node->left : node->right;
    }
    if (node && value) {
        *value = node->value;
    }
    return node != NULL;
}

bool gears_tree_floor(const gears_tree *tree, uint64_t key, gears_node *node) {
    const tree_node *best = NULL;
    const tree_node *current = tree->root;
    while (current) {
        if (current->key <= key) {
            best = current;
            current = current->right;
        } else {
            current = current->left;
        }
    }
    return report(best, node);
}

bool gears_tree_min(const gears_tree *tree, gears_node *node) {
    const tree_node *least = tree->root;
    while (least && least->left) {
        least = least->left;
    }
    return report(least, node);
}

bool gears_tree_max(const gears_tree *tree, gears_node *node) {
    return gears_tree_floor(tree, UINT64_MAX, node);
}

size_t gears_tree_count(const gears_tree *tree) {
    return tree->count;
}

static int visit_range(const tree_node *node, uint64_t low, uint64_t high,
                       gears_tree_visitor *visit, void *user) {
    if (!node) {
        return 0;
    }
    __builtin_prefetch(node->right); /* it comes while the left side is walked */
    int result = low < node->key ? visit_range(node->left, low, high, visit, user) : 0;
    if (result == 0 && low <= node->key && node->key <= high) {
        result = visit((gears_node){.key = node->key, .value = node->value}, user);
    }
    if (result == 0 && node->key < high) {
        result = visit_range(node->right, low, high, visit, user);
    }
    return result;
}

int gears_tree_visit(const gears_tree *tree, uint64_t low, uint64_t high, gears_tree_visitor *visit,
                     void *user) {
    return visit_range(tree->root, low, high, visit, user);
}

typedef struct {
    size_t count;
    uint64_t last_key;
} audit;

/* The number of black nodes on every path down, or -1 if an invariant is broken. */
static int black_height(const tree_node *node, audit *seen) {
    if (!node) {
        return 0;
    }
    int left = black_height(node->left, seen);
    bool ascends = seen->count == 0 || seen->last_key < node->key;
    seen->count++;
    seen->last_key = node->key;
    int right = black_height(node->right, seen);
    bool colours_hold =
        !tree_node_is_red(node->right) && !(node->red && tree_node_is_red(node->left));
    if (left < 0 || left != right || !ascends || !colours_hold) {
        return -1;
    }
    return node->red ? left : left + 1;
}

bool gears_tree_is_valid(const gears_tree *tree) {
    audit seen = {0};
    return !tree_node_is_red(tree->root) && black_height(tree->root, &seen) >= 0 &&
           seen.count == tree->count;
}
