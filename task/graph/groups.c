/* Cutting a recording into stretches of kernels and the tasks between them. A stretch is
 * consecutive in the order of submission, so to make one node of it can close no cycle. */
#include "task/graph/graph.h"

#include "task/device.h"

bool gears_root_set_add(root_set *set, gear_root *root) {
    size_t place = 0;
    while (place < set->count && set->members[place] != root) {
        place++;
    }
    if (place == MAX_STRETCH_ROOTS) {
        return false;
    }
    set->members[place] = root;
    set->count = greater(set->count, place + 1);
    return true;
}

static bool add_roots(root_set *set, const task_record *task) {
    bool has_room = true;
    for (size_t index = 0; has_room && index < task->claim_count; index++) {
        has_room = gears_root_set_add(set, task_claims(task)[index].node->gear->root);
    }
    return has_room;
}

/* A host function must be called at each replay, so only a kernel can be in a CUDA graph. */
static bool is_kernel_on(const task_record *task, size_t device) {
    return task->route == ROUTE_DEVICE && task->context.device == device &&
           gears_device_is_kernel(task->code->cuda);
}

/* How many tasks make the node that starts with `first`. */
static uint32_t node_length(const gears_graph *graph, size_t first) {
    const graph_node *tasks = graph->tasks + first;
    size_t most = lesser(graph->task_count - first, MAX_STRETCH_TASKS);
    root_set set;
    set.count = 0;
    uint32_t length = 0;
    while (length < most && is_kernel_on(tasks[length].model, tasks->model->context.device) &&
           add_roots(&set, tasks[length].model)) {
        length++;
    }
    return length > 0 ? length : 1;
}

static int make_stretch(gears_graph *graph, graph_node *tasks, uint32_t length, graph_plan *plan) {
    *plan = (graph_plan){
        .nodes = tasks, .node_count = length, .is_stretch = true, .next_stretch = graph->stretches};
    graph->stretches = plan;
    return gears_plan_connect(plan, &graph->memory);
}

static int add_stretch(gears_graph *graph, graph_node *tasks, uint32_t length, graph_node *node) {
    void *plan = NULL;
    int status =
        gears_heap_allocate(&graph->memory, 1, sizeof(graph_plan), alignof(graph_plan), &plan);
    if (status == GEARS_OK) {
        status = make_stretch(graph, tasks, length, plan);
    }
    run_frame frame = {.plan = plan};
    task_recipe recipe;
    if (status == GEARS_OK) {
        status = gears_run_recipe(graph->recorder.runtime, &frame, &recipe);
    }
    if (status != GEARS_OK) {
        return status;
    }
    access_plan accesses = {.wishes = frame.plan->wishes, .wish_count = frame.plan->wish_count};
    return gears_node_make(graph, &recipe, &accesses, node);
}

static int copy_with_stretches(gears_graph *graph) {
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
            status = add_stretch(graph, &graph->tasks[first], length, node);
        }
        first += length;
    }
    return status;
}

/* A graph that is one stretch needs no plan around that. Its run is then a launch like any other,
 * and the next can be sent before it has finished. */
int gears_graph_find_stretches(gears_graph *graph) {
    graph_plan *whole = &graph->whole;
    for (size_t first = 0; first < graph->task_count; first += node_length(graph, first)) {
        whole->node_count++;
    }
    if (whole->node_count > 1 && whole->node_count < graph->task_count) {
        return copy_with_stretches(graph);
    }
    whole->is_stretch = whole->node_count < graph->task_count;
    graph->stretches = whole->is_stretch ? whole : NULL;
    whole->nodes = graph->tasks;
    whole->node_count = (uint32_t)graph->task_count;
    return GEARS_OK;
}
