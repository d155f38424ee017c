/* gears_cuda_borrow and gears_cuda_return: gears whose device memory belongs to the caller, who is
 * called the *lender*.
 *
 * Such a root has host memory of its own, which stays untouched until a CPU task wants the data,
 * and a whole buffer that is never evicted. Each hand-over between the lender's stream and ours is
 * one event. A task that the runtime submits on the gear waits for the event (to borrow) or records
 * it (to return). */
#include "base/error.h"
#include "cuda/core/event.h"
#include "cuda/engine/open.h"
#include "cuda/memory/directory.h"
#include "cuda/memory/root.h"
#include "task/submit/submit.h"

#include <inttypes.h>

enum {
    RETURN_TASK_MS = 100
};

static device_root *device_root_in(gears_context *context) {
    return gear_of_data(gears_slot(context, 0))->root->on_device;
}

static int follow_lender(gears_context *context, const gears_cuda_call *call) {
    const device_root *on_device = device_root_in(context);
    return DEVICE_CALL(on_device->gpu, stream_wait(call->stream, on_device->handover_event, 0),
                       "following the lender's stream");
}

static int record_return_event(gears_context *context, const gears_cuda_call *call) {
    const device_root *on_device = device_root_in(context);
    return record_event(on_device->gpu, on_device->handover_event, call->stream);
}

static int only_gather(gears_context *context, const gears_cuda_call *call) {
    (void)context;
    (void)call;
    return GEARS_OK;
}

static gears_code borrow_code = {LIBRARY_SEGMENT(borrow_code), .name = "gears_cuda_borrow",
                                 .cuda = &(const gears_cuda_task){.function = follow_lender}};
static gears_code return_code = {LIBRARY_SEGMENT(return_code), .name = "gears_cuda_return",
                                 .cuda = &(const gears_cuda_task){.function = record_return_event}};

static int submit_on_lending_gpu(gear_root *root, gears_code *code) {
    gears_task task = {.code = code,
                       .on = GEARS_CUDA,
                       .device = root->on_device->gpu->index,
                       GEARS_USES(gears_update(&root->gear))};
    return gears_submit(&root->runtime->system_scope->scope, &task);
}

/* Before a borrowed root is destroyed, an empty launch on it brings its last contents to the
 * lender's memory. */
static int give_back(gears_context *context, void *frame) {
    (void)frame;
    task_set_device(task_of_context(context), device_root_in(context)->gpu->index);
    return gears_cuda_launch(context, &(gears_cuda_task){.function = only_gather}, NULL);
}

gears_code *gears_device_give_back_code(void) {
    static gears_code code = {LIBRARY_SEGMENT(code), .name = "destroy", .run = give_back,
                              .frame_size = sizeof(gear_root *)};
    return &code;
}

/* Finds the GPU that owns an address. The driver names a GPU for page-locked host memory too, so
 * the type is checked. */
static int find_index(const device_engine *engine, uintptr_t address, int *index) {
    unsigned type = 0;
    CUresult result = engine->driver.pointer_attribute(index, DRIVER_POINTER_DEVICE, address);
    if (result == DRIVER_SUCCESS) {
        result = engine->driver.pointer_attribute(&type, DRIVER_POINTER_MEMORY_TYPE, address);
    }
    if (gears_driver_check(result, "%#" PRIxPTR " is no address on a GPU", address) != GEARS_OK) {
        return REFUSE(GEARS_ERROR_INVALID, "%s", gears_last_error());
    }
    if (type != DRIVER_MEMORY_DEVICE) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "%#" PRIxPTR " is the host's memory: gears_borrow takes that", address);
    }
    return GEARS_OK;
}

static int find_owner(gears_runtime *runtime, const gears_array *memory, device **gpu) {
    uintptr_t start = (uintptr_t)memory->pointer;
    device_engine *engine = NULL;
    int index = 0;
    int last_index = 0;
    int status = gears_engine_open(runtime, &engine);
    if (status == GEARS_OK) {
        status = find_index(engine, start + greater(array_span(memory), 1) - 1, &last_index);
    }
    if (status == GEARS_OK) {
        status = find_index(engine, start, &index);
    }
    if (status == GEARS_OK && index != last_index) {
        status = REFUSE(GEARS_ERROR_INVALID, "the memory lies on two GPUs");
    }
    if (status == GEARS_OK) {
        status = gears_cuda_open(runtime, (size_t)index);
    }
    *gpu = status == GEARS_OK ? &engine->devices[index] : NULL;
    return status;
}

/* Refuses a stream that is being captured: waiting for its event would draw our streams into the
 * capture. */
static int check_stream(device *gpu, CUstream stream) {
    int status = gears_device_enter(gpu);
    if (status != GEARS_OK) {
        return status;
    }
    CUstreamCaptureStatus capture = DRIVER_NOT_CAPTURING;
    CUresult result = gpu->engine->driver.stream_is_capturing(stream, &capture);
    gears_device_leave(gpu);
    if (result == DRIVER_SUCCESS && capture != DRIVER_NOT_CAPTURING) {
        return REFUSE(GEARS_ERROR_INVALID, "the lender's stream is being captured into a graph");
    }
    return gears_driver_check(result, "asking about the lender's stream");
}

static int record_borrow_event(device *gpu, device_root *on_device, CUstream stream) {
    int status = gears_device_enter(gpu);
    if (status != GEARS_OK) {
        return status;
    }
    const cuda_driver *driver = &gpu->engine->driver;
    CUresult result = driver->event_create(&on_device->handover_event, DRIVER_EVENT_DISABLE_TIMING);
    if (result == DRIVER_SUCCESS) {
        result = driver->event_record(on_device->handover_event, stream);
    }
    gears_device_leave(gpu);
    return gears_driver_check(result, "recording an event on the lender's stream");
}

static int enter_memory(device *gpu, gear_root *root, const gears_array *memory) {
    int status = gears_device_root_make(gpu->engine, root);
    if (status == GEARS_OK) {
        root->on_device->gpu = gpu;
        root->lending_device = (uint8_t)gpu->index;
        status = gears_buffer_borrow(gpu, root, memory);
    }
    if (status != GEARS_OK) {
        return status;
    }
    gears_region all = gear_region(&root->gear);
    directory_entry *entry = gears_entry_make(gpu->engine, &root->gear, &all);
    if (!entry) {
        return no_memory_for("the record of a gear's copies");
    }
    gears_replica_place(&entry->replicas[gpu->index], root->on_device->buffers[gpu->index].whole);
    entry->replicas[gpu->index].is_valid = true;
    entry->host_is_valid = false;
    gears_entry_publish(gpu->engine, entry);
    return GEARS_OK;
}

static int give_host_side(gear_root *root) {
    gears_data *data = &root->gear.data;
    if (data->kind == GEARS_STRUCT) {
        data->user.pointer = NULL;
    } else {
        root->has_gaps_on_device = array_has_gaps(&data->array);
        data->array.pointer = NULL;
        data->array.stride = data->array.columns;
        data->array.place = GEARS_HOST;
    }
    return gears_root_give_storage(root);
}

static int borrow_memory(gear_root *root, CUstream stream) {
    gears_array memory = gears_data_shape(&root->gear.data);
    device *gpu = NULL;
    int status = find_owner(root->runtime, &memory, &gpu);
    if (status == GEARS_OK) {
        status = check_stream(gpu, stream);
    }
    if (status == GEARS_OK) {
        status = gears_root_enter_span(root);
    }
    if (status == GEARS_OK) {
        status = give_host_side(root);
    }
    if (status == GEARS_OK) {
        status = enter_memory(gpu, root, &memory);
    }
    if (status == GEARS_OK) {
        status = record_borrow_event(gpu, root->on_device, stream);
    }
    return status == GEARS_OK ? submit_on_lending_gpu(root, &borrow_code) : status;
}

int gears_cuda_borrow(gears_scope *scope, const gears_data *data, void *stream,
                      gears_cleanup *release, void *argument, gears_gear **gear) {
    int status = gears_creation_check(scope, __func__, gear);
    if (status != GEARS_OK) {
        return status;
    }
    if (!scope_is_outer(scope) || (data && !gears_data_shape(data).pointer)) {
        return REFUSE(GEARS_ERROR_INVALID,
                      "device memory is borrowed in an outer scope, as an array or struct");
    }
    gear_root *root = NULL;
    status = gears_root_begin(scope, data, &root);
    if (status != GEARS_OK) {
        return status;
    }
    root->is_borrowed_on_device = true;
    root->release = release;
    root->release_argument = argument;
    return gears_root_finish(scope, root, borrow_memory(root, stream), gear);
}

static int have_lender_follow(const device_root *on_device, CUstream stream) {
    int status = gears_device_enter(on_device->gpu);
    if (status == GEARS_OK) {
        CUresult result =
            on_device->gpu->engine->driver.stream_wait(stream, on_device->handover_event, 0);
        gears_device_leave(on_device->gpu);
        status = gears_driver_check(result, "ordering the lender's stream");
    }
    return status;
}

/* An order-only acquire is granted as soon as the launches before it have been sent. The first
 * acquire waits for the user's tasks. The second waits for the task that records the return event,
 * and allows it a moment even with a timeout of 0, so that a caller who polls succeeds in the end.
 * Such a task that is left over from a timeout does no harm. */
static int acquire_after_return_task(gears_scope *scope, gears_gear *gear, int64_t timeout_ms) {
    gears_access access = gears_use(gear, GEARS_UPDATE | GEARS_ORDER_ONLY);
    int status = gears_acquire(scope, access, timeout_ms, NULL);
    if (status != GEARS_OK) {
        return status;
    }
    gears_release(scope, gear);
    status = submit_on_lending_gpu(gear->root, &return_code);
    bool is_short = timeout_ms >= 0 && timeout_ms < RETURN_TASK_MS;
    return status == GEARS_OK
               ? gears_acquire(scope, access, is_short ? RETURN_TASK_MS : timeout_ms, NULL)
               : status;
}

int gears_cuda_return(gears_scope *scope, gears_gear *gear, void *stream, int64_t timeout_ms) {
    int status = gears_scope_check(scope, __func__);
    if (status == GEARS_OK) {
        status = gears_check_may_block("gears_cuda_return");
    }
    if (status != GEARS_OK) {
        return status;
    }
    if (!gear || gear->whole || gear->domain != scope_runtime(scope) ||
        !gear->root->is_borrowed_on_device) {
        return REFUSE(GEARS_ERROR_INVALID, "only a whole gear from gears_cuda_borrow is returned");
    }
    status = check_stream(gear->root->on_device->gpu, stream);
    if (status == GEARS_OK) {
        status = acquire_after_return_task(scope, gear, timeout_ms);
    }
    if (status != GEARS_OK) {
        return status;
    }
    status = have_lender_follow(gear->root->on_device, stream);
    if (status == GEARS_OK) {
        status = gears_destroy(scope, gear);
    }
    if (status == GEARS_OK) {
        gears_root_drop_span(gear->root); /* so that the memory can be borrowed again at once */
    }
    gears_release(scope, gear);
    return status;
}
