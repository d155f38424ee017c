/* CUDA graphs. A launch puts the nodes on the stream in an order that keeps the edges, and is
 * otherwise as far from the order in which they were added as it can be. A WHILE node is the only
 * node of its graph. */
#include "double/inside.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_NODES = 4096,
    NOT_SUPPORTED = 801
};

struct CUgraphNode_st {
    stream_work work;
    size_t depth; /* the length of the longest path to it */
    size_t index; /* in its graph */
};

struct CUgraph_st {
    CUcontext context;
    long references; /* its own until it is destroyed, and one for each executable graph */
    bool is_destroyed;
    CUgraphConditionalHandle condition; /* or 0 */
    CUgraph body;                       /* of its WHILE node, or NULL */
    size_t count;
    struct CUgraphNode_st nodes[MAX_NODES];
};

struct CUgraphExec_st {
    CUcontext context;
    CUgraph source;
    stream_work wait;                   /* for its last launch, since it never runs beside itself */
    CUgraphConditionalHandle condition; /* if its nodes are the body of a WHILE node */
    size_t count;
    struct CUgraphNode_st nodes[];
};

/* One launch of a WHILE node. */
struct while_loop {
    CUgraphConditionalHandle condition;
    bool holds;
    size_t count;
    stream_work body[];
};

static while_loop *running_loop;
static size_t last_width;
static size_t last_depth;

size_t double_graph_depth(void) {
    lock_double();
    size_t depth = last_depth;
    unlock_double();
    return depth;
}

size_t double_graph_width(void) {
    lock_double();
    size_t width = last_width;
    unlock_double();
    return width;
}

/* ---- Making graphs. */

CUgraph make_graph(void) {
    CUgraph graph = malloc(sizeof *graph);
    require(graph, "the test needs more memory than there is");
    memset(graph, 0, offsetof(struct CUgraph_st, nodes));
    graph->context = current_context();
    graph->context->objects++;
    graph->references = 1;
    return graph;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    require(flags == 0, "a graph has flags");
    *graph = make_graph();
    return DRIVER_SUCCESS;
}

static void release_graph(CUgraph graph) {
    if (--graph->references == 0) {
        free(graph);
    }
}

void destroy_graph(CUgraph graph) {
    if (graph->body) {
        destroy_graph(graph->body);
    }
    graph->context->objects--;
    graph->is_destroyed = true;
    release_graph(graph);
}

CUresult cuGraphDestroy(CUgraph graph) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    destroy_graph(graph);
    return refusal;
}

CUgraphNode add_node(CUgraph graph, const stream_work *work, size_t depth) {
    require(graph->count < MAX_NODES && !graph->body, "a graph is too long");
    graph->nodes[graph->count] = (struct CUgraphNode_st){*work, depth, graph->count};
    return &graph->nodes[graph->count++];
}

static size_t depth_after(CUgraph graph, const CUgraphNode *predecessors, size_t count) {
    size_t depth = 0;
    for (size_t index = 0; index < count; index++) {
        CUgraphNode before = predecessors[index];
        require(before >= graph->nodes && before < graph->nodes + graph->count,
                "a node follows one of no graph");
        for (size_t other = 0; other < index; other++) {
            require(predecessors[other] != before, "an edge is repeated");
        }
        depth = before->depth < depth ? depth : before->depth + 1;
    }
    return depth;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *predecessors,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
    BEGIN_CALL(NEEDS_CONTEXT);
    stream_work work;
    CUresult result = describe_kernel((const driver_kernel_node *)kernel, &work);
    if (result == DRIVER_SUCCESS) {
        *node = add_node(graph, &work, depth_after(graph, predecessors, count));
    }
    return result;
}

/* For the benchmarks' hand-written side. The later struct starts as the first does. */
CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *predecessors,
                                 size_t count, const void *kernel);
CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *predecessors,
                                 size_t count, const void *kernel) {
    return cuGraphAddKernelNode(node, graph, predecessors, count, kernel);
}

/* The child's nodes are copied in, and an empty node after them stands for them all. */
CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *predecessors,
                                  size_t count, CUgraph child) {
    BEGIN_CALL(NEEDS_CONTEXT);
    if (child->body) {
        return NOT_SUPPORTED;
    }
    size_t start = depth_after(graph, predecessors, count);
    size_t end = start;
    for (CUgraphNode each = child->nodes; each < child->nodes + child->count; each++) {
        size_t depth = add_node(graph, &each->work, start + each->depth)->depth;
        end = depth < end ? end : depth + 1;
    }
    *node = add_node(graph, &(stream_work){0}, end);
    return DRIVER_SUCCESS;
}

/* ---- Executable graphs. */

static void count_uses_of_modules(CUgraphExec compiled, long change) {
    for (size_t index = 0; index < compiled->count; index++) {
        if (compiled->nodes[index].work.module) {
            compiled->nodes[index].work.module->graph_nodes += change;
        }
    }
}

#if !IS_OLD_DRIVER
CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *condition, CUgraph graph,
                                        CUcontext context, unsigned start, unsigned flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    static CUgraphConditionalHandle last;
    require(context == graph->context && !graph->condition, "a condition is misplaced");
    require(start == 1 && flags == DRIVER_CONDITION_IS_RESET, "a loop would not start again");
    graph->condition = ++last;
    *condition = graph->condition;
    return DRIVER_SUCCESS;
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *predecessors,
                        size_t count, CUgraphNodeParams *parameters) {
    BEGIN_CALL(NEEDS_CONTEXT);
    driver_conditional_node *given = (void *)parameters;
    require(given->node_type == DRIVER_NODE_CONDITIONAL && given->body_count == 1 &&
                given->kind == DRIVER_CONDITIONAL_WHILE && graph->count == 0,
            "the double has no such node");
    require(graph->condition && given->condition == graph->condition &&
                given->context == graph->context,
            "a node has the condition of another graph");
    *node = add_node(graph, &(stream_work){0}, depth_after(graph, predecessors, count));
    graph->body = make_graph();
    given->bodies = &graph->body;
    return DRIVER_SUCCESS;
}

static void copy_by_depth(CUgraphExec made, CUgraph graph) {
    last_width = 0;
    for (size_t depth = 0; made->count < graph->count; depth++) {
        size_t before = made->count;
        for (size_t left = graph->count; left > 0; left--) {
            if (graph->nodes[left - 1].depth == depth) {
                made->nodes[made->count++] = graph->nodes[left - 1];
            }
        }
        last_depth = depth + 1;
        last_width = made->count - before > last_width ? made->count - before : last_width;
    }
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *compiled, CUgraph graph,
                                     unsigned long long flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    CUgraph content = graph->body ? graph->body : graph;
    CUgraphExec made = calloc(1, sizeof *made + content->count * sizeof made->nodes[0]);
    require(made && flags == 0, "a graph cannot be instantiated");
    made->context = graph->context;
    made->context->objects++;
    made->source = graph;
    graph->references++;
    made->condition = graph->body ? graph->condition : 0;
    copy_by_depth(made, content);
    count_uses_of_modules(made, 1);
    *compiled = made;
    return DRIVER_SUCCESS;
}

/* Launches have copies of the nodes, so only later ones see the change. */
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec compiled, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
    BEGIN_CALL(NEEDS_CONTEXT);
    CUgraph source = compiled->source;
    require(!source->is_destroyed, "a node is updated whose graph is destroyed");
    require(node >= source->nodes && node < source->nodes + compiled->count,
            "a node of another graph is updated");
    stream_work work;
    CUresult result = describe_kernel((const driver_kernel_node *)kernel, &work);
    if (result != DRIVER_SUCCESS || work.module->context != compiled->context) {
        return DRIVER_INVALID_VALUE;
    }
    CUgraphNode updated = compiled->nodes;
    while (updated->index != node->index) {
        updated++;
    }
    updated->work.module->graph_nodes--;
    updated->work = work;
    updated->work.module->graph_nodes++;
    return DRIVER_SUCCESS;
}
#endif

CUresult cuGraphExecDestroy(CUgraphExec compiled) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    count_uses_of_modules(compiled, -1);
    compiled->context->objects--;
    release_graph(compiled->source);
    free(compiled);
    return refusal;
}

/* ---- Running. */

void set_condition(CUgraphConditionalHandle condition, bool holds) {
    require(running_loop && running_loop->condition == condition,
            "a kernel sets the condition of a loop that it is not in");
    running_loop->holds = holds;
}

bool run_round(while_loop *loop, CUcontext context) {
    running_loop = loop;
    for (stream_work *work = loop->body; work < loop->body + loop->count; work++) {
        work->context = context;
        if (work->run && !context->fault) {
            work->run(work);
        }
    }
    running_loop = NULL;
    bool goes_on = loop->holds && !context->fault;
    if (!goes_on) {
        free(loop);
    }
    return goes_on;
}

bool loop_has_kernel_of(const while_loop *loop, CUmodule module) {
    bool has_any = false;
    for (size_t index = 0; index < loop->count; index++) {
        has_any |= loop->body[index].module == module;
    }
    return has_any;
}

static CUresult enqueue_loop(CUgraphExec compiled, CUstream stream) {
    stream_work whole = {.loop = malloc(sizeof(while_loop) + compiled->count * sizeof whole)};
    require(whole.loop, "the test needs more memory than there is");
    *whole.loop = (while_loop){compiled->condition, true, compiled->count};
    for (size_t index = 0; index < compiled->count; index++) {
        whole.loop->body[index] = compiled->nodes[index].work;
        whole.duration_ns += compiled->nodes[index].work.duration_ns;
    }
    return enqueue(stream, &whole);
}

static CUresult enqueue_nodes(CUgraphExec compiled, CUstream stream) {
    CUresult result = DRIVER_SUCCESS;
    for (size_t index = 0; result == DRIVER_SUCCESS && index < compiled->count; index++) {
        result = enqueue(stream, &compiled->nodes[index].work);
    }
    return result;
}

CUresult cuGraphLaunch(CUgraphExec compiled, CUstream stream) {
    BEGIN_CALL(NEEDS_CONTEXT);
    if (compiled->context != current_context()) {
        return INVALID_CONTEXT;
    }
    CUresult result = enqueue(stream, &compiled->wait);
    if (result == DRIVER_SUCCESS) {
        result =
            compiled->condition ? enqueue_loop(compiled, stream) : enqueue_nodes(compiled, stream);
        compiled->wait = wait_for_stream(stream);
    }
    return result;
}
