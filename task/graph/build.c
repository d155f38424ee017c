/* Building a graph's DAGs when its recording ends. gears_graph_build first gathers consecutive
 * kernels into kernel groups (the second half of this file). It works out the edges within each
 * group, and then those between the nodes of the whole (the first half). */
#include "task/graph/graph.h"

#include <gears/tree.h>

#include "task/submit/submit.h"

/* ---- Edges: the dependencies that deps/queue.h would find between the same tasks. A reader comes
 * before the next writer of its leaf, and a writer before the readers or the writer that follow it.
 * Commuting updates count as readers, since implied.c has put a writer between them and real ones.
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
    dag->leaves[dag->leaf_count++] = ((later_uses *)found.value)->use;
    return 0;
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

/* Given a DAG's nodes, works out its edges, its leaves and its ends. */
static int connect_dag(task_dag *dag, bump_heap *memory) {
    edge_walk walk = {.dag = dag, .scratch = bump_heap_make(SIZE_MAX)};
    void *leaves = NULL;
    int status = gears_tree_create(&walk.uses_by_leaf);
    if (status == GEARS_OK) {
        status = make_room_for_edges(dag, memory);
    }
    if (status == GEARS_OK) {
        status = pass_nodes(&walk);
    }
    if (status == GEARS_OK) {
        status = gears_heap_allocate(memory, gears_tree_count(walk.uses_by_leaf),
                                     sizeof(leaf_access), alignof(leaf_access), &leaves);
    }
    if (status == GEARS_OK) {
        dag->leaves = leaves;
        gears_tree_visit(walk.uses_by_leaf, 0, UINT64_MAX, add_leaf_access, dag);
        find_ends(dag);
    }
    gears_tree_destroy(walk.uses_by_leaf);
    gears_heap_clear(&walk.scratch);
    return status;
}

/* ---- Kernel groups. The kernels of a group are consecutive in the order of submission, so making
 * one node of them cannot close a cycle. */

bool gears_root_set_add(root_set *set, gear_root *root) {
    size_t place = 0;
    while (place < set->count && set->members[place] != root) {
        place++;
    }
    if (place == MAX_GROUP_ROOTS) {
        return false;
    }
    set->members[place] = root;
    set->count = greater(set->count, place + 1);
    return true;
}

static bool add_roots(root_set *set, const task_record *task) {
    bool has_room = true;
    for (size_t index = 0; has_room && index < task->claim_count; index++) {
        has_room = gears_root_set_add(set, task_claims(task)[index].queue->gear->root);
    }
    return has_room;
}

/* A host function must be called at each replay, so only a kernel can be in a CUDA graph. That
 * graph is launched on whole leaves, and at fixed addresses, so the kernel has no uses (uses.h). */
static bool is_kernel_on(const task_record *task, size_t device) {
    return task->context.route == ROUTE_DEVICE && task->context.device == device &&
           !(task->flags & TASK_HAS_USES) && gears_device_is_kernel(task->code->cuda);
}

/* How many recorded tasks make the node that starts with task `first`: a kernel group's, or 1. */
static uint32_t node_length(const gears_graph *graph, size_t first) {
    const graph_node *tasks = graph->tasks + first;
    size_t device = tasks->prototype->context.device;
    if (!is_kernel_on(tasks->prototype, device)) {
        return 1;
    }
    size_t most = lesser(graph->task_count - first, MAX_GROUP_KERNELS);
    root_set set = {0};
    uint32_t length = 0;
    while (length < most && is_kernel_on(tasks[length].prototype, device) &&
           add_roots(&set, tasks[length].prototype)) {
        length++;
    }
    return length > 0 ? length : 1;
}

static int make_group(gears_graph *graph, graph_node *tasks, uint32_t length, task_dag *dag) {
    *dag = (task_dag){.nodes = tasks,
                      .node_count = length,
                      .is_kernel_group = true,
                      .next_group = graph->kernel_groups};
    graph->kernel_groups = dag;
    return connect_dag(dag, &graph->memory);
}

/* Makes a kernel group of `length` tasks, and the node that replays it within the whole DAG. */
static int add_group(gears_graph *graph, graph_node *tasks, uint32_t length, graph_node *node) {
    void *dag = NULL;
    int status = gears_heap_allocate(&graph->memory, 1, sizeof(task_dag), alignof(task_dag), &dag);
    if (status == GEARS_OK) {
        status = make_group(graph, tasks, length, dag);
    }
    replay_frame frame = {.dag = dag};
    task_desc desc;
    if (status == GEARS_OK) {
        status = gears_replay_describe(graph->recorder.runtime, &frame, &desc);
    }
    if (status != GEARS_OK) {
        return status;
    }
    access_set accesses = {.leaves = frame.dag->leaves, .leaf_count = frame.dag->leaf_count};
    accesses_describe(&accesses, &desc);
    return gears_node_make(graph, &desc, &accesses, node);
}

static int copy_with_groups(gears_graph *graph) {
    void *nodes = NULL;
    int status = gears_heap_allocate(&graph->memory, graph->whole.node_count, sizeof(graph_node),
                                     alignof(graph_node), &nodes);
    graph->whole.nodes = nodes;
    graph_node *node = nodes;
    for (size_t first = 0; status == GEARS_OK && first < graph->task_count; node++) {
        uint32_t length = node_length(graph, first);
        if (length == 1) {
            *node = graph->tasks[first];
        } else {
            status = add_group(graph, &graph->tasks[first], length, node);
        }
        first += length;
    }
    return status;
}

/* Sets the nodes of the whole DAG. If all the tasks make one kernel group, the whole DAG is that
 * group, with no node around it. Its replay is then a launch like any other, and the next replay
 * can be sent before it has finished. */
static int find_groups(gears_graph *graph) {
    task_dag *whole = &graph->whole;
    for (size_t first = 0; first < graph->task_count; first += node_length(graph, first)) {
        whole->node_count++;
    }
    if (whole->node_count > 1 && whole->node_count < graph->task_count) {
        return copy_with_groups(graph);
    }
    whole->is_kernel_group = whole->node_count < graph->task_count;
    graph->kernel_groups = whole->is_kernel_group ? whole : NULL;
    whole->nodes = graph->tasks;
    whole->node_count = (uint32_t)graph->task_count;
    return GEARS_OK;
}

int gears_graph_build(gears_graph *graph) {
    int status = gears_graph_add_implied(graph);
    status = status == GEARS_OK ? find_groups(graph) : status;
    if (status == GEARS_OK) {
        status = connect_dag(&graph->whole, &graph->memory);
    }
    return status == GEARS_OK ? gears_refuse_reshaped_leaves(&graph->recorder.scope, &graph->whole)
                              : status;
}
