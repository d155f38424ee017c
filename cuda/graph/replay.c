/* The first step of a kernel group's replay: choosing between its CUDA graph and its tasks, and
 * building that graph if need be. */
#include "cuda/graph/build.h"

#include "allocator/memory.h"
#include "codegear/dispatch.h"
#include "cuda/launch/launch.h"
#include "cuda/memory/directory.h"
#include "cuda/module/user_module.h"

#include <stdlib.h>

/* ---- The engine's state for a group. */

static int by_root(const void *left, const void *right) {
    uintptr_t first = (uintptr_t)((const group_root *)left)->root;
    uintptr_t second = (uintptr_t)((const group_root *)right)->root;
    return (first > second) - (first < second);
}

static void find_roots(device_group *group, const task_dag *dag) {
    group_root *roots = group->roots;
    for (size_t index = 0; index < dag->leaf_count; index++) {
        roots[index].root = dag->leaves[index].queue->gear->root;
    }
    qsort(roots, dag->leaf_count, sizeof *roots, by_root);
    for (size_t index = 0; index < dag->leaf_count; index++) {
        if (group->root_count == 0 || roots[group->root_count - 1].root != roots[index].root) {
            roots[group->root_count++] = roots[index];
        }
    }
    group->user_root_count = group->root_count;
}

/* It is made at the first replay. Returns NULL if there is no memory. */
static device_group *group_of(task_dag *dag, device *gpu) {
    if (dag->on_device) {
        return dag->on_device;
    }
    size_t most_roots = dag->leaf_count + 1; /* one is a loop's counter */
    for (size_t index = 0; index < dag->node_count; index++) {
        const task_record *task = dag->nodes[index].prototype;
        most_roots += task->flags & TASK_HAS_TEMPORARIES ? *task_temporary_count(task) : 0;
    }
    dag->on_device = gears_memory_zeroed(1, sizeof(device_group) + most_roots * sizeof(group_root));
    if (dag->on_device) {
        const cuda_driver *driver = &gpu->engine->driver;
        dag->on_device->gpu = gpu;
        dag->on_device->is_refused = !driver->graph_instantiate;
        dag->on_device->loop.is_refused =
            !driver->condition_create || !driver->graph_add_node || !driver->graph_add_child;
        find_roots(dag->on_device, dag);
    }
    return dag->on_device;
}

void gears_device_forget(device_group *group) {
    if (!group) {
        return;
    }
    gears_group_clear(group);
    for (size_t index = 0; index < group->module_count; index++) {
        gears_user_module_release(group->modules[index]);
    }
    free(group->modules);
    free(group->function_frames);
    free(group);
}

/* ---- Whether a CUDA graph will do. */

static bool has_poison(const task_record *replay) {
    for (size_t index = 0; index < replay->claim_count; index++) {
        if (task_claims(replay)[index].queue->gear->poison) {
            return true;
        }
    }
    return false;
}

static bool has_destroyed_module(const device_group *group) {
    for (size_t index = 0; index < group->module_count; index++) {
        if (user_module_is_destroyed(group->modules[index])) {
            return true;
        }
    }
    return false;
}

static bool has_whole_buffers(const device_group *group) {
    for (size_t index = 0; index < group->user_root_count; index++) {
        if (!only_buffer_of(group->roots[index].root, group->gpu)) {
            return false;
        }
    }
    return true;
}

/* The replay claims whole leaves, but must move no more than its views would. So a leaf that is
 * first used through a view must need no upload at all. */
static bool has_viewed_leaves(const task_dag *dag, const device *gpu) {
    for (size_t index = 0; index < dag->viewed_count; index++) {
        size_t valid_bytes = 0;
        ENTRY_EACH (entry, dag->viewed_leaves[index], NULL) {
            bool is_there = entry->replicas[gpu->index].is_valid && !entry->transfer;
            valid_bytes += is_there ? entry_bytes(entry) : 0;
        }
        if (valid_bytes < gear_bytes(dag->viewed_leaves[index])) {
            return false;
        }
    }
    return true;
}

/* The tools must see each kernel. And a launch that waits for room comes first. */
static bool may_launch_as_graph(task_record *replay, const device_group *group) {
    const gears_runtime *runtime = task_runtime(replay);
    return !runtime->launches_synchronously && !runtime->inspector && !group->is_refused &&
           !group->gpu->reserver && !group->gpu->fault && !has_poison(replay) &&
           !has_destroyed_module(group) && has_whole_buffers(group) &&
           has_viewed_leaves(frame_of_replay(replay)->dag, group->gpu);
}

/* ---- Building. An error's text is not kept: the task at fault will report it when it is launched
 * by itself. Only a lack of memory may pass, and is worth another try. */

/* A temporary keeps its buffer until that is evicted, and never gets another. */
static bool has_moved(const device_group *group) {
    for (size_t index = 0; index < group->root_count; index++) {
        const device_buffer *buffer = only_buffer_of(group->roots[index].root, group->gpu);
        if (!buffer ||
            (index < group->user_root_count && buffer->address != group->roots[index].address)) {
            return true;
        }
    }
    return false;
}

static int build_anew(task_record *replay, device_group *group) {
    gears_group_clear(group);
    for (size_t index = 0; index < group->user_root_count; index++) {
        group->roots[index].address = only_buffer_of(group->roots[index].root, group->gpu)->address;
    }
    return gears_group_build(replay, group);
}

static bool is_compiled(const device_group *group, const replay_loop *loop) {
    return loop ? group->loop.compiled && group->loop.goes_on == loop->goes_on
                : group->compiled != NULL;
}

static bool compile_loop(task_record *replay, device_group *group) {
    int status = gears_group_compile_loop(replay, group);
    group->loop.is_refused = status != GEARS_OK && status != GEARS_ERROR_MEMORY;
    return status == GEARS_OK;
}

/* Sees that the graph which the replay will launch is built for the buffers as they are now. If a
 * loop cannot be, its rounds are launched one at a time. */
static bool compile(task_record *replay, device_group *group) {
    bool loops = frame_of_replay(replay)->loop && !group->loop.is_refused;
    bool is_built = group->graph && !has_moved(group);
    if (is_built && is_compiled(group, loops ? frame_of_replay(replay)->loop : NULL)) {
        return true;
    }
    gears_deferred_send_all(group->gpu->engine); /* so that no launch waits for the build */
    int status = is_built ? GEARS_OK : build_anew(replay, group);
    if (status == GEARS_OK && !(loops && compile_loop(replay, group))) {
        status = gears_group_compile(group);
    }
    if (status != GEARS_OK) {
        group->is_refused = status != GEARS_ERROR_MEMORY;
        gears_group_clear(group);
    }
    return status == GEARS_OK;
}

/* ---- Starting. */

static bool place_leaves(const task_record *replay, const device_group *group) {
    for (size_t index = 0; index < replay->claim_count; index++) {
        if (!gears_group_place(group, task_claims(replay)[index].queue->gear)) {
            return false;
        }
    }
    return true;
}

/* The group, ready to be launched as one; or NULL. A lone kernel gains by that only in a loop. */
static device_group *ready_group(task_record *replay) {
    const replay_frame *frame = frame_of_replay(replay);
    device_group *group = group_of(frame->dag, launch_of(replay)->gpu);
    if (!group || replay->scope.cause) {
        return NULL;
    }
    bool gains = frame->dag->node_count > 1 || (frame->loop && !group->loop.is_refused);
    bool is_ready = gains && may_launch_as_graph(replay, group) && compile(replay, group) &&
                    place_leaves(replay, group);
    return is_ready ? group : NULL;
}

static void start(device_engine *engine, task_record *replay) {
    launch_frame *frame = launch_of(replay);
    frame->gpu = &engine->devices[replay->context.device];
    device_group *group = ready_group(replay);
    if (!group) {
        gears_group_fall_back(replay);
        return;
    }
    gears_group_hold(replay, group);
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
