/* From what a plan's nodes use to the edges between them.
 *
 * The walk goes from the last node to the first. So a node meets its successors all together, and
 * its edges lie side by side. */
#include "task/graph/graph.h"

#include <gears/tree.h>

typedef struct later_use {
    uint32_t node;
    struct later_use *next;
} later_use;

/* What the nodes that have been passed do with one leaf. */
typedef struct {
    leaf_access use;
    uint32_t writer;    /* the nearest, or 0, which is nobody's successor */
    later_use *readers; /* those before that writer */
} leaf_future;

typedef struct {
    task_dag *dag;
    uint32_t edge_count;
    gears_tree *futures; /* by the address of the leaf's node */
    bump_heap scratch;
} edge_walk;

/* Until the walk is over, `waiting` marks the node that last got an edge to this one. Relaxed,
 * here and where it is reset: no other thread has the graph yet. */
static void add_edge(edge_walk *walk, uint32_t from, uint32_t to) {
    graph_node *successor = &walk->dag->nodes[to];
    if (to == 0 || atomic_load_explicit(&successor->waiting, memory_order_relaxed) == from + 1) {
        return;
    }
    atomic_store_explicit(&successor->waiting, from + 1, memory_order_relaxed);
    successor->predecessor_count++;
    walk->dag->edges[walk->edge_count++] = to;
}

static int find_future(edge_walk *walk, dep_queue *leaf, leaf_future **future) {
    void *found = NULL;
    int status = GEARS_OK;
    if (!gears_tree_get(walk->futures, (uintptr_t)leaf, &found)) {
        status =
            gears_heap_allocate(&walk->scratch, 1, sizeof **future, alignof(leaf_future), &found);
        if (status == GEARS_OK) {
            *(leaf_future *)found = (leaf_future){.use.queue = leaf};
            status = gears_tree_put(walk->futures, (uintptr_t)leaf, found);
        }
    }
    *future = found;
    return status;
}

static int pass_reader(edge_walk *walk, uint32_t node, leaf_future *future) {
    void *memory = NULL;
    int status =
        gears_heap_allocate(&walk->scratch, 1, sizeof(later_use), alignof(later_use), &memory);
    if (status == GEARS_OK) {
        *(later_use *)memory = (later_use){node, future->readers};
        future->readers = memory;
        add_edge(walk, node, future->writer);
    }
    return status;
}

/* Readers stand between it and the next writer, so with them that needs no edge of its own. */
static void pass_writer(edge_walk *walk, uint32_t node, leaf_future *future) {
    if (!future->readers) {
        add_edge(walk, node, future->writer);
    }
    for (; future->readers; future->readers = future->readers->next) {
        add_edge(walk, node, future->readers->node);
    }
    future->writer = node;
}

static int pass_claim(edge_walk *walk, uint32_t node, const claim *use) {
    leaf_future *future = NULL;
    int status = find_future(walk, use->queue, &future);
    if (status != GEARS_OK) {
        return status;
    }
    future->use.mode = modes_in_sequence(use->mode, future->use.mode);
    if (mode_is_shared(use->mode)) {
        return pass_reader(walk, node, future);
    }
    pass_writer(walk, node, future);
    return GEARS_OK;
}

static int pass_nodes(edge_walk *walk) {
    int status = GEARS_OK;
    for (uint32_t left = walk->dag->node_count; status == GEARS_OK && left > 0; left--) {
        graph_node *node = &walk->dag->nodes[left - 1];
        node->first_edge = walk->edge_count;
        for (size_t index = 0; status == GEARS_OK && index < node->prototype->claim_count;
             index++) {
            status = pass_claim(walk, left - 1, &task_claims(node->prototype)[index]);
        }
        node->edge_count = walk->edge_count - node->first_edge;
    }
    return status;
}

static int add_leaf_access(gears_node found, void *user) {
    task_dag *dag = user;
    dag->leaves[dag->leaf_count++] = ((leaf_future *)found.value)->use;
    return 0;
}

static void find_ends(task_dag *dag) {
    dag->is_uniform = true;
    dag->needs_no_worker = dag->node_count > 0;
    for (uint32_t index = 0; index < dag->node_count; index++) {
        graph_node *node = &dag->nodes[index];
        dag->has_launches |=
            node->prototype->context.route == ROUTE_DEVICE || node->prototype->code->cuda;
        atomic_store_explicit(&node->waiting, node->predecessor_count, memory_order_relaxed);
        dag->needs_no_worker &= node->prototype->context.route == ROUTE_DEVICE;
        dag->is_uniform &= node->prototype->context.route == ROUTE_NORMAL;
        dag->sink_count += node->edge_count == 0;
        if (node->predecessor_count == 0) {
            dag->sources[dag->source_count++] = index;
        }
    }
}

/* A read has an edge in and an edge out at most, and a write one out besides those to readers. The
 * pages of the room that stays unused are never touched. */
static int make_room_for_edges(task_dag *dag, bump_heap *memory) {
    size_t most = 0;
    for (uint32_t index = 0; index < dag->node_count; index++) {
        most += 2 * (size_t)dag->nodes[index].prototype->claim_count;
    }
    void *room = NULL;
    int status = gears_heap_allocate(memory, dag->node_count + most, sizeof(uint32_t),
                                     alignof(uint32_t), &room);
    if (status == GEARS_OK) {
        dag->sources = room;
        dag->edges = dag->sources + dag->node_count;
    }
    return status;
}

int gears_dag_connect(task_dag *dag, bump_heap *memory) {
    edge_walk walk = {.dag = dag, .scratch = bump_heap_make(SIZE_MAX)};
    void *leaves = NULL;
    int status = gears_tree_create(&walk.futures);
    if (status == GEARS_OK) {
        status = make_room_for_edges(dag, memory);
    }
    if (status == GEARS_OK) {
        status = pass_nodes(&walk);
    }
    if (status == GEARS_OK) {
        status = gears_heap_allocate(memory, gears_tree_count(walk.futures), sizeof(leaf_access),
                                     alignof(leaf_access), &leaves);
    }
    if (status == GEARS_OK) {
        dag->leaves = leaves;
        gears_tree_visit(walk.futures, 0, UINT64_MAX, add_leaf_access, dag);
        find_ends(dag);
    }
    gears_tree_destroy(walk.futures);
    gears_heap_clear(&walk.scratch);
    return status;
}
