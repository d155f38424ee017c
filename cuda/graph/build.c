/* Turning a kernel group's tasks into a CUDA graph. Each launch is described by the code that would
 * send it by itself, from a task that is made for the purpose and never runs.
 *
 * First the tasks are prepared, which loads modules, allocates memory and opens libraries. Then
 * their launches are written to the lanes, level by level. */
#include "cuda/graph/build.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "cuda/launch/launch.h"
#include "cuda/module/user_module.h"
#include "task/reduce/temporary.h"

#include <stdlib.h>

enum {
    LANES_WITH_LIBRARIES = 4 /* each lane has a state of its own, which may be large */
};

typedef struct {
    task_record *task; /* NULL for a fold */
    lane_mark end;     /* if another lane waits for it */
    launch_frame frame;
} prepared_node;

typedef struct {
    task_record *task;
    const temporary *accumulator;
} prepared_contribution;

typedef struct {
    task_record *replay;
    const task_dag *dag;
    device_group *group;
    device *gpu;
    pool_cache *cache;
    lane_plan plan;
    graph_writer writer;
    size_t lane; /* of the node that is being written */
    prepared_node *nodes;
    char *next_function_frame;
    prepared_contribution *contributions;         /* by place */
    const task_record *with_scratch[MOST_LANES];  /* the latest such task of each lane */
    uint16_t has_awaited[MOST_LANES][MOST_LANES]; /* the last turn of another lane */
} group_build;

/* ---- Preparing a launch. */

/* Takes over a reference to the module. */
static int keep_module(device_group *group, user_module *module) {
    for (size_t index = 0; index < group->module_count; index++) {
        if (group->modules[index] == module) {
            gears_user_module_release(module);
            return GEARS_OK;
        }
    }
    user_module **more = gears_memory_allocate(group->module_count + 1, sizeof(user_module *));
    if (!more) {
        gears_user_module_release(module);
        return no_memory_for("the modules of a CUDA graph");
    }
    for (size_t index = 0; index < group->module_count; index++) {
        more[index] = group->modules[index];
    }
    free(group->modules);
    group->modules = more;
    more[group->module_count++] = module;
    return GEARS_OK;
}

typedef struct {
    launch_frame *frame;
    bool lacks_pointer;
} pointer_search;

static void find_pointer(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    pointer_search *search = user;
    search->lacks_pointer |= !mode_is_scratch(mode) && !operand_of(search->frame, leaf, area);
}

/* A leaf that a kernel declares and has no pointer to must stay where it is, but a CUDA graph would
 * bring it to the GPU. */
static int check_pointers(task_record *task) {
    pointer_search search = {.frame = launch_of(task)};
    gears_task_visit_leaves(task, true, find_pointer, &search);
    return search.lacks_pointer ? REFUSE(GEARS_ERROR_INVALID, "it has no pointer to a gear")
                                : GEARS_OK;
}

static int describe_launch(const group_build *work, task_record *task, launch_frame *frame) {
    int status = gears_launch_describe(&task->context, task->code->cuda, frame);
    if (status != GEARS_OK) {
        return status;
    }
    task_set_frame(task, frame);
    frame->gpu = work->gpu;
    frame->is_for_graph = true;
    status = check_pointers(task);
    if (status == GEARS_OK) {
        status = gears_launch_prepare(task);
    }
    int keeping = frame->module ? keep_module(work->group, frame->module) : GEARS_OK;
    return status == GEARS_OK ? keeping : status;
}

static void point_to_buffers(launch_frame *frame) {
    for (size_t index = 0; index < frame->operand_count; index++) {
        launch_operand *operand = &frame->operands[index];
        operand->buffer = only_buffer_of(operand->gear->root, frame->gpu);
        GEARS_ASSERT(operand->buffer);
    }
}

/* ---- Preparing the nodes. */

/* The tasks of a lane never overlap, so each uses the scratch memory of the one before if that has
 * the same size in the same slot. */
static void adopt_scratch(group_build *work, task_record *task, temporary *own, size_t lane) {
    const task_record *before = work->with_scratch[lane];
    const temporary *earlier = before ? task_temporary_in(before, own->slot) : NULL;
    if (!earlier || earlier->target || earlier->scratch_bytes != own->scratch_bytes) {
        gears_group_adopt(work->group, own->root);
        return;
    }
    gears_temporary_drop(own->root);
    own->root = earlier->root;
    task->context.slots[own->slot] = &own->root->gear.data;
}

/* The group adopts whatever is made, even after an error. */
static int make_temporaries(group_build *work, task_record *task, size_t lane) {
    int status = gears_temporaries_begin(task);
    bool has_scratch = false;
    TEMPORARY_EACH (own, task) {
        if (own->root && own->target) {
            gears_group_adopt(work->group, own->root);
            work->contributions[own->place.node] = (prepared_contribution){task, own};
        } else if (own->root) {
            adopt_scratch(work, task, own, lane);
            has_scratch = true;
        }
    }
    work->with_scratch[lane] = has_scratch ? task : work->with_scratch[lane];
    return status;
}

static int give_memory(const group_build *work, task_record *task) {
    int status = GEARS_OK;
    TEMPORARY_EACH (own, task) {
        if (status == GEARS_OK) {
            size_t workspace =
                own->target ? gears_accumulator_workspace(launch_of(task), own->root) : 0;
            status = gears_group_give_memory(work->group, own->root, workspace);
        }
    }
    return status;
}

static size_t room_for_function_frame(const task_record *task) {
    const gears_cuda_task *launch = task->code->cuda;
    return launch && launch->function ? round_up(task->context.frame_size, FRAME_ALIGNMENT) : 0;
}

static void keep_function_frame(group_build *work, task_record *task) {
    size_t room = room_for_function_frame(task);
    if (room > 0 && work->next_function_frame) {
        task_set_frame(task,
                       memcpy(work->next_function_frame, task->frame, task->context.frame_size));
        work->next_function_frame += room;
    }
}

static int prepare_node(group_build *work, uint32_t index) {
    task_record *task = gears_node_task(&work->gpu->engine->runner, work->replay, index);
    if (!task) {
        return no_memory_for("a task of a CUDA graph");
    }
    work->nodes[index].task = task;
    keep_function_frame(work, task);
    launch_frame *frame = &work->nodes[index].frame;
    size_t lane = work->plan.places[index].lane;
    bool has_temporaries = (task->flags & TASK_HAS_TEMPORARIES) != 0;
    int status = has_temporaries ? make_temporaries(work, task, lane) : GEARS_OK;
    status = status == GEARS_OK ? describe_launch(work, task, frame) : status;
    status = status == GEARS_OK && has_temporaries ? give_memory(work, task) : status;
    if (status != GEARS_OK) {
        return status;
    }
    point_to_buffers(frame);
    const graph_lanes *lanes = work->writer.lanes;
    return lanes && frame->launch.library ? gears_function_open(task, lanes->streams[lane])
                                          : GEARS_OK;
}

/* What a library has put on a lane as it opened must not be left behind the capture. */
static int prepare_nodes(group_build *work) {
    int status = GEARS_OK;
    for (uint32_t index = 0; status == GEARS_OK && index < work->dag->node_count; index++) {
        status = node_is_fold(&work->dag->nodes[index]) ? GEARS_OK : prepare_node(work, index);
    }
    const graph_lanes *lanes = work->writer.lanes;
    size_t lane_count = lanes && work->group->last_with_libraries ? work->plan.lane_count : 0;
    for (size_t lane = 0; status == GEARS_OK && lane < lane_count; lane++) {
        status = DEVICE_CALL(work->gpu, stream_synchronize(lanes->streams[lane]->handle),
                             "opening a library");
    }
    return status;
}

/* ---- Writing. */

static int write_call(group_build *work, const kernel_call *call) {
    return gears_writer_add(&work->writer, work->lane, &call->node);
}

static int write_kernel(group_build *work, task_record *task) {
    kernel_call call;
    gears_kernel_describe(task, &call);
    return write_call(work, &call);
}

/* For a lone accumulator (launch/accumulator.c): the address of its gear. For any other 0, as for
 * one that no finisher can fold. */
static CUdeviceptr lone_target(const group_build *work, task_record *task, const temporary *own) {
    const contribution_run *run = &work->dag->runs[own->run];
    if (run->count > 1 || !gears_accumulator_has_finisher(launch_of(task), own)) {
        return 0;
    }
    const device_buffer *buffer = only_buffer_of(run->target->root, work->gpu);
    gears_region region = gear_region(run->target);
    bool has_gaps = region.rows > 1 && buffer->stride != region.columns;
    return has_gaps ? 0 : buffer_address(buffer, &region);
}

/* A lone accumulator is started only once, before the graph is first launched. */
static int write_start(group_build *work, task_record *task, const temporary *own) {
    if (lone_target(work, task, own)) {
        kernel_call *first_start = gears_group_add_start(work->group, work->dag->run_count);
        return first_start ? gears_accumulator_describe_start(task, own, true, first_start)
                           : no_memory_for("the accumulators of a CUDA graph");
    }
    kernel_call call;
    int status = gears_accumulator_describe_start(task, own, false, &call);
    return status == GEARS_OK ? write_call(work, &call) : status;
}

static int write_finisher(group_build *work, task_record *task, const temporary *own,
                          CUdeviceptr into) {
    kernel_call call;
    int status = gears_accumulator_describe_finish(task, own, into, &call);
    return status == GEARS_OK ? write_call(work, &call) : status;
}

static int write_combining(group_build *work, const gears_operator *op, gears_gear *into,
                           gear_root *input) {
    task_desc desc;
    int status = gears_combine_describe(task_runtime(work->replay), sizeof(combine_frame), &desc);
    if (status != GEARS_OK) {
        return status;
    }
    task_record *task = task_take(work->cache, &work->replay->scope, &desc);
    if (!task) {
        return no_memory_for("a task of a CUDA graph");
    }
    gears_combine_init(task, op, into);
    gears_combine_give_input(task, input);
    launch_frame frame;
    status = describe_launch(work, task, &frame);
    if (status == GEARS_OK) {
        point_to_buffers(&frame);
        status = write_kernel(work, task);
    }
    pool_give(work->cache, task, task->context.size_class);
    return status;
}

/* It combines along the tree of task/reduce/tree.h, so the result has the same bits. */
static int write_fold(group_build *work, size_t run_index) {
    const prepared_contribution *leaves = work->contributions;
    const contribution_run *run = work->dag->runs;
    for (; run < work->dag->runs + run_index; run++) {
        leaves += run->count;
    }
    CUdeviceptr into = lone_target(work, leaves->task, leaves->accumulator);
    if (into) {
        return write_finisher(work, leaves->task, leaves->accumulator, into);
    }
    int status = GEARS_OK;
    for (size_t width = 1; width < run->count; width *= 2) {
        for (size_t left = 0; status == GEARS_OK && left + width < run->count; left += 2 * width) {
            status = write_combining(work, run->op, &leaves[left].accumulator->root->gear,
                                     leaves[left + width].accumulator->root);
        }
    }
    return status == GEARS_OK
               ? write_combining(work, run->op, run->target, leaves->accumulator->root)
               : status;
}

static int write_function(const group_build *work, task_record *task) {
    int status = gears_function_call(task, work->writer.lanes->streams[work->lane]);
    return launch_of(task)->wants_timer ? REFUSE(GEARS_ERROR_INVALID, "it uses a timer") : status;
}

static int write_launch(group_build *work, task_record *task) {
    return launch_of(task)->launch.function ? write_function(work, task) : write_kernel(work, task);
}

static int write_with_temporaries(group_build *work, task_record *task) {
    int status = GEARS_OK;
    TEMPORARY_EACH (own, task) {
        status = status == GEARS_OK && own->target ? write_start(work, task, own) : status;
    }
    status = status == GEARS_OK ? write_launch(work, task) : status;
    TEMPORARY_EACH (own, task) {
        if (status == GEARS_OK && gears_accumulator_needs_finisher(launch_of(task), own) &&
            !lone_target(work, task, own)) {
            status = write_finisher(work, task, own, 0);
        }
    }
    return status;
}

static int write_task(group_build *work, size_t index) {
    work->lane = work->plan.places[index].lane;
    if (node_is_fold(&work->dag->nodes[index])) {
        return write_fold(work, run_of_fold(&work->dag->nodes[index]));
    }
    task_record *task = work->nodes[index].task;
    return task->flags & TASK_HAS_TEMPORARIES ? write_with_temporaries(work, task)
                                              : write_launch(work, task);
}

static int await_other_lanes(group_build *work, const node_place *place) {
    uint16_t *has_awaited = work->has_awaited[place->lane];
    int status = GEARS_OK;
    for (size_t other = 0; status == GEARS_OK && other < work->plan.lane_count; other++) {
        uint16_t turn = place->follows[other];
        if (other != place->lane && turn > has_awaited[other]) {
            has_awaited[other] = turn;
            status = gears_writer_await(&work->writer, place->lane, other,
                                        &work->nodes[work->plan.order[turn - 1]].end);
        }
    }
    return status;
}

static int write_levels(group_build *work) {
    int status = GEARS_OK;
    for (size_t position = 0; status == GEARS_OK && position < work->dag->node_count; position++) {
        size_t index = work->plan.order[position];
        const node_place *place = &work->plan.places[index];
        status = await_other_lanes(work, place);
        status = status == GEARS_OK ? write_task(work, index) : status;
        if (status == GEARS_OK && place->is_awaited) {
            status = gears_writer_mark(&work->writer, place->lane, &work->nodes[index].end);
        }
    }
    return status;
}

static int write_graph(group_build *work) {
    int status = gears_writer_begin(&work->writer);
    status = status == GEARS_OK ? write_levels(work) : status;
    int ending = gears_writer_end(&work->writer);
    work->group->graph = work->writer.graph;
    return status == GEARS_OK ? ending : status;
}

/* ---- The whole. */

typedef struct {
    bool has_functions;
    bool has_libraries;
    size_t frame_bytes; /* of the functions */
} group_kind;

static group_kind kind_of(const task_dag *dag) {
    group_kind kind = {0};
    for (size_t index = 0; index < dag->node_count; index++) {
        const gears_cuda_task *launch = dag->nodes[index].prototype->code->cuda;
        kind.has_functions |= launch && launch->function;
        kind.frame_bytes += room_for_function_frame(dag->nodes[index].prototype);
        kind.has_libraries |= launch && launch->library;
    }
    return kind;
}

/* Groups that run side by side share the GPU's queues, and are fastest with half the lanes each. */
static size_t most_lanes_for(const task_dag *dag, group_kind kind) {
    if (kind.has_libraries) {
        return LANES_WITH_LIBRARIES;
    }
    return dag->runs_beside_group ? MOST_LANES / 2 : MOST_LANES;
}

static int prepare_for_functions(group_build *work, size_t frame_bytes) {
    const cuda_driver *driver = &work->gpu->engine->driver;
    if (!driver->capture_begin || !driver->capture_end) {
        return REFUSE(GEARS_ERROR_DEVICE, "the driver cannot capture a stream");
    }
    device_group *group = work->group;
    if (!group->function_frames) {
        group->function_frames = gears_memory_allocate(1, frame_bytes + 1);
    }
    work->next_function_frame = group->function_frames;
    return group->function_frames
               ? gears_lanes_open(work->gpu, work->plan.lane_count, &work->writer.lanes)
               : no_memory_for("the frames of a CUDA graph");
}

static int build_as_planned(group_build *work) {
    const task_dag *dag = work->dag;
    work->nodes = gears_memory_zeroed(dag->node_count, sizeof *work->nodes);
    work->contributions =
        gears_memory_zeroed(dag->contribution_count + 1, sizeof *work->contributions);
    int status = work->nodes && work->contributions ? prepare_nodes(work)
                                                    : no_memory_for("the tasks of a CUDA graph");
    status = status == GEARS_OK ? write_graph(work) : status;
    for (size_t index = 0; work->nodes && index < dag->node_count; index++) {
        task_record *task = work->nodes[index].task;
        if (task) {
            pool_give(work->cache, task, task->context.size_class);
        }
        if (work->nodes[index].end.event) {
            gears_device_driver(work->gpu)->event_destroy(work->nodes[index].end.event);
        }
    }
    free(work->nodes);
    free(work->contributions);
    return status;
}

int gears_group_build(task_record *replay, device_group *group) {
    GEARS_ASSERT(!group->graph && group->root_count == group->user_root_count);
    group_build work = {.replay = replay,
                        .dag = frame_of_replay(replay)->dag,
                        .group = group,
                        .gpu = group->gpu,
                        .cache = &group->gpu->engine->runner.cache};
    group_kind kind = kind_of(work.dag);
    int status = gears_lanes_plan(work.dag, most_lanes_for(work.dag, kind), &work.plan);
    if (status != GEARS_OK) {
        return status;
    }
    work.writer = (graph_writer){.gpu = work.gpu, .lane_count = work.plan.lane_count};
    if (kind.has_functions) {
        status = prepare_for_functions(&work, kind.frame_bytes);
    }
    if (status == GEARS_OK) {
        group->last_with_libraries =
            kind.has_libraries ? &work.writer.lanes->last_with_libraries : NULL;
        status = build_as_planned(&work);
    }
    free(work.plan.places);
    return status;
}
