#include "cuda/mirror.h"

#include "base/error.h"
#include "cuda/record.h"

#include <stdlib.h>

enum {
    MOST_UNPINNING_BYTES = 256 << 20
};

int gears_mirror_make(device_hub *hub, gear_root *root) {
    if (root->mirror) {
        return GEARS_OK;
    }
    root->mirror = calloc(1, sizeof(device_mirror) + hub->device_count * sizeof(mirror_buffers));
    if (!root->mirror) {
        return no_memory_for("the record of a gear's copies");
    }
    list_init(&root->mirror->records);
    return GEARS_OK;
}

int gears_device_pin(gear_root *root, size_t bytes, void **memory) {
    device_hub *hub = runtime_hub(root->runtime);
    device *gpu = gears_hub_sound_device(hub);
    int status =
        gpu ? gears_mirror_make(hub, root) : REFUSE(GEARS_ERROR_NO_DEVICE, "the GPU was lost");
    if (status == GEARS_OK) {
        status = gears_device_visit(gpu);
    }
    if (status != GEARS_OK) {
        return status;
    }
    CUresult result =
        hub->driver.allocate_pinned(memory, greater(bytes, 1), DRIVER_PINNED_FOR_ALL_CONTEXTS);
    gears_device_leave(gpu);
    root->mirror->home = gpu;
    root->mirror->pinned_bytes = round_up(greater(bytes, 1), 4096);
    root->mirror->pinned = result == DRIVER_SUCCESS ? *memory : NULL;
    return gears_driver_check(result, "pinning %zu bytes", bytes);
}

void gears_mirrors_unpin(device_hub *hub) {
    while (hub->unpinning) {
        device_mirror *mirror = hub->unpinning;
        hub->unpinning = mirror->next;
        gears_device_driver(mirror->home)->free_pinned(mirror->pinned);
        free(mirror);
    }
    hub->unpinning_bytes = 0;
}

/* To free page-locked memory the driver waits for the kernels that are running. So that is put off
 * until none is, unless much has gathered. */
static void unpin_later(device_hub *hub, device_mirror *mirror) {
    mirror->next = hub->unpinning;
    hub->unpinning = mirror;
    hub->unpinning_bytes += mirror->pinned_bytes;
    if (hub->unpinning_bytes > MOST_UNPINNING_BYTES) {
        gears_mirrors_unpin(hub);
    }
}

/* Records are left only when the runtime is destroyed, with nothing in flight. */
void gears_mirror_free(device_hub *hub, device_mirror *mirror) {
    LIST_EACH (link, &mirror->records) {
        gears_record_free(hub, CONTAINER_OF(link, leaf_record, link));
    }
    for (size_t index = 0; index < hub->device_count; index++) {
        if (mirror->on[index].whole) {
            gears_buffer_free(mirror->on[index].whole);
        }
    }
    if (mirror->hand_over) {
        gears_device_driver(mirror->home)->event_destroy(mirror->hand_over);
    }
    if (mirror->pinned) {
        unpin_later(hub, mirror);
    } else {
        free(mirror);
    }
}
