/* The insides of the persistent left-leaning red-black tree.
 *
 * The balancing is the 2-3 variant of Sedgewick, "Left-leaning Red-Black Trees" (2008). We depart
 * from it in that a node is changed only when no other version can reach it, and is otherwise
 * copied first. So a tree with no snapshot is changed in place, and one with a snapshot copies
 * one path. */
#ifndef GEARS_LLRB_TREE_H
#define GEARS_LLRB_TREE_H

#include <gears/tree.h>

#include <stdatomic.h>

/* Invariants: keys ascend from left to right; the root and every right child are black; no red
 * node has a red child; every path down has as many black nodes. `references` counts the nodes
 * and trees that point here. */
typedef struct tree_node {
    uint64_t key;
    struct tree_node *left;
    struct tree_node *right;
    void *value;
    atomic_uint references;
    bool red;
} tree_node;

/* Called as nodes come to hold a value and cease to, on whichever thread drops the version. */
typedef struct {
    void (*retain)(void *value);
    void (*release)(void *value);
} tree_value_hooks;

struct gears_tree {
    tree_node *root;
    size_t count;
    const tree_value_hooks *hooks; /* NULL if values need none */
    tree_node *spares;             /* linked by `left`; see reserve() in change.c */
    size_t spare_count;
    bool is_snapshot;
    bool was_shared; /* until a snapshot is taken nothing is copied, and delete cannot fail */
};

int gears_tree_create_with_hooks(const tree_value_hooks *hooks, gears_tree **tree);

/* Gives up one reference to a subtree, which may be NULL. */
void gears_tree_drop(const tree_value_hooks *hooks, tree_node *node);

bool gears_tree_is_valid(const gears_tree *tree);

/* Relaxed: the caller already holds a reference, so the node cannot go. */
static inline void tree_node_share(tree_node *node) {
    if (node) {
        atomic_fetch_add_explicit(&node->references, 1, memory_order_relaxed);
    }
}

static inline bool tree_node_is_red(const tree_node *node) {
    return node && node->red;
}

#endif
