/* The memory that a kernel group keeps for itself. Each temporary is a root with a whole buffer, so
 * it counts in the budget, and is evicted as any other is. It is never valid, and never copied. */
#include "cuda/graph/build.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "cuda/core/deferred.h"
#include "cuda/memory/directory.h"
#include "cuda/memory/root.h"
#include "task/reduce/temporary.h"

void gears_group_adopt(device_group *group, gear_root *root) {
    group->roots[group->root_count++] = (group_root){.root = root};
}

bool gears_group_place(const device_group *group, gears_gear *leaf) {
    const device *gpu = group->gpu;
    bool is_covered = leaf->copies.entry && leaf->copies.entry->is_all;
    if (!is_covered && !gears_entries_cover(gpu->engine, leaf, NULL)) {
        return false;
    }
    ENTRY_EACH (entry, leaf, NULL) {
        if (!entry->replicas[gpu->index].buffer) {
            gears_replica_place(&entry->replicas[gpu->index], only_buffer_of(leaf->root, gpu));
        }
    }
    return true;
}

int gears_group_give_memory(device_group *group, gear_root *root, size_t workspace) {
    device *gpu = group->gpu;
    if (only_buffer_of(root, gpu)) {
        return GEARS_OK;
    }
    if (gear_bytes(&root->gear) > gpu->budget - counter_read(&gpu->counters.in_use)) {
        return no_memory_for("the temporaries of a CUDA graph");
    }
    int status = gears_device_root_make(gpu->engine, root);
    if (status != GEARS_OK) {
        return status;
    }
    root->on_device->workspace = workspace;
    gears_region all = gear_region(&root->gear);
    device_buffer *buffer = NULL;
    status = gears_buffer_make(gpu, root, &all, &buffer);
    if (status == GEARS_OK && !gears_group_place(group, &root->gear)) {
        return no_memory_for("the record of a temporary's copies");
    }
    return status;
}

kernel_call *gears_group_add_start(device_group *group, size_t most) {
    if (!group->starts) {
        group->starts = gears_memory_allocate(most, sizeof(kernel_call));
    }
    GEARS_ASSERT(group->start_count < most);
    return group->starts ? &group->starts[group->start_count++] : NULL;
}

/* Freeing a CUDA graph needs no context. Results are ignored, as they are when the GPU is
 * closed. */
void gears_group_clear(device_group *group) {
    const cuda_driver *driver = &group->gpu->engine->driver;
    if (group->loop.compiled) {
        driver->graph_free(group->loop.compiled);
    }
    if (group->compiled) {
        driver->graph_free(group->compiled);
    }
    if (group->graph) {
        driver->graph_destroy(group->graph);
    }
    group->loop = (group_loop){.is_refused = group->loop.is_refused};
    group->compiled = NULL;
    group->graph = NULL;
    gears_group_drop_starts(group);
    while (group->root_count > group->user_root_count) {
        gears_temporary_drop(group->roots[--group->root_count].root);
    }
}
