/* Building a kernel group's CUDA graph, and choosing at each replay between that graph and the
 * group's tasks. */
#include "cuda/launch/group.h"

#include "codegear/dispatch.h"
#include "cuda/launch/frame.h"
#include "cuda/launch/launch.h"
#include "cuda/launch/reserve.h"
#include "cuda/module/user_module.h"
#include "task/wait/waiter.h"

#include <stdlib.h>

_Static_assert((int)MAX_GROUP_ROOTS <= GEARS_CUDA_MAX_PARAMETERS, "each root is an operand");

/* ---- Building the CUDA graph. Each kernel is described by the code that would launch it, from a
 * task that is made for the purpose and never runs. */

/* The driver wants each node's predecessors, and a task_dag has its successors. */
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

/* A leaf that a kernel declares and has no pointer to must stay where it is, but a CUDA graph would
 * bring it to the GPU. */
static bool points_to_every_leaf(task_record *task) {
    for (size_t index = 0; index < task->claim_count; index++) {
        if (!operand_of(launch_of(task), task_claims(task)[index].queue->gear, NULL)) {
            return false;
        }
    }
    return true;
}

/* Takes over a reference to the kernel's module. Returns false if the kernel had another module at
 * an earlier build, which means that the user has changed its description. */
static bool keep_module(device_group *group, uint32_t index, user_module *module) {
    if (group->modules[index]) {
        bool is_same = group->modules[index] == module;
        gears_user_module_release(module);
        return is_same;
    }
    group->modules[index] = module;
    group->module_count = (uint32_t)greater(group->module_count, index + 1);
    return true;
}

static int add_described(const graph_builder *builder, task_record *task, CUgraphNode *added) {
    launch_frame *frame = launch_of(task);
    frame->gpu = builder->gpu;
    int status = points_to_every_leaf(task) ? gears_kernel_prepare(task) : GEARS_ERROR_INVALID;
    device_group *group = launch_of(builder->replay)->group;
    if (frame->module && !keep_module(group, (uint32_t)task->sequence, frame->module)) {
        return GEARS_ERROR_INVALID;
    }
    if (status != GEARS_OK) {
        return status;
    }
    for (launch_operand *operand = frame->operands;
         operand < frame->operands + frame->operand_count; operand++) {
        operand->buffer = operand_of(launch_of(builder->replay), operand->gear, NULL)->buffer;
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

/* One allocation holds the lists, and then their handles. */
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

/* An error's text is not kept: the task at fault will report it when it is launched by itself. */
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

/* Sees that the CUDA graph is built for the buffers that the replay's operands have now. An older
 * graph may be in flight, and the driver frees it only when it has finished. */
static bool compile(task_record *replay, device_group *group) {
    bool has_moved = false;
    for (size_t index = 0; index < group->roots.count; index++) {
        CUdeviceptr address = launch_of(replay)->operands[index].buffer->address;
        has_moved |= group->addresses[index] != address;
        group->addresses[index] = address;
    }
    if (group->compiled && !has_moved) {
        return true;
    }
    if (group->compiled) {
        gears_device_driver(group->gpu)->graph_free(group->compiled);
    }
    CUgraphExec compiled = NULL;
    int status = build(replay, group->gpu, &compiled);
    group->compiled = status == GEARS_OK ? compiled : NULL;
    group->cannot_compile = status != GEARS_OK && status != GEARS_ERROR_MEMORY;
    return status == GEARS_OK;
}

/* ---- Launching. */

unsigned gears_group_length(task_record *replay) {
    return frame_of_replay(replay)->dag->node_count;
}

/* Once the CUDA graph is sent, the replay is an ordinary launch, which poisons what it writes if it
 * fails. */
int gears_group_send(task_record *replay, device_stream *stream) {
    int status =
        DEVICE_CALL(stream->gpu, graph_launch(launch_of(replay)->group->compiled, stream->handle),
                    "launching a CUDA graph");
    if (status == GEARS_OK) {
        replay_allow_poison(replay);
    }
    return status;
}

void gears_group_explain(task_record *replay, int status) {
    const gears_code *first = frame_of_replay(replay)->dag->nodes->prototype->code;
    gears_error_format(status, "%u recorded kernels, from '%s' of task '%s' on, failed: %s",
                       gears_group_length(replay), first->cuda->kernel, code_name(first),
                       gears_last_error());
}

/* The engine's state for a group, made at its first replay. Returns NULL if there is no memory. */
static device_group *group_of(task_dag *dag, device *gpu) {
    if (dag->on_device) {
        return dag->on_device;
    }
    dag->on_device = calloc(1, sizeof *dag->on_device + dag->node_count * sizeof(user_module *));
    if (dag->on_device) {
        dag->on_device->gpu = gpu;
        for (size_t index = 0; index < dag->leaf_count; index++) {
            gears_root_set_add(&dag->on_device->roots, dag->leaves[index].queue->gear->root);
        }
    }
    return dag->on_device;
}

static bool may_launch_as_graph(task_record *replay, const device *gpu) {
    for (size_t index = 0; index < replay->claim_count; index++) {
        if (task_claims(replay)[index].queue->gear->poison) {
            return false;
        }
    }
    /* The tools must see each kernel. */
    return !task_runtime(replay)->launches_synchronously && !task_runtime(replay)->inspector &&
           gpu->engine->driver.graph_instantiate;
}

static bool has_destroyed_module(const device_group *group) {
    for (size_t index = 0; index < group->module_count; index++) {
        if (group->modules[index] && user_module_is_destroyed(group->modules[index])) {
            return true;
        }
    }
    return false;
}

static bool reserve_as_one(device_engine *engine, task_record *replay) {
    launch_frame *frame = launch_of(replay);
    device_group *group = group_of(frame_of_replay(replay)->dag, frame->gpu);
    if (!group || group->cannot_compile || has_destroyed_module(group) ||
        !may_launch_as_graph(replay, frame->gpu)) {
        return false;
    }
    frame->group = group;
    frame->operand_count = group->roots.count;
    for (size_t index = 0; index < frame->operand_count; index++) {
        gears_gear *root = &group->roots.members[index]->gear;
        frame->operands[index] = (launch_operand){root, gear_region(root), NULL};
    }
    return gears_reserve_peek(replay) && compile(replay, group) &&
           gears_reserve(&(engine_attempt){.engine = engine, .task = replay}) == GEARS_OK;
}

/* The replay's failure is forgotten: the tasks that it concerns will meet its cause themselves. */
void gears_group_fall_back(task_record *replay) {
    gears_runtime *runtime = task_runtime(replay);
    replay_forget_failure(replay);
    gears_launch_frame_end(replay);
    gears_replay_start(replay);
    gears_off_worker_end(runtime);
}

static void start(device_engine *engine, task_record *replay) {
    launch_frame *frame = launch_of(replay);
    frame->gpu = &engine->devices[replay->context.device];
    if (replay->scope.cause || !reserve_as_one(engine, replay)) {
        gears_group_fall_back(replay);
        return;
    }
    replay_allow_cancellation(replay);
    frame->header.step = gears_launch_gather;
    gears_launch_gather(engine, replay);
}

static int describe(gears_context *context, launch_frame *frame) {
    memset(frame, 0, offsetof(launch_frame, operands));
    frame->header.step = start;
    frame->caller_frame = context->frame;
    return GEARS_OK;
}

static int begin(gears_context *context, void *frame) {
    if (gears_launch_frame_begin(context, describe) != STEP_HAND_OFF) {
        ((replay_frame *)frame)->hand_off = gears_replay_start;
    }
    return STEP_HAND_OFF;
}

gears_code *gears_device_group_code(void) {
    static gears_code code = {LIBRARY_SEGMENT(code), .name = "gears_replay", .run = begin};
    return &code;
}

/* Freeing a CUDA graph needs no context. Results are ignored, as they are when the GPU is
 * closed. */
void gears_device_forget(device_group *group) {
    if (!group) {
        return;
    }
    if (group->compiled) {
        group->gpu->engine->driver.graph_free(group->compiled);
    }
    for (size_t index = 0; index < group->module_count; index++) {
        if (group->modules[index]) {
            gears_user_module_release(group->modules[index]);
        }
    }
    free(group);
}
