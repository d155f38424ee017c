/* CUDA graphs. A launch puts the kernels on the stream in an order that keeps the edges, and is
 * otherwise as far from the order in which they were added as it can be. */
#include "double/inside.h"

#include <stdlib.h>

enum {
    MAX_NODES = 1024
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
    size_t count;
    struct CUgraphNode_st nodes[MAX_NODES];
};

struct CUgraphExec_st {
    CUcontext context;
    CUgraph source;
    stream_work wait; /* for its last launch, since it never runs beside itself */
    size_t count;
    struct CUgraphNode_st nodes[];
};

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    *graph = malloc(sizeof **graph);
    require(*graph && flags == 0, "a graph cannot be made");
    (*graph)->context = current_context();
    (*graph)->context->objects++;
    (*graph)->references = 1;
    (*graph)->is_destroyed = false;
    (*graph)->count = 0;
    return DRIVER_SUCCESS;
}

static void release_graph(CUgraph graph) {
    if (--graph->references == 0) {
        free(graph);
    }
}

CUresult cuGraphDestroy(CUgraph graph) {
    BEGIN_RELEASE(NEEDS_NOTHING);
    graph->context->objects--;
    graph->is_destroyed = true;
    release_graph(graph);
    return refusal;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *predecessors,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
    BEGIN_CALL(NEEDS_CONTEXT);
    require(graph->count < MAX_NODES, "a graph is too long");
    CUgraphNode added = &graph->nodes[graph->count];
    added->depth = 0;
    added->index = graph->count;
    for (size_t index = 0; index < count; index++) {
        CUgraphNode before = predecessors[index];
        require(before >= graph->nodes && before < added, "a node follows one of no graph");
        for (size_t other = 0; other < index; other++) {
            require(predecessors[other] != before, "an edge is repeated");
        }
        added->depth = before->depth < added->depth ? added->depth : before->depth + 1;
    }
    CUresult result = describe_kernel((const driver_kernel_node *)kernel, &added->work);
    graph->count += result == DRIVER_SUCCESS;
    *node = added;
    return result;
}

static void count_uses_of_modules(CUgraphExec compiled, long change) {
    for (size_t index = 0; index < compiled->count; index++) {
        compiled->nodes[index].work.module->graph_nodes += change;
    }
}

#if !IS_OLD_DRIVER
CUresult cuGraphInstantiateWithFlags(CUgraphExec *compiled, CUgraph graph,
                                     unsigned long long flags) {
    BEGIN_CALL(NEEDS_CONTEXT);
    CUgraphExec made = malloc(sizeof *made + graph->count * sizeof made->nodes[0]);
    require(made && flags == 0, "a graph cannot be instantiated");
    made->context = graph->context;
    made->context->objects++;
    made->source = graph;
    graph->references++;
    made->wait = (stream_work){0};
    made->count = 0;
    for (size_t depth = 0; made->count < graph->count; depth++) {
        for (size_t left = graph->count; left > 0; left--) {
            if (graph->nodes[left - 1].depth == depth) {
                made->nodes[made->count++] = graph->nodes[left - 1];
            }
        }
    }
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

CUresult cuGraphLaunch(CUgraphExec compiled, CUstream stream) {
    BEGIN_CALL(NEEDS_CONTEXT);
    if (compiled->context != current_context()) {
        return INVALID_CONTEXT;
    }
    CUresult result = enqueue(stream, &compiled->wait);
    for (size_t index = 0; result == DRIVER_SUCCESS && index < compiled->count; index++) {
        result = enqueue(stream, &compiled->nodes[index].work);
    }
    if (result == DRIVER_SUCCESS) {
        compiled->wait = wait_for_stream(stream);
    }
    return result;
}
