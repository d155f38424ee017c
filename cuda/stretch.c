#include "cuda/stretch.h"

#include "codegear/dispatch.h"
#include "cuda/reserve.h"
#include "cuda/user_module.h"
#include "task/wait/waiter.h"

#include <stdlib.h>

_Static_assert((int)MAX_STRETCH_ROOTS <= GEARS_CUDA_MAX_PARAMETERS, "each root is a view");

unsigned gears_stretch_length(task_record *run) {
    return frame_of_run(run)->plan->node_count;
}

/* Once it is sent it is an ordinary launch, which poisons what it writes if it fails. */
int gears_stretch_send(task_record *run, device_stream *stream) {
    int status =
        DEVICE_CALL(stream->gpu, graph_launch(launch_of(run)->stretch->compiled, stream->handle),
                    "launching a CUDA graph");
    if (status == GEARS_OK) {
        run->flags &= (uint16_t)~TASK_LEAVES_POISON;
    }
    return status;
}

void gears_stretch_explain(task_record *run, int status) {
    const gears_code *first = frame_of_run(run)->plan->nodes->model->code;
    gears_error_format(status, "%u recorded kernels, from '%s' of task '%s' on, failed: %s",
                       gears_stretch_length(run), first->cuda->kernel, code_name(first),
                       gears_last_error());
}

/* Returns NULL if there is no memory. */
static device_stretch *stretch_of(graph_plan *plan, device *gpu) {
    if (plan->on_device) {
        return plan->on_device;
    }
    plan->on_device = calloc(1, sizeof *plan->on_device + plan->node_count * sizeof(user_module *));
    if (plan->on_device) {
        plan->on_device->gpu = gpu;
        for (size_t index = 0; index < plan->wish_count; index++) {
            gears_root_set_add(&plan->on_device->roots, plan->wishes[index].node->gear->root);
        }
    }
    return plan->on_device;
}

static bool is_undisturbed(task_record *run, const device *gpu) {
    for (size_t index = 0; index < run->claim_count; index++) {
        if (task_claims(run)[index].node->gear->poison) {
            return false;
        }
    }
    /* The tools must see each kernel. */
    return !task_runtime(run)->launches_synchronously && !task_runtime(run)->inspector &&
           gpu->hub->driver.graph_instantiate;
}

static bool has_destroyed_module(const device_stretch *stretch) {
    for (size_t index = 0; index < stretch->module_count; index++) {
        if (stretch->modules[index] && user_module_is_destroyed(stretch->modules[index])) {
            return true;
        }
    }
    return false;
}

static bool reserve_as_one(device_hub *hub, task_record *run) {
    launch_frame *frame = launch_of(run);
    device_stretch *stretch = stretch_of(frame_of_run(run)->plan, frame->gpu);
    if (!stretch || stretch->is_unfit || has_destroyed_module(stretch) ||
        !is_undisturbed(run, frame->gpu)) {
        return false;
    }
    frame->stretch = stretch;
    frame->view_count = stretch->roots.count;
    for (size_t index = 0; index < frame->view_count; index++) {
        frame->views[index] = (launch_view){.gear = &stretch->roots.members[index]->gear};
    }
    return gears_reserve_peek(run) && gears_stretch_compile(run, stretch) &&
           gears_reserve(&(errand){.hub = hub, .task = run}) == GEARS_OK;
}

/* Whatever the cause was, the tasks that it concerns will meet it themselves. */
void gears_stretch_give_up(task_record *run) {
    gears_runtime *runtime = task_runtime(run);
    gears_failure_release(run->scope.cause);
    run->scope.cause = NULL;
    gears_launch_frame_end(run);
    gears_run_start(run);
    gears_lobby_task_returned(runtime);
}

static void start(device_hub *hub, task_record *run) {
    launch_frame *frame = launch_of(run);
    frame->gpu = &hub->devices[run->context.device];
    if (run->scope.cause || !reserve_as_one(hub, run)) {
        gears_stretch_give_up(run);
        return;
    }
    run->flags &= (uint16_t)~TASK_ALWAYS; /* so that a cancellation withdraws it */
    frame->hub.step = gears_launch_gather;
    gears_launch_gather(hub, run);
}

static int describe(gears_context *context, launch_frame *frame) {
    memset(frame, 0, offsetof(launch_frame, views));
    frame->hub.step = start;
    frame->caller_frame = context->frame;
    return GEARS_OK;
}

static int begin(gears_context *context, void *frame) {
    if (gears_launch_frame_begin(context, describe) != STEP_HAND_OFF) {
        ((run_frame *)frame)->hand_off = gears_run_start;
    }
    return STEP_HAND_OFF;
}

gears_code *gears_device_stretch_code(void) {
    static gears_code code = {LIBRARY_SEGMENT(code), .name = "gears_replay", .run = begin};
    return &code;
}

/* To free needs no context, and results are ignored as they are when the GPU is closed. */
void gears_device_forget(device_stretch *stretch) {
    if (!stretch) {
        return;
    }
    if (stretch->compiled) {
        stretch->gpu->hub->driver.graph_free(stretch->compiled);
    }
    for (size_t index = 0; index < stretch->module_count; index++) {
        if (stretch->modules[index]) {
            gears_user_module_release(stretch->modules[index]);
        }
    }
    free(stretch);
}
