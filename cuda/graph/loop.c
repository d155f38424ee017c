/* A kernel group as the body of a WHILE node. A kernel of the library's own ends each round, and
 * says whether there is to be another. */
#include "cuda/graph/build.h"

#include "base/error.h"
#include "task/reduce/temporary.h"

/* The library is built with no nvcc, so this is PTX. In CUDA C it is:
 *
 *     uint64_t rounds = ++*counter;
 *     bool again = rounds < words->most && *goes_on != 0;
 *     if (!again) words->rounds = rounds;
 *     cudaGraphSetConditional(condition, again); */
static const gears_cuda_task end_round_launch = {
    .kernel = "gears_end_round",
    .image = ".version 8.3\n.target sm_50\n.address_size 64\n"
             ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"
             ".visible .entry gears_end_round(.param .u64 condition, .param .u64 goes_on,\n"
             "    .param .u64 counter, .param .u64 words) {\n"
             "  .reg .pred %again; .reg .u32 %flag;\n"
             "  .reg .u64 %condition, %goes_on, %counter, %words, %most, %rounds;\n"
             "  ld.param.u64 %condition, [condition]; ld.param.u64 %goes_on, [goes_on];\n"
             "  ld.param.u64 %counter, [counter]; ld.param.u64 %words, [words];\n"
             "  ld.volatile.u64 %most, [%words];\n"
             "  ld.u32 %flag, [%goes_on]; ld.u64 %rounds, [%counter];\n"
             "  add.u64 %rounds, %rounds, 1; setp.lt.u64 %again, %rounds, %most;\n"
             "  setp.ne.and.u32 %again, %flag, 0, %again;\n"
             "  @!%again st.volatile.u64 [%words+8], %rounds;\n"
             "  st.u64 [%counter], %rounds;\n"
             "  selp.u32 %flag, 1, 0, %again;\n"
             "  { .param .b64 handle; .param .b32 value;\n"
             "    st.param.b64 [handle], %condition; st.param.b32 [value], %flag;\n"
             "    call.uni cudaGraphSetConditional, (handle, value); }\n"
             "  ret;\n"
             "}\n"};

_Static_assert(offsetof(loop_words, most) == 0 && offsetof(loop_words, rounds) == 8,
               "the kernel has this layout");

/* The GPU has the words at the same address as the host. They are freed as a root's page-locked
 * memory is, when no kernel is running. */
static int make_words(device *gpu, device_root *owner) {
    void *memory = NULL;
    int status =
        DEVICE_CALL(gpu, allocate_pinned(&memory, sizeof(loop_words), DRIVER_PINNED_MAPPED),
                    "mapping memory for a loop");
    if (status == GEARS_OK) {
        owner->gpu = gpu;
        owner->pinned = memory;
        owner->pinned_bytes = sizeof(loop_words);
    }
    return status;
}

static int make_counter(device_group *group) {
    device *gpu = group->gpu;
    gears_data data = {.kind = GEARS_STRUCT, .user.size = sizeof(uint64_t)};
    gear_root *root = gears_root_make(gpu->engine->runtime, group, &data);
    if (!root) {
        return no_memory_for("a loop's counter");
    }
    root->is_temporary = true;
    gears_group_adopt(group, root);
    int status = gears_group_give_memory(group, root, 0);
    status = status == GEARS_OK ? make_words(gpu, root->on_device) : status;
    if (status != GEARS_OK) {
        gears_temporary_drop(group->roots[--group->root_count].root);
        return status;
    }
    group->loop.counter = root;
    group->loop.words = root->on_device->pinned;
    return GEARS_OK;
}

/* The body is the group's own graph, and then the kernel that ends the round. */
static int fill_body(task_record *replay, const device_group *group, CUgraph body,
                     CUgraphConditionalHandle condition) {
    device *gpu = group->gpu;
    device_kernel *kernel = NULL;
    CUgraphNode round = NULL;
    int status = gears_kernel_find(replay, gpu, &end_round_launch, &(user_module *){NULL}, &kernel);
    if (status == GEARS_OK) {
        status = DEVICE_CALL(gpu, graph_add_child(&round, body, NULL, 0, group->graph),
                             "adding to a loop");
    }
    if (status != GEARS_OK) {
        return status;
    }
    const gears_gear *flag = group->loop.goes_on;
    gears_region region = gear_region(flag);
    CUdeviceptr goes_on = buffer_address(only_buffer_of(flag->root, gpu), &region);
    CUdeviceptr counter = only_buffer_of(group->loop.counter, gpu)->address;
    loop_words *words = group->loop.words;
    void *arguments[] = {&condition, &goes_on, &counter, &words};
    driver_kernel_node end = {kernel->function, {1, 1, 1}, {1, 1, 1}, .arguments = arguments};
    return DEVICE_CALL(gpu, graph_add(&(CUgraphNode){NULL}, body, &round, 1, (const void *)&end),
                       "adding to a loop");
}

/* The condition is reset to true at each launch, so the first round always runs. */
static int add_while_node(task_record *replay, const device_group *group, CUgraph graph) {
    device *gpu = group->gpu;
    driver_conditional_node node = {.node_type = DRIVER_NODE_CONDITIONAL,
                                    .kind = DRIVER_CONDITIONAL_WHILE,
                                    .body_count = 1,
                                    .context = gpu->context};
    int status = DEVICE_CALL(
        gpu, condition_create(&node.condition, graph, gpu->context, 1, DRIVER_CONDITION_IS_RESET),
        "making a loop");
    if (status == GEARS_OK) {
        status =
            DEVICE_CALL(gpu, graph_add_node(&(CUgraphNode){NULL}, graph, NULL, 0, (void *)&node),
                        "making a loop");
    }
    return status == GEARS_OK ? fill_body(replay, group, node.bodies[0], node.condition) : status;
}

static int build_loop(task_record *replay, device_group *group) {
    device *gpu = group->gpu;
    CUgraph graph = NULL;
    int status = DEVICE_CALL(gpu, graph_create(&graph, 0), "making a loop");
    if (status != GEARS_OK) {
        return status;
    }
    CUgraphExec compiled = NULL;
    status = add_while_node(replay, group, graph);
    if (status == GEARS_OK) {
        status = DEVICE_CALL(gpu, graph_instantiate(&compiled, graph, 0), "instantiating a loop");
    }
    gears_device_driver(gpu)->graph_destroy(graph);
    group->loop.compiled = status == GEARS_OK ? compiled : NULL;
    return status;
}

int gears_group_compile_loop(task_record *replay, device_group *group) {
    group_loop *loop = &group->loop;
    if (loop->compiled) {
        gears_device_driver(group->gpu)->graph_free(loop->compiled);
        loop->compiled = NULL;
    }
    loop->goes_on = frame_of_replay(replay)->loop->goes_on;
    int status = loop->counter ? GEARS_OK : make_counter(group);
    return status == GEARS_OK ? build_loop(replay, group) : status;
}
