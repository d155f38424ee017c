/* Building the CUDA graph of a stretch. Each kernel is described by the code that would launch it,
 * from a task that is made for the purpose and never runs. */
#include "cuda/launch/kernel.h"
#include "cuda/launch/slots.h"
#include "cuda/launch/stretch.h"
#include "cuda/module/user_module.h"

#include <stdlib.h>

/* The driver wants each node's predecessors, and a plan has its successors. */
typedef struct {
    CUgraphNode *handles;
    size_t count;
} predecessors;

typedef struct {
    task_record *replay;
    device *gpu;
    CUgraph graph;
    predecessors *before; /* for each node */
} graph_builder;

/* A leaf that a kernel declares and has no pointer to stays where it is, which in a CUDA graph it
 * would not. */
static bool sees_every_leaf(task_record *task) {
    for (size_t index = 0; index < task->claim_count; index++) {
        if (!view_of(launch_of(task), task_claims(task)[index].queue->gear)) {
            return false;
        }
    }
    return true;
}

/* Takes over a reference. Returns false if the kernel had another module at an earlier build, which
 * takes a description that has been changed. */
static bool keep_module(device_group *stretch, uint32_t index, user_module *module) {
    if (stretch->modules[index]) {
        bool is_same = stretch->modules[index] == module;
        gears_user_module_release(module);
        return is_same;
    }
    stretch->modules[index] = module;
    stretch->module_count = (uint32_t)greater(stretch->module_count, index + 1);
    return true;
}

static int add_described(const graph_builder *builder, task_record *task, CUgraphNode *added) {
    launch_frame *frame = launch_of(task);
    frame->gpu = builder->gpu;
    int status = sees_every_leaf(task) ? gears_kernel_prepare(task) : GEARS_ERROR_INVALID;
    device_group *stretch = launch_of(builder->replay)->stretch;
    if (frame->module && !keep_module(stretch, (uint32_t)task->sequence, frame->module)) {
        return GEARS_ERROR_INVALID;
    }
    if (status != GEARS_OK) {
        return status;
    }
    for (launch_view *view = frame->views; view < frame->views + frame->view_count; view++) {
        view->buffer = view_of(launch_of(builder->replay), view->gear)->buffer;
    }
    kernel_call call;
    gears_kernel_describe(task, &call);
    const predecessors *before = &builder->before[task->sequence];
    return DEVICE_CALL(builder->gpu,
                       graph_add(added, builder->graph, before->count ? before->handles : NULL,
                                 before->count, (const void *)&call.node),
                       "adding to a CUDA graph");
}

static int add_node(const graph_builder *builder, const task_dag *dag, uint32_t index) {
    worker *runner = &builder->gpu->engine->runner;
    task_record *task = gears_node_task(runner, builder->replay, index);
    if (!task) {
        return GEARS_ERROR_MEMORY;
    }
    launch_frame frame;
    CUgraphNode added = NULL;
    int status = gears_launch_describe(&task->context, task->code->cuda, &frame);
    if (status == GEARS_OK) {
        task_set_frame(task, &frame);
        status = add_described(builder, task, &added);
        task_set_frame(task, task->frame);
    }
    pool_give(&runner->cache, task, task->context.size_class);
    const graph_node *node = &dag->nodes[index];
    for (uint32_t edge = node->first_edge; edge < node->first_edge + node->edge_count; edge++) {
        predecessors *before = &builder->before[dag->edges[edge]];
        before->handles[before->count++] = added;
    }
    return status;
}

/* One block holds the lists, and then their handles. */
static predecessors *make_lists(const task_dag *dag) {
    size_t edge_count = dag->nodes->first_edge + dag->nodes->edge_count; /* node 0's come last */
    predecessors *lists =
        calloc(1, dag->node_count * sizeof *lists + edge_count * sizeof(CUgraphNode));
    size_t used = 0;
    for (size_t index = 0; lists && index < dag->node_count; index++) {
        lists[index].handles = (CUgraphNode *)(void *)(lists + dag->node_count) + used;
        used += dag->nodes[index].predecessor_count;
    }
    return lists;
}

/* An error's text is not kept: launched by itself, a task that is at fault will say. */
static int build(task_record *replay, device *gpu, CUgraphExec *compiled) {
    const task_dag *dag = frame_of_replay(replay)->dag;
    graph_builder builder = {.replay = replay, .gpu = gpu};
    int status = DEVICE_CALL(gpu, graph_create(&builder.graph, 0), "making a CUDA graph");
    if (status != GEARS_OK) {
        return status;
    }
    builder.before = make_lists(dag);
    status = builder.before ? GEARS_OK : GEARS_ERROR_MEMORY;
    for (uint32_t index = 0; status == GEARS_OK && index < dag->node_count; index++) {
        status = add_node(&builder, dag, index);
    }
    if (status == GEARS_OK) {
        status = DEVICE_CALL(gpu, graph_instantiate(compiled, builder.graph, 0),
                             "instantiating a CUDA graph");
    }
    gears_device_driver(gpu)->graph_destroy(builder.graph);
    free(builder.before);
    return status;
}

/* The driver frees a graph that is in flight only when it has finished. */
bool gears_stretch_compile(task_record *replay, device_group *stretch) {
    bool has_moved = false;
    for (size_t index = 0; index < stretch->roots.count; index++) {
        CUdeviceptr address = launch_of(replay)->views[index].buffer->address;
        has_moved |= stretch->addresses[index] != address;
        stretch->addresses[index] = address;
    }
    if (stretch->compiled && !has_moved) {
        return true;
    }
    if (stretch->compiled) {
        gears_device_driver(stretch->gpu)->graph_free(stretch->compiled);
    }
    CUgraphExec compiled = NULL;
    int status = build(replay, stretch->gpu, &compiled);
    stretch->compiled = status == GEARS_OK ? compiled : NULL;
    stretch->is_unfit = status != GEARS_OK && status != GEARS_ERROR_MEMORY;
    return status == GEARS_OK;
}
