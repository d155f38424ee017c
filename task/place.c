#include "task/place.h"

#include "task/device.h"

enum {
    THE_HOST = GEARS_MAX_DEVICES
};

int gears_recipe_place(gears_runtime *runtime, const gears_task *task, task_recipe *recipe) {
    if (!task->code->cuda) {
        return REFUSE(GEARS_ERROR_INVALID, "the segment has no GPU implementation");
    }
    if (task->flags) {
        return REFUSE(GEARS_ERROR_INVALID, "a task for the GPU is neither a loop nor blocking");
    }
    int status = table_enter(runtime->table, gears_device_code());
    if (task->on == GEARS_CUDA) {
        recipe->first = gears_device_code();
        recipe->route = ROUTE_DEVICE;
        recipe->flags |= TASK_SKIPS_FETCH;
    } else {
        recipe->first = task->code->run ? task->code : gears_device_code();
        recipe->route += ROUTE_EITHER;
    }
    bool needs_gpu = status == GEARS_OK && recipe->first != task->code;
    if (needs_gpu) {
        return gears_device_open(runtime, task->device);
    }
    return status == GEARS_OK ? table_enter(runtime->table, task->code) : status;
}

typedef struct {
    uint64_t at[THE_HOST + 1];
    uint64_t total;
} byte_tally;

static void weigh_leaf(gears_gear *leaf, unsigned mode, void *user) {
    (void)mode;
    byte_tally *tally = user;
    gears_array shape = gears_data_shape(&leaf->data);
    size_t bytes = array_bytes(&shape);
    tally->total += bytes;
    tally->at[THE_HOST] += gear_whereabouts(leaf) != ON_DEVICE ? bytes : 0;
    unsigned devices = atomic_load_explicit(&leaf->copies.devices, memory_order_relaxed);
    for (size_t device = 0; devices >> device != 0; device++) {
        tally->at[device] += devices >> device & 1 ? bytes : 0;
    }
}

static size_t best_place(task_record *task, device_hub *hub) {
    byte_tally tally = {0};
    gears_task_visit_leaves(task, true, weigh_leaf, &tally);
    size_t best = task->code->run ? THE_HOST : task->context.device;
    for (size_t device = 0; device < GEARS_MAX_DEVICES; device++) {
        if (tally.at[device] > tally.at[best] &&
            gears_device_can_run(hub, device, task->code->cuda, tally.total)) {
            best = device;
        }
    }
    return best;
}

task_route gears_task_place(task_record *task) {
    device_hub *hub = runtime_hub(task_runtime(task));
    size_t place = hub ? best_place(task, hub) : THE_HOST;
    if (place == THE_HOST) {
        task->route -= ROUTE_EITHER;
        return task->route;
    }
    task->context.device = (uint8_t)place;
    task->context.next = code_id(gears_device_code());
    task->flags |= TASK_SKIPS_FETCH;
    task->route = ROUTE_DEVICE;
    return ROUTE_DEVICE;
}
