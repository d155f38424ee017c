/* Cutting a recording into stretches of kernels and the tasks between them. A stretch is
 * consecutive in the order of submission, so to make one node of it can close no cycle. */
#include "task/graph/graph.h"

#include "task/device.h"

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

/* A host function must be called at each replay, so only a kernel can be in a CUDA graph. */
static bool is_kernel_on(const task_record *task, size_t device) {
    return task->context.route == ROUTE_DEVICE && task->context.device == device &&
           gears_device_is_kernel(task->code->cuda);
}

/* How many tasks make the node that starts with `first`. */
static uint32_t node_length(const gears_graph *graph, size_t first) {
    const graph_node *tasks = graph->tasks + first;
    size_t most = lesser(graph->task_count - first, MAX_GROUP_KERNELS);
    root_set set;
    set.count = 0;
    uint32_t length = 0;
    while (length < most &&
           is_kernel_on(tasks[length].prototype, tasks->prototype->context.device) &&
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
    return gears_dag_connect(dag, &graph->memory);
}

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

/* A graph that is one stretch needs no plan around that. Its run is then a launch like any other,
 * and the next can be sent before it has finished. */
int gears_graph_find_groups(gears_graph *graph) {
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
