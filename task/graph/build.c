/* Working out the edges of a DAG when its recording ends. */
#include "task/graph/graph.h"

#include <gears/tree.h>

/* The edges are the dependencies that deps/queue.h would find between the same tasks. A reader
 * comes before the next writer of its leaf, and a writer before the readers or the writer that
 * follow it. Commuting updates count as readers, since implied.c has put a writer between them and
 * real ones.
 *
 * The walk goes from the last node to the first. So a node meets its successors all together, and
 * its edges lie side by side. */

typedef struct later_reader {
    uint32_t node;
    struct later_reader *next;
} later_reader;

/* What the later nodes, which the walk has passed, do with one leaf. */
typedef struct {
    leaf_access use;       /* all their accesses, taken as one */
    uint32_t writer;       /* the nearest; or 0 for none, since node 0 is nobody's successor */
    later_reader *readers; /* those before that writer */
    bool starts_with_view; /* the nearest access may be to only a part of the leaf */
} later_uses;

typedef struct {
    task_dag *dag;
    uint32_t edge_count;
    gears_tree *uses_by_leaf; /* by the address of the leaf's dependency queue */
    bump_heap scratch;
} edge_walk;

/* Adds an edge unless it is a repeat. To tell, until the walk is over a node's `waiting` is 1 plus
 * the index of the predecessor that it got last. Relaxed, here and where `waiting` is reset: no
 * other thread has the graph yet. */
static void add_edge(edge_walk *walk, uint32_t from, uint32_t to) {
    graph_node *successor = &walk->dag->nodes[to];
    if (to == 0 || atomic_load_explicit(&successor->waiting, memory_order_relaxed) == from + 1) {
        return;
    }
    atomic_store_explicit(&successor->waiting, from + 1, memory_order_relaxed);
    successor->predecessor_count++;
    walk->dag->edges[walk->edge_count++] = to;
}

static int find_later_uses(edge_walk *walk, dep_queue *leaf, later_uses **later) {
    void *found = NULL;
    int status = GEARS_OK;
    if (!gears_tree_get(walk->uses_by_leaf, (uintptr_t)leaf, &found)) {
        status =
            gears_heap_allocate(&walk->scratch, 1, sizeof **later, alignof(later_uses), &found);
        if (status == GEARS_OK) {
            *(later_uses *)found = (later_uses){.use.queue = leaf};
            status = gears_tree_put(walk->uses_by_leaf, (uintptr_t)leaf, found);
        }
    }
    *later = found;
    return status;
}

static int pass_reader(edge_walk *walk, uint32_t node, later_uses *later) {
    void *memory = NULL;
    int status = gears_heap_allocate(&walk->scratch, 1, sizeof(later_reader), alignof(later_reader),
                                     &memory);
    if (status == GEARS_OK) {
        *(later_reader *)memory = (later_reader){node, later->readers};
        later->readers = memory;
        add_edge(walk, node, later->writer);
    }
    return status;
}

/* If readers stand between this writer and the next, the edges through them order the two writers,
 * which need no edge of their own. */
static void pass_writer(edge_walk *walk, uint32_t node, later_uses *later) {
    if (!later->readers) {
        add_edge(walk, node, later->writer);
    }
    for (; later->readers; later->readers = later->readers->next) {
        add_edge(walk, node, later->readers->node);
    }
    later->writer = node;
}

static int pass_claim(edge_walk *walk, uint32_t node, const claim *use) {
    later_uses *later = NULL;
    int status = find_later_uses(walk, &use->queue->gear->queue, &later);
    if (status != GEARS_OK) {
        return status;
    }
    later->use.mode = modes_in_sequence(use->mode, later->use.mode);
    later->starts_with_view = mode_has_view(use->mode);
    if (mode_is_shared(use->mode)) {
        return pass_reader(walk, node, later);
    }
    pass_writer(walk, node, later);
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
    const later_uses *all = found.value;
    dag->leaves[dag->leaf_count++] = all->use;
    if (all->starts_with_view && dag->is_kernel_group) {
        dag->viewed_leaves[dag->viewed_count++] = all->use.queue->gear;
    }
    return 0;
}

static int make_room_for_leaves(task_dag *dag, bump_heap *memory, size_t count) {
    size_t size = sizeof(leaf_access) + (dag->is_kernel_group ? sizeof(gears_gear *) : 0);
    void *room = NULL;
    int status = gears_heap_allocate(memory, count, size, alignof(leaf_access), &room);
    if (status == GEARS_OK && count > 0) {
        dag->leaves = room;
        dag->viewed_leaves = (gears_gear **)(void *)(dag->leaves + count);
    }
    return status;
}

/* Finds the sources and counts the sinks, which have no predecessor and no successor. It also sets
 * the DAG's flags, and each node's `waiting` for the first replay. */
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

/* There are at most two edges for each claim: a read has one in and one out, and a write has one
 * out besides those to its readers. The pages of the room that stays unused are never touched. */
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
    int status = gears_tree_create(&walk.uses_by_leaf);
    if (status == GEARS_OK) {
        status = make_room_for_edges(dag, memory);
    }
    if (status == GEARS_OK) {
        status = pass_nodes(&walk);
    }
    if (status == GEARS_OK) {
        status = make_room_for_leaves(dag, memory, gears_tree_count(walk.uses_by_leaf));
    }
    if (status == GEARS_OK) {
        gears_tree_visit(walk.uses_by_leaf, 0, UINT64_MAX, add_leaf_access, dag);
        find_ends(dag);
    }
    gears_tree_destroy(walk.uses_by_leaf);
    gears_heap_clear(&walk.scratch);
    return status;
}
