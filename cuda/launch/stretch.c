#include "cuda/launch/stretch.h"

#include "codegear/dispatch.h"
#include "cuda/launch/reserve.h"
#include "cuda/module/user_module.h"
#include "task/wait/waiter.h"

#include <stdlib.h>

_Static_assert((int)MAX_GROUP_ROOTS <= GEARS_CUDA_MAX_PARAMETERS, "each root is a view");

unsigned gears_stretch_length(task_record *replay) {
    return frame_of_replay(replay)->dag->node_count;
}

/* Once it is sent it is an ordinary launch, which poisons what it writes if it fails. */
int gears_stretch_send(task_record *replay, device_stream *stream) {
    int status =
        DEVICE_CALL(stream->gpu, graph_launch(launch_of(replay)->stretch->compiled, stream->handle),
                    "launching a CUDA graph");
    if (status == GEARS_OK) {
        replay_allow_poison(replay);
    }
    return status;
}

void gears_stretch_explain(task_record *replay, int status) {
    const gears_code *first = frame_of_replay(replay)->dag->nodes->prototype->code;
    gears_error_format(status, "%u recorded kernels, from '%s' of task '%s' on, failed: %s",
                       gears_stretch_length(replay), first->cuda->kernel, code_name(first),
                       gears_last_error());
}

/* Returns NULL if there is no memory. */
static device_group *stretch_of(task_dag *dag, device *gpu) {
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

static bool is_undisturbed(task_record *replay, const device *gpu) {
    for (size_t index = 0; index < replay->claim_count; index++) {
        if (task_claims(replay)[index].queue->gear->poison) {
            return false;
        }
    }
    /* The tools must see each kernel. */
    return !task_runtime(replay)->launches_synchronously && !task_runtime(replay)->inspector &&
           gpu->engine->driver.graph_instantiate;
}

static bool has_destroyed_module(const device_group *stretch) {
    for (size_t index = 0; index < stretch->module_count; index++) {
        if (stretch->modules[index] && user_module_is_destroyed(stretch->modules[index])) {
            return true;
        }
    }
    return false;
}

static bool reserve_as_one(device_engine *engine, task_record *replay) {
    launch_frame *frame = launch_of(replay);
    device_group *stretch = stretch_of(frame_of_replay(replay)->dag, frame->gpu);
    if (!stretch || stretch->is_unfit || has_destroyed_module(stretch) ||
        !is_undisturbed(replay, frame->gpu)) {
        return false;
    }
    frame->stretch = stretch;
    frame->view_count = stretch->roots.count;
    for (size_t index = 0; index < frame->view_count; index++) {
        frame->views[index] = (launch_view){.gear = &stretch->roots.members[index]->gear};
    }
    return gears_reserve_peek(replay) && gears_stretch_compile(replay, stretch) &&
           gears_reserve(&(errand){.engine = engine, .task = replay}) == GEARS_OK;
}

/* Whatever the cause was, the tasks that it concerns will meet it themselves. */
void gears_stretch_give_up(task_record *replay) {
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
        gears_stretch_give_up(replay);
        return;
    }
    replay_allow_cancellation(replay);
    frame->engine.step = gears_launch_gather;
    gears_launch_gather(engine, replay);
}

static int describe(gears_context *context, launch_frame *frame) {
    memset(frame, 0, offsetof(launch_frame, views));
    frame->engine.step = start;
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

/* To free needs no context, and results are ignored as they are when the GPU is closed. */
void gears_device_forget(device_group *stretch) {
    if (!stretch) {
        return;
    }
    if (stretch->compiled) {
        stretch->gpu->engine->driver.graph_free(stretch->compiled);
    }
    for (size_t index = 0; index < stretch->module_count; index++) {
        if (stretch->modules[index]) {
            gears_user_module_release(stretch->modules[index]);
        }
    }
    free(stretch);
}
