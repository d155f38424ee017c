/* The first step of submission: checking a user's gears_task, and turning it into a task
 * description (desc.h). That settles the task's route, and the segment that it starts at: its own,
 * or one of the library's that splits a loop or launches on a GPU. */
#include "task/submit/submit.h"

#include "task/device.h"
#include "task/loop/loop.h"
#include "task/sched/blocking.h"

#include <inttypes.h>

static int check_placement(const gears_task *task) {
    uint64_t unknown_flags = task->flags & ~(uint64_t)(GEARS_BLOCKING | GEARS_LOOP);
    if ((unsigned)task->on > GEARS_FASTEST) {
        return REFUSE(GEARS_ERROR_INVALID, "the task has the unknown processor %d", (int)task->on);
    }
    if (task->device >= GEARS_MAX_DEVICES) {
        return REFUSE(GEARS_ERROR_INVALID, "the task has the unknown device %zu: the last is %d",
                      task->device, GEARS_MAX_DEVICES - 1);
    }
    if (task->priority < GEARS_LOW || task->priority > GEARS_HIGH) {
        return REFUSE(GEARS_ERROR_INVALID, "the task has the unknown priority %d",
                      (int)task->priority);
    }
    if (unknown_flags) {
        return REFUSE(GEARS_ERROR_INVALID, "the task has the unknown flag %#" PRIx64,
                      unknown_flags);
    }
    return GEARS_OK;
}

static int check_members(const gears_task *task) {
    if (!task->code) {
        return REFUSE(GEARS_ERROR_INVALID, "the task has no code");
    }
    if (task->access_count > GEARS_MAX_SLOTS) {
        return REFUSE(GEARS_ERROR_LIMIT, "a task has at most %d accesses", GEARS_MAX_SLOTS);
    }
    if (task->access_count > 0 && !task->accesses) {
        return refuse_null("the list of accesses");
    }
    return check_placement(task);
}

static int start_at(gears_runtime *runtime, gears_code *first, task_desc *desc) {
    int status = table_enter(runtime->table, first);
    desc->first = status == GEARS_OK ? code_id(first) : 0;
    return status;
}

static int place_on_cpu(gears_runtime *runtime, const gears_task *task, task_desc *desc) {
    int status = start_at(runtime, task->code, desc);
    if (status == GEARS_OK && (task->flags & GEARS_LOOP)) {
        if (desc->frame.frame_size < sizeof(gears_range)) {
            return REFUSE(GEARS_ERROR_INVALID, "a loop's frame must start with a gears_range");
        }
        desc->flags |= TASK_IS_LOOP;
        status = start_at(runtime, gears_loop_code(), desc);
    }
    if (status == GEARS_OK && (task->flags & GEARS_BLOCKING)) {
        desc->route = ROUTE_BLOCKING;
        status = gears_blocking_prepare(runtime);
    }
    return status;
}

/* To look for a GPU that is not there is slow, so that is done once. */
bool gears_gpu_is_at_hand(gears_runtime *runtime, size_t index) {
    if (atomic_load_explicit(&runtime->absent_devices, memory_order_relaxed) & 1U << index) {
        return false;
    }
    int status = gears_device_open(runtime, index);
    if (status == GEARS_ERROR_NO_DEVICE) {
        atomic_fetch_or_explicit(&runtime->absent_devices, 1U << index, memory_order_relaxed);
    }
    return status == GEARS_OK;
}

/* The bits that put off the choice of a place until the task is ready. A serial run must repeat,
 * so it does not choose by time. */
static task_route route_of_choice(gears_runtime *runtime, const gears_task *task) {
    if (task->on == GEARS_EITHER) {
        return ROUTE_EITHER;
    }
    if (!gears_gpu_is_at_hand(runtime, task->device) && !runtime_engine(runtime)) {
        return 0;
    }
    return runtime->meta.is_serial ? ROUTE_EITHER : ROUTE_EITHER | ROUTE_FASTEST;
}

/* For GEARS_CUDA, and for GEARS_EITHER and GEARS_FASTEST with a GPU implementation. */
static int place_on_gpu(gears_runtime *runtime, const gears_task *task, task_desc *desc) {
    int status = gears_device_check_launch(task->code->cuda);
    if (status != GEARS_OK) {
        return status;
    }
    if (task->flags) {
        return REFUSE(GEARS_ERROR_INVALID, "a task for the GPU is neither a loop nor blocking");
    }
    if (task->on == GEARS_CUDA) {
        desc->route = ROUTE_DEVICE;
        desc->flags |= TASK_SKIPS_FETCH;
    } else {
        desc->route |= route_of_choice(runtime, task);
    }
    if (task->on == GEARS_CUDA || !task->code->run) {
        status = gears_device_open(runtime, task->device);
        return status == GEARS_OK ? start_at(runtime, gears_device_code(), desc) : status;
    }
    status = table_enter(runtime->table, gears_device_code()); /* it may start at either segment */
    return status == GEARS_OK ? start_at(runtime, task->code, desc) : status;
}

static task_route route_for_worker(const gears_task *task) {
    if (task->priority == GEARS_NORMAL) {
        return task->precedence > 0 ? ROUTE_PRECEDING : ROUTE_NORMAL;
    }
    return task->priority == GEARS_HIGH ? ROUTE_HIGH : ROUTE_LOW;
}

int gears_task_describe(gears_runtime *runtime, const gears_task *task, unsigned flags,
                        task_desc *desc) {
    int status = check_members(task);
    if (status != GEARS_OK) {
        return status;
    }
    desc->code = task->code;
    desc->slot_count = task->access_count;
    desc->claim_count = 0;
    desc->uses_size = 0;
    desc->rank = 0;
    desc->extra_size = 0;
    desc->least_weight = 0;
    desc->route = route_for_worker(task);
    desc->flags = flags | (task->precedence > 0 ? TASK_HAS_PRECEDENCE : 0);
    desc->precedence = task->precedence;
    desc->device = task->device;
    status = frame_source_make(task->code, task->arguments, task->argument_size, &desc->frame);
    if (status == GEARS_OK) {
        bool is_for_cpu = task->on == GEARS_CPU || (task->on != GEARS_CUDA && !task->code->cuda);
        status = is_for_cpu ? place_on_cpu(runtime, task, desc) : place_on_gpu(runtime, task, desc);
    }
    return status;
}
