/* Building a graph's DAGs when its recording ends: gathering consecutive kernels into kernel
 * groups, and sharing the runs of contributions out among the groups and the whole.
 *
 * The tasks of a group are consecutive in the order of submission, so making one node of them
 * cannot close a cycle. */
#include "task/graph/graph.h"

#include <gears/cuda.h>

#include "allocator/memory.h"
#include "task/submit/submit.h"

#include <stdlib.h>

/* Where a run lies among the graph's tasks, and then within the DAG that has it. */
typedef struct {
    size_t first_task;
    size_t fold_task; /* 0 if the run stays open */
    bool is_found;
    bool is_given;
    uint32_t index;
    uint32_t first_place;
} run_span;

typedef struct {
    gears_graph *graph;
    run_span *spans; /* by the index of the run in the graph */
} grouping;

static size_t temporary_count(const graph_node *node) {
    const task_record *task = node->prototype;
    return task->flags & TASK_HAS_TEMPORARIES ? *task_temporary_count(task) : 0;
}

/* A node's temporary if that is an accumulator, or else NULL. */
static temporary *contribution(const graph_node *node, size_t index) {
    temporary *own = &task_temporaries(node->prototype)[index];
    return own->target ? own : NULL;
}

/* ---- Runs. */

static void find_spans(const grouping *work) {
    for (size_t task = 0; task < work->graph->task_count; task++) {
        const graph_node *node = &work->graph->tasks[task];
        if (node_is_fold(node)) {
            work->spans[run_of_fold(node)].fold_task = task;
        }
        for (size_t index = 0; index < temporary_count(node); index++) {
            const temporary *own = contribution(node, index);
            if (own && !work->spans[own->run].is_found) {
                work->spans[own->run] = (run_span){.first_task = task, .is_found = true};
            }
        }
    }
}

/* A replay's places lie run after run. */
static void give_contribution(const grouping *work, task_dag *dag, temporary *own) {
    run_span *span = &work->spans[own->run];
    if (!span->is_given) {
        span->is_given = true;
        span->index = dag->run_count++;
        span->first_place = dag->contribution_count;
        dag->runs[span->index] = work->graph->runs[own->run];
        dag->contribution_count += (uint32_t)dag->runs[span->index].count;
    }
    own->run = span->index;
    own->place.node += span->first_place;
}

/* A group makes its folds from the leaves of its runs, so those get the modes of the claims. */
static void give_fold(const grouping *work, task_dag *dag, const graph_node *node) {
    size_t index = work->spans[run_of_fold(node)].index;
    memcpy((char *)node->frame, &index, sizeof index);
    const contribution_run *run = &dag->runs[index];
    GEARS_ASSERT(run->leaf_count == node->prototype->claim_count);
    for (size_t leaf = 0; dag->is_kernel_group && leaf < run->leaf_count; leaf++) {
        run->leaves[leaf].mode = task_claims(node->prototype)[leaf].mode;
    }
}

/* Gives a DAG the runs of its nodes, and numbers them afresh. */
static int give_runs(const grouping *work, task_dag *dag) {
    size_t most = 0;
    for (size_t node = 0; node < dag->node_count; node++) {
        most += temporary_count(&dag->nodes[node]);
    }
    void *runs = NULL;
    int status = gears_heap_allocate(&work->graph->memory, lesser(most, work->graph->run_count),
                                     sizeof(contribution_run), alignof(contribution_run), &runs);
    dag->runs = runs;
    for (size_t place = 0; status == GEARS_OK && place < dag->node_count; place++) {
        const graph_node *node = &dag->nodes[place];
        if (node_is_fold(node)) {
            give_fold(work, dag, node);
        }
        for (size_t index = 0; index < temporary_count(node); index++) {
            if (contribution(node, index)) {
                give_contribution(work, dag, contribution(node, index));
            }
        }
    }
    return status;
}

static int finish_dag(const grouping *work, task_dag *dag) {
    int status = work->graph->run_count > 0 ? give_runs(work, dag) : GEARS_OK;
    return status == GEARS_OK ? gears_dag_connect(dag, &work->graph->memory) : status;
}

/* ---- Where groups end. */

/* Any other host function must be called at each replay. The tools follow a reduction from its
 * submission, so under them no group has one of its own. */
static bool may_join_group(const task_record *task, size_t device) {
    if (task->context.route != ROUTE_DEVICE || task->context.device != device ||
        ((task->flags & TASK_HAS_TEMPORARIES) && task_runtime(task)->inspector)) {
        return false;
    }
    const gears_cuda_task *launch = task->code->cuda;
    return gears_device_is_kernel(launch) || (launch->flags & GEARS_CUDA_CAPTURABLE);
}

/* The last task that a group from task `first` on must have if it has this one: the task itself, or
 * the fold of a run that it contributes to. SIZE_MAX if no such group can have it. */
static size_t reach_of(const grouping *work, size_t first, size_t task) {
    const graph_node *node = &work->graph->tasks[task];
    if (node_is_fold(node)) {
        return work->spans[run_of_fold(node)].first_task >= first ? task : SIZE_MAX;
    }
    if (!may_join_group(node->prototype, work->graph->tasks[first].prototype->context.device)) {
        return SIZE_MAX;
    }
    size_t reach = task;
    for (size_t index = 0; index < temporary_count(node); index++) {
        const temporary *own = contribution(node, index);
        if (own) {
            const run_span *span = &work->spans[own->run];
            bool fits = span->first_task >= first && span->fold_task > 0 && own->op->cuda &&
                        gears_device_is_kernel(own->op->cuda);
            reach = fits ? greater(reach, span->fold_task) : SIZE_MAX;
        }
    }
    return reach;
}

/* The length of the group that starts with task `first`, or 0 if there is none. A graph that is too
 * long for one group is cut into shorter ones, so that more of them can run side by side. */
static uint32_t group_length(const grouping *work, size_t first) {
    size_t end = lesser(work->graph->task_count, first + MAX_GROUP_KERNELS);
    size_t enough = work->graph->task_count > MAX_GROUP_KERNELS ? MAX_GROUP_KERNELS / 2 : SIZE_MAX;
    size_t reach = first;
    uint32_t length = 0;
    for (size_t task = first; task < end && reach < end && length < enough; task++) {
        reach = greater(reach, reach_of(work, first, task));
        length = reach == task ? (uint32_t)(task + 1 - first) : length;
    }
    return length;
}

static uint32_t node_length(const grouping *work, size_t first) {
    return (uint32_t)greater(group_length(work, first), 1);
}

/* ---- Making the DAGs. */

static int make_group(const grouping *work, size_t first, uint32_t length, task_dag *dag) {
    gears_graph *graph = work->graph;
    *dag = (task_dag){.nodes = &graph->tasks[first],
                      .node_count = length,
                      .is_kernel_group = true,
                      .next_group = graph->kernel_groups};
    graph->kernel_groups = dag;
    return finish_dag(work, dag);
}

/* Makes a kernel group of `length` tasks, and the node that replays it within the whole DAG. */
static int add_group(const grouping *work, size_t first, uint32_t length, graph_node *node) {
    gears_graph *graph = work->graph;
    void *dag = NULL;
    int status = gears_heap_allocate(&graph->memory, 1, sizeof(task_dag), alignof(task_dag), &dag);
    if (status == GEARS_OK) {
        status = make_group(work, first, length, dag);
    }
    replay_frame frame = {.dag = dag};
    task_desc desc;
    if (status == GEARS_OK) {
        status = gears_replay_describe(graph->recorder.runtime, &frame, &desc);
    }
    if (status != GEARS_OK) {
        return status;
    }
    frame.dag->index_in_whole = (uint32_t)(node - graph->whole.nodes);
    access_set accesses = {.leaves = frame.dag->leaves, .leaf_count = frame.dag->leaf_count};
    accesses_describe(&accesses, &desc);
    return gears_node_make(graph, &desc, &accesses, node);
}

static int copy_with_groups(const grouping *work) {
    gears_graph *graph = work->graph;
    void *nodes = NULL;
    int status = gears_heap_allocate(&graph->memory, graph->whole.node_count, sizeof(graph_node),
                                     alignof(graph_node), &nodes);
    graph->whole.nodes = nodes;
    graph_node *node = nodes;
    for (size_t first = 0; status == GEARS_OK && first < graph->task_count; node++) {
        uint32_t length = node_length(work, first);
        if (length == 1) {
            *node = graph->tasks[first];
        } else {
            status = add_group(work, first, length, node);
        }
        first += length;
    }
    return status;
}

static bool has_edge(const task_dag *dag, uint32_t from, uint32_t to) {
    const graph_node *node = &dag->nodes[from];
    for (size_t edge = 0; edge < node->edge_count; edge++) {
        if (dag->edges[node->first_edge + edge] == to) {
            return true;
        }
    }
    return false;
}

/* No path can lead from a node to the next but an edge. */
static void find_groups_side_by_side(gears_graph *graph) {
    for (task_dag *later = graph->kernel_groups; later && later->next_group;
         later = later->next_group) {
        task_dag *earlier = later->next_group;
        if (earlier->index_in_whole + 1 == later->index_in_whole &&
            earlier->nodes->prototype->context.device == later->nodes->prototype->context.device &&
            !has_edge(&graph->whole, earlier->index_in_whole, later->index_in_whole)) {
            earlier->runs_beside_group = true;
            later->runs_beside_group = true;
        }
    }
}

/* If all the tasks make one kernel group, the whole DAG is that group, with no node around it. Its
 * replay is then a launch like any other, and the next replay can be sent before it has finished.
 * That goes for a lone kernel too, which a GPU can run in a loop. */
static int make_dags(const grouping *work) {
    gears_graph *graph = work->graph;
    task_dag *whole = &graph->whole;
    if (graph->task_count > 0 && group_length(work, 0) == graph->task_count) {
        return make_group(work, 0, (uint32_t)graph->task_count, whole);
    }
    whole->nodes = graph->tasks;
    for (size_t first = 0; first < graph->task_count; first += node_length(work, first)) {
        whole->node_count++;
    }
    int status = whole->node_count < graph->task_count ? copy_with_groups(work) : GEARS_OK;
    status = status == GEARS_OK ? finish_dag(work, whole) : status;
    if (status == GEARS_OK) {
        find_groups_side_by_side(graph);
    }
    return status;
}

int gears_graph_build(gears_graph *graph) {
    int status = gears_graph_add_implied(graph);
    if (status != GEARS_OK) {
        return status;
    }
    grouping work = {graph, gears_memory_zeroed(graph->run_count + 1, sizeof(run_span))};
    if (!work.spans) {
        return no_memory_for("a graph's reductions");
    }
    if (graph->run_count > 0) {
        find_spans(&work);
    }
    status = make_dags(&work);
    free(work.spans);
    return status == GEARS_OK ? gears_refuse_reshaped_leaves(&graph->recorder.scope, &graph->whole)
                              : status;
}
