/* Making and freeing a root's device_root, and pinning and unpinning its host memory. */
#include "cuda/memory/root.h"

#include "base/error.h"
#include "cuda/memory/directory.h"

#include <stdlib.h>

enum {
    MOST_UNPINNING_BYTES = 256 << 20
};

int gears_device_root_make(device_engine *engine, gear_root *root) {
    if (root->on_device) {
        return GEARS_OK;
    }
    root->on_device = calloc(1, sizeof(device_root) + engine->device_count * sizeof(root_buffers));
    if (!root->on_device) {
        return no_memory_for("the record of a gear's copies");
    }
    list_init(&root->on_device->entries);
    root->on_device->temporary = root->is_temporary ? root : NULL;
    return GEARS_OK;
}

int gears_device_pin(gear_root *root, size_t bytes, void **memory) {
    device_engine *engine = runtime_engine(root->runtime);
    device *gpu = gears_engine_usable_device(engine);
    int status = gpu ? gears_device_root_make(engine, root)
                     : REFUSE(GEARS_ERROR_NO_DEVICE, "the GPU was lost");
    if (status == GEARS_OK) {
        status = gears_device_enter(gpu);
    }
    if (status != GEARS_OK) {
        return status;
    }
    CUresult result =
        engine->driver.allocate_pinned(memory, greater(bytes, 1), DRIVER_PINNED_FOR_ALL_CONTEXTS);
    gears_device_leave(gpu);
    root->on_device->gpu = gpu;
    root->on_device->pinned_bytes = round_up(greater(bytes, 1), 4096);
    root->on_device->pinned = result == DRIVER_SUCCESS ? *memory : NULL;
    return gears_driver_check(result, "pinning %zu bytes", bytes);
}

void gears_device_roots_unpin(device_engine *engine) {
    while (engine->unpinning) {
        device_root *on_device = engine->unpinning;
        engine->unpinning = on_device->next;
        gears_device_driver(on_device->gpu)->free_pinned(on_device->pinned);
        free(on_device);
    }
    engine->unpinning_bytes = 0;
}

/* To free page-locked memory the driver waits for the kernels that are running. So unpinning is put
 * off until none runs, unless much has gathered. */
static void unpin_later(device_engine *engine, device_root *on_device) {
    on_device->next = engine->unpinning;
    engine->unpinning = on_device;
    engine->unpinning_bytes += on_device->pinned_bytes;
    if (engine->unpinning_bytes > MOST_UNPINNING_BYTES) {
        gears_device_roots_unpin(engine);
    }
}

/* Entries are left only in a temporary, or when the runtime is destroyed; and they are idle. */
static void free_root(device_engine *engine, device_root *on_device) {
    LIST_EACH (link, &on_device->entries) {
        gears_entry_free(engine, CONTAINER_OF(link, directory_entry, link));
    }
    for (size_t index = 0; index < engine->device_count; index++) {
        if (on_device->buffers[index].whole) {
            gears_buffer_free(on_device->buffers[index].whole);
        }
    }
    if (on_device->handover_event) {
        gears_device_driver(on_device->gpu)->event_destroy(on_device->handover_event);
    }
    if (on_device->temporary) {
        gears_root_release(on_device->temporary);
    }
    if (on_device->pinned) {
        unpin_later(engine, on_device);
    } else {
        free(on_device);
    }
}

void gears_device_root_free(device_engine *engine, device_root *on_device) {
    if (!on_device->temporary) {
        free_root(engine, on_device);
        return;
    }
    on_device->next = NULL;
    *(engine->first_dropped ? &engine->last_dropped->next : &engine->first_dropped) = on_device;
    engine->last_dropped = on_device;
}

static bool is_idle(const device_engine *engine, const device_root *on_device) {
    bool all_are_idle = true;
    LIST_EACH (link, &on_device->entries) {
        all_are_idle &= entry_is_idle(engine, CONTAINER_OF(link, directory_entry, link));
    }
    return all_are_idle;
}

/* They become idle in about the order that they were dropped. */
void gears_temporaries_free_idle(device_engine *engine) {
    while (engine->first_dropped && is_idle(engine, engine->first_dropped)) {
        device_root *on_device = engine->first_dropped;
        engine->first_dropped = on_device->next;
        free_root(engine, on_device);
    }
}

void gears_device_discard(device_engine *engine, device_root *on_device) {
    engine_inbox *inbox = lock_inbox(engine);
    on_device->next = inbox->discards;
    inbox->discards = on_device;
    signal_and_unlock_inbox(engine);
}
