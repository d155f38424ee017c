/* The life of a root: making it, keeping its span apart from the others, retiring it and freeing
 * it. data/gear.h defines these terms. A gear's label and its poison are set here too. */
#include "task/data/gear.h"

#include "allocator/memory.h"
#include "base/error.h"
#include "task/data/partition.h"
#include "task/device.h"
#include "task/meta.h"
#include "task/runtime.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

gear_label gears_gear_label(const gears_gear *gear) {
    gear_label label;
    const gears_gear *root = &gear->root->gear;
    const char *part = gear == root ? "" : "a part of ";
    part = gear_is_view((gears_gear *)gear) ? "a view of " : part;
    if (gear_is_promise(gear)) {
        snprintf(label.text, sizeof label.text, "promise %" PRIu64, gear->root->key);
    } else if (gear_is_distributed(gear)) {
        snprintf(label.text, sizeof label.text, "distributed gear '%.80s'", gear->data.name);
    } else if (root->data.name) {
        snprintf(label.text, sizeof label.text, "%sgear '%.80s'", part, root->data.name);
    } else {
        snprintf(label.text, sizeof label.text, "%sgear %p", part, (const void *)root);
    }
    return label;
}

void gears_gear_set_poison(gears_gear *leaf, failure *cause) {
    /* An empty part has nothing to spoil, and no write through a view would clear its poison. */
    if (leaf->whole && gear_bytes(leaf) == 0) {
        gears_failure_release(cause);
        return;
    }
    if (cause) {
        /* Relaxed: see runtime_must_check_gears. */
        atomic_store_explicit(&leaf->root->runtime->has_had_poison, true, memory_order_relaxed);
    }
    gears_failure_release(leaf->poison);
    leaf->poison = cause;
}

void gears_root_init(gear_root *root, gears_runtime *runtime, const void *domain,
                     const gears_data *data) {
    atomic_init(&root->references, 1);
    root->runtime = runtime;
    list_init(&root->link);
    list_init(&root->partitions);
    root->gear.data = *data;
    root->gear.data.name = NULL;
    root->gear.domain = domain;
    root->gear.root = root;
    root->gear.queue.gear = &root->gear;
    root->gear.queue.is_writable = true;
}

gear_root *gears_root_make(gears_runtime *runtime, const void *domain, const gears_data *data) {
    size_t name_size = data->name ? strlen(data->name) + 1 : 0;
    gear_root *root = gears_memory_zeroed(1, sizeof *root + name_size);
    if (root) {
        gears_root_init(root, runtime, domain, data);
        root->gear.data.name = data->name ? memcpy(root->name, data->name, name_size) : NULL;
    }
    return root;
}

void gears_gear_clear(gears_gear *gear) {
    gears_failure_release(gear->poison);
    gear_note *note = atomic_load_explicit(&gear->note, memory_order_relaxed); /* no other user */
    if (note) {
        gears_meta_forget_gear(note);
    }
}

void gears_root_release(gear_root *root) {
    /* The release puts this thread's use of the root before the acquire of whoever frees it. */
    if (atomic_fetch_sub_explicit(&root->references, 1, memory_order_acq_rel) != 1) {
        return;
    }
    gears_partitions_release(&root->partitions);
    gears_gear_clear(&root->gear);
    free(root->storage);
    free(root);
}

/* With `gears.lock` held. Spans do not overlap, so only the last that starts before `end` can
 * overlap the new span. */
static int enter_span(gear_root *root, uintptr_t start, uintptr_t end) {
    gears_tree *spans = root->runtime->gears.spans;
    gears_node before;
    if (gears_tree_floor(spans, end - 1, &before) &&
        ((gear_root *)before.value)->span_end > start) {
        const gear_root *other = before.value;
        return REFUSE(GEARS_ERROR_INVALID, "the memory overlaps %s: split that instead",
                      gears_gear_label(&other->gear).text);
    }
    int status = gears_tree_put(spans, start, root);
    if (status == GEARS_OK) {
        root->span_start = start;
        root->span_end = end;
    }
    return status;
}

int gears_root_enter_span(gear_root *root) {
    gears_array shape = gears_data_shape(&root->gear.data);
    uintptr_t start = (uintptr_t)shape.pointer;
    if (array_span(&shape) == 0) {
        return GEARS_OK;
    }
    pthread_mutex_lock(&root->runtime->gears.lock);
    int status = enter_span(root, start, start + array_span(&shape));
    pthread_mutex_unlock(&root->runtime->gears.lock);
    return status;
}

void gears_root_drop_span(gear_root *root) {
    if (root->span_end == 0) {
        return;
    }
    pthread_mutex_lock(&root->runtime->gears.lock);
    /* This tree has no snapshots, so a deletion cannot fail. */
    gears_tree_delete(root->runtime->gears.spans, root->span_start);
    root->span_end = 0;
    pthread_mutex_unlock(&root->runtime->gears.lock);
}

void gears_root_retire(gear_root *root) {
    if (root->runtime->inspector) {
        gears_meta_gear_ends(root);
    }
    gears_root_drop_span(root);
    if (root->on_device) {
        gears_device_discard(runtime_engine(root->runtime), root->on_device);
    }
    free(root->storage);
    root->storage = NULL;
    if (root->release) {
        gears_call_back(root->release, root->release_argument);
    }
    gears_root_release(root);
}
