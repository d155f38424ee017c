/* What a launch with views or accumulators needs before it reserves memory: entries in the
 * directory that end where its views do, and buffers that have room for its workspaces. */
#include "base/error.h"
#include "cuda/copy/coherence.h"
#include "cuda/copy/evict.h"
#include "cuda/launch/launch.h"
#include "cuda/launch/reserve.h"

typedef struct {
    engine_attempt *attempt;
    bool stays_in_place; /* the launch will use the only buffer that each root has */
    int status;
} view_cutter;

static void cover_view(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    (void)mode;
    view_cutter *cutter = user;
    if (cutter->status == GEARS_OK && operand_of(launch_of(cutter->attempt->task), leaf, area) &&
        !gears_entries_cover(cutter->attempt->engine, leaf, area)) {
        cutter->status = no_memory_for("the record of a view's copies");
    }
}

/* An entry that is only read where it is valid already may reach beyond the view. */
static void cut_for_view(gears_gear *leaf, const gears_region *area, unsigned mode, void *user) {
    const view_cutter *cutter = user;
    launch_frame *frame = launch_of(cutter->attempt->task);
    if (!area || !operand_of(frame, leaf, area)) {
        return;
    }
    ENTRY_EACH (entry, leaf, area) {
        if (!cutter->stays_in_place || mode_writes(mode) ||
            !entry->replicas[frame->gpu->index].is_valid) {
            gears_ensure_cut(cutter->attempt, entry, area);
        }
    }
}

/* A buffer from an earlier launch may have too little workspace for this one. */
static void ask_for_workspaces(engine_attempt *attempt) {
    task_record *task = attempt->task;
    TEMPORARY_EACH (own, task) {
        if (mode_reduces(temporary_mode(task, own))) {
            device_root *on_device = own->root->on_device;
            device_buffer *buffer = on_device->buffers[launch_of(task)->gpu->index].whole;
            on_device->workspace = gears_accumulator_workspace(launch_of(task), own->root);
            if (buffer && buffer->workspace < on_device->workspace) {
                gears_buffer_evict(attempt, buffer);
            }
        }
    }
}

/* Other launches may make entries while this one waits, so each attempt does this again. */
static SLOW_PATH int prepare_uses(engine_attempt *attempt) {
    task_record *task = attempt->task;
    view_cutter cutter = {attempt, .status = gears_reserve_check(launch_of(task))};
    if (cutter.status == GEARS_OK && (task->flags & TASK_HAS_TEMPORARIES) &&
        !(task->flags & TASK_COMBINES)) {
        ask_for_workspaces(attempt);
    }
    if (cutter.status == GEARS_OK && (task->flags & TASK_HAS_VIEWS)) {
        cutter.stays_in_place = gears_reserve_takes_wholes(task);
        launch_visit_leaves(task, cover_view, &cutter);
        launch_visit_leaves(task, cut_for_view, &cutter);
    }
    return gears_attempt_wait_if_blocked(attempt) ? RESERVE_WAITS : cutter.status;
}

int gears_prepare_and_reserve(engine_attempt *attempt) {
    int status = UNLIKELY(attempt->task->flags & TASK_HAS_USES) ? prepare_uses(attempt) : GEARS_OK;
    return status == GEARS_OK ? gears_reserve(attempt) : status;
}
