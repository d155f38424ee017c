/* Put and delete. Each function takes a node that it may change, and returns the subtree's root. */
#include "llrb/tree.h"

#include "base/error.h"

#include <stdlib.h>

/* At one level a change touches the node, its children and its grandchildren. */
enum {
    COPIES_PER_LEVEL = 7
};

/* Sets aside every node that one change can need, so that no change fails half done. */
static int reserve(gears_tree *tree, size_t new_nodes) {
    if (tree->is_snapshot) {
        return REFUSE(GEARS_ERROR_INVALID, "a snapshot cannot be changed");
    }
    size_t height = 2 * (size_t)(64 - __builtin_clzll(tree->count + 1));
    size_t copies = tree->was_shared ? COPIES_PER_LEVEL * height : 0;
    while (tree->spare_count < new_nodes + copies) {
        tree_node *spare = malloc(sizeof *spare);
        if (!spare) {
            return no_memory_for("a tree node");
        }
        spare->left = tree->spares;
        tree->spares = spare;
        tree->spare_count++;
    }
    return GEARS_OK;
}

static tree_node *make_leaf(gears_tree *tree, uint64_t key, void *value) {
    tree_node *node = tree->spares;
    tree->spares = node->left;
    tree->spare_count--;
    *node = (tree_node){.key = key, .value = value, .references = 1, .red = true};
    if (tree->hooks) {
        tree->hooks->retain(value);
    }
    return node;
}

/* Returns `node` if only its parent holds it, or else a copy to put in its place. The parent is
 * ours alone already, so a count of 1 means that no other version reaches the node. */
static tree_node *own(gears_tree *tree, tree_node *node) {
    /* The acquire pairs with the release in gears_tree_drop. */
    if (!node || atomic_load_explicit(&node->references, memory_order_acquire) == 1) {
        return node;
    }
    tree_node *copy = make_leaf(tree, node->key, node->value);
    copy->red = node->red;
    copy->left = node->left;
    copy->right = node->right;
    tree_node_share(copy->left);
    tree_node_share(copy->right);
    gears_tree_drop(tree->hooks, node);
    return copy;
}

static void set_value(gears_tree *tree, tree_node *node, void *value) {
    if (tree->hooks) {
        tree->hooks->retain(value);
        tree->hooks->release(node->value);
    }
    node->value = value;
}

static tree_node *rotate_left(gears_tree *tree, tree_node *node) {
    tree_node *top = own(tree, node->right);
    node->right = top->left;
    top->left = node;
    top->red = node->red;
    node->red = true;
    return top;
}

static tree_node *rotate_right(gears_tree *tree, tree_node *node) {
    tree_node *top = own(tree, node->left);
    node->left = top->right;
    top->right = node;
    top->red = node->red;
    node->red = true;
    return top;
}

static void flip_colours(gears_tree *tree, tree_node *node) {
    node->left = own(tree, node->left);
    node->right = own(tree, node->right);
    node->red = !node->red;
    node->left->red = !node->left->red;
    node->right->red = !node->right->red;
}

static tree_node *balance(gears_tree *tree, tree_node *node) {
    if (tree_node_is_red(node->right) && !tree_node_is_red(node->left)) {
        node = rotate_left(tree, node);
    }
    if (tree_node_is_red(node->left) && tree_node_is_red(node->left->left)) {
        node = rotate_right(tree, node);
    }
    if (tree_node_is_red(node->left) && tree_node_is_red(node->right)) {
        flip_colours(tree, node);
    }
    return node;
}

static tree_node *insert(gears_tree *tree, tree_node *node, uint64_t key, void *value) {
    if (!node) {
        tree->count++;
        return make_leaf(tree, key, value);
    }
    if (key == node->key) {
        set_value(tree, node, value);
        return node;
    }
    tree_node **link = key < node->key ? &node->left : &node->right;
    *link = insert(tree, own(tree, *link), key, value);
    /* Only a red child can unbalance us, and not looking at its sibling saves a cache miss. */
    return (*link)->red ? balance(tree, node) : node;
}

int gears_tree_put(gears_tree *tree, uint64_t key, void *value) {
    int status = reserve(tree, 1);
    if (status != GEARS_OK) {
        return status;
    }
    tree->root = insert(tree, own(tree, tree->root), key, value);
    tree->root->red = false;
    return GEARS_OK;
}

/* Deletion carries a red link down with it, so that the leaf which it removes is red. */
static tree_node *prepare_to_go_left(gears_tree *tree, tree_node *node) {
    if (tree_node_is_red(node->left) || tree_node_is_red(node->left->left)) {
        return node;
    }
    flip_colours(tree, node);
    if (tree_node_is_red(node->right->left)) {
        node->right = rotate_right(tree, node->right);
        node = rotate_left(tree, node);
        flip_colours(tree, node);
    }
    return node;
}

static tree_node *prepare_to_go_right(gears_tree *tree, tree_node *node) {
    if (tree_node_is_red(node->left)) {
        return rotate_right(tree, node);
    }
    if (!node->right || node->right->red || tree_node_is_red(node->right->left)) {
        return node;
    }
    flip_colours(tree, node);
    if (tree_node_is_red(node->left->left)) {
        node = rotate_right(tree, node);
        flip_colours(tree, node);
    }
    return node;
}

static void copy_successor(gears_tree *tree, tree_node *node) {
    const tree_node *successor = node->right;
    while (successor->left) {
        successor = successor->left;
    }
    node->key = successor->key;
    set_value(tree, node, successor->value);
}

/* The key is in the subtree. */
static tree_node *erase(gears_tree *tree, tree_node *node, uint64_t key) {
    if (key < node->key) {
        node = prepare_to_go_left(tree, node);
        node->left = erase(tree, own(tree, node->left), key);
        return balance(tree, node);
    }
    node = prepare_to_go_right(tree, node);
    if (!node->right) {
        gears_tree_drop(tree->hooks, node);
        return NULL;
    }
    if (key == node->key) {
        copy_successor(tree, node);
        key = node->key;
    }
    node->right = erase(tree, own(tree, node->right), key);
    return balance(tree, node);
}

int gears_tree_delete(gears_tree *tree, uint64_t key) {
    if (!gears_tree_get(tree, key, NULL)) {
        return REFUSE(GEARS_ERROR_NOT_FOUND, "there is no key %llu", (unsigned long long)key);
    }
    int status = reserve(tree, 0);
    if (status != GEARS_OK) {
        return status;
    }
    tree_node *root = own(tree, tree->root);
    root->red = !tree_node_is_red(root->left);
    tree->root = erase(tree, root, key);
    if (tree->root) {
        tree->root->red = false;
    }
    tree->count--;
    return GEARS_OK;
}
