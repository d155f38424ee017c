/* The lives of trees and snapshots, and the reclaiming of nodes that none of them holds. */
#include "llrb/tree.h"

#include "base/assert.h"
#include "base/error.h"

#include <stdlib.h>

int gears_tree_create_with_hooks(const tree_value_hooks *hooks, gears_tree **tree) {
    *tree = malloc(sizeof **tree);
    if (!*tree) {
        return no_memory_for("a tree");
    }
    **tree = (gears_tree){.hooks = hooks};
    return GEARS_OK;
}

int gears_tree_create(gears_tree **tree) {
    if (CLEAR_HANDLE(tree) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    return gears_tree_create_with_hooks(NULL, tree);
}

int gears_tree_snapshot(gears_tree *tree, gears_tree **snapshot) {
    if (CLEAR_HANDLE(snapshot) != GEARS_OK) {
        return GEARS_ERROR_INVALID;
    }
    int status =
        tree ? gears_tree_create_with_hooks(tree->hooks, snapshot) : refuse_null("the tree");
    if (status != GEARS_OK) {
        return status;
    }
    if (!tree->is_snapshot) {
        tree->was_shared = true;
    }
    tree_node_share(tree->root);
    (*snapshot)->root = tree->root;
    (*snapshot)->count = tree->count;
    (*snapshot)->is_snapshot = true;
    return GEARS_OK;
}

void gears_tree_drop(const tree_value_hooks *hooks, tree_node *node) {
    /* The release puts our reads of the node before its reuse. It pairs with the acquire here,
     * and with the one by which own() finds that it may change the node in place. */
    while (node && atomic_fetch_sub_explicit(&node->references, 1, memory_order_acq_rel) == 1) {
        tree_node *right = node->right;
        gears_tree_drop(hooks, node->left);
        if (hooks) {
            hooks->release(node->value);
        }
        free(node);
        node = right;
    }
}

void gears_tree_destroy(gears_tree *tree) {
    if (!tree) {
        return;
    }
    GEARS_ASSERT(!tree_node_is_red(tree->root)); /* the tests check the rest after each change */
    gears_tree_drop(tree->hooks, tree->root);
    while (tree->spares) {
        tree_node *spare = tree->spares;
        tree->spares = spare->left;
        free(spare);
    }
    free(tree);
}
