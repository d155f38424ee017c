/* A *launch* is a kernel, a host function or a kernel group that a task puts on a stream. Its frame
 * holds its description and its state, from when it is described until it has ended. */
#ifndef GEARS_CUDA_LAUNCH_FRAME_H
#define GEARS_CUDA_LAUNCH_FRAME_H

#include "cuda/memory/buffer.h"
#include "cuda/module/module.h"
#include "task/uses.h"

typedef struct event_timer event_timer;

/* An *operand* is a region of a root that the launch has pointers into. An element has one place on
 * a GPU, so gears that overlap make one operand, which is the rectangle around them. */
typedef struct {
    gears_gear *gear; /* one that lies within it */
    gears_region region;
    device_buffer *buffer; /* once it is reserved */
} launch_operand;

static inline size_t operand_bytes(const launch_operand *operand) {
    return root_bytes(operand->gear->root, &operand->region);
}

/* Grows `added` over the operands that it overlaps, and takes those out of the list. Returns how
 * many are left. For any thread. */
size_t gears_operand_absorb(launch_operand *added, launch_operand *operands, size_t count);

struct launch_frame {
    engine_frame header;
    gears_cuda_task launch; /* checked; its parameters are the ones below */
    char *caller_frame;
    bool is_first_step; /* the task was placed on the GPU, so nothing of it has run */
    bool ends_task;
    size_t operand_count;

    /* The engine sets these. */
    device *gpu;
    device_kernel *kernel;
    user_module *module; /* that it has a reference to, or NULL */
    device_group *group; /* in place of a kernel or a function */
    /* A kernel with so few threads that it may well take no longer to run than to launch. */
    bool is_small;
    bool is_empty; /* its grid has no blocks: it is ordered as any launch is, and runs nothing */
    bool is_for_graph; /* its task only describes a node of a CUDA graph: see graph/build.c */
    bool wants_timer;  /* the function of such a task has called a timer, which no graph can have */
    size_t shortfall;  /* how much of the budget the driver turned out not to have */
    uint64_t batch_id; /* once it is sent */
    event_timer *stopped_timers;
    launch_frame *next_spare;

    /* These come last, since only their first entries are ever set. */
    launch_operand operands[GEARS_CUDA_MAX_PARAMETERS];
    gears_cuda_parameter parameters[GEARS_CUDA_MAX_PARAMETERS];
};

static inline launch_frame *launch_of(const task_record *task) {
    return task->context.frame;
}

launch_operand *gears_operand_around(launch_frame *frame, const gears_gear *gear,
                                     const gears_region *area);

/* The operand that a gear lies within, or that area of it; or NULL. Fast path: it is the operand,
 * or a part of it. An empty gear may lie at the edge of several, and then always has the same. */
static inline launch_operand *operand_of(launch_frame *frame, const gears_gear *gear,
                                         const gears_region *area) {
    for (size_t index = 0; index < frame->operand_count; index++) {
        if (frame->operands[index].gear == gear || frame->operands[index].gear == gear->whole) {
            return &frame->operands[index];
        }
    }
    return gears_operand_around(frame, gear, area);
}

/* A kernel group keeps no list of operands, and has pointers to all its leaves. */
static inline bool has_pointer_to(launch_frame *frame, const gears_gear *leaf,
                                  const gears_region *area) {
    return frame->group || operand_of(frame, leaf, area);
}

static inline bool operands_have(const launch_operand *operands, size_t count,
                                 const device_buffer *buffer) {
    for (size_t index = 0; index < count; index++) {
        if (operands[index].buffer == buffer) {
            return true;
        }
    }
    return false;
}

/* Fast path: a task that has run nothing, and has no views or temporaries, uses just what it has
 * claimed. */
static ALWAYS_INLINE void launch_visit_leaves(task_record *task, leaf_visitor *visit, void *user) {
    if (!launch_of(task)->is_first_step || (task->flags & TASK_HAS_USES)) {
        gears_task_visit_leaves(task, launch_of(task)->is_first_step, visit, user);
        return;
    }
    const claim *claims = task_claims(task);
    for (size_t index = 0; index < task->claim_count; index++) {
        if (!mode_is_for_promise(claims[index].mode)) {
            visit(claims[index].queue->gear, NULL, claims[index].mode, user);
        }
    }
}

/* For a task that starts in the engine and is only a launch: lends it a frame, which `describe`
 * fills in. Returns STEP_HAND_OFF, or an error. */
int gears_launch_frame_begin(gears_context *context,
                             int (*describe)(gears_context *, launch_frame *));

/* Fast path for a new task that is placed on a GPU: takes its launch through the first step, with
 * no CudaTask segment and no second turn on the ready list. Returns false, and has changed nothing,
 * if the task needs gears_task_run, as it does to fail. */
bool gears_launch_directly(device_engine *engine, task_record *task);

/* For a launch that is over: takes back the frame, if the engine lent it. */
void gears_launch_frame_end(task_record *task);

void gears_launch_frames_free(device_engine *engine);

/* ---- The slots. */

/* For the thread that has the task: checks a launch against the slots, and fills in a new frame. */
int gears_launch_describe(gears_context *context, const gears_cuda_task *launch,
                          launch_frame *frame);

static inline bool source_needs_memory(gears_cuda_source source) {
    return source == GEARS_CUDA_POINTER || source == GEARS_CUDA_STRIDE;
}

/* A slot's array or struct as it lies on the host. It is empty for any other slot. */
gears_array gears_launch_shape(const task_record *task, size_t slot);

/* A slot's array or struct as it lies on the GPU, once its operand is reserved. */
gears_array gears_launch_array(task_record *task, size_t slot);

/* The first array among the slots that is not scratch, or else an empty one. */
const gears_array *gears_launch_first_array(const task_record *task);

#endif
